package autoscaler

import "time"

// defaultPause is the default of --scale-down-delay-after-add.
const defaultPause = 10 * time.Minute

// Pause tells from its calls whether the autoscaler has paused scale-down. Only
// if it has not does it read the sizes again after judging its nodes. In doubt the
// answer is no, and a replacement's new node waits the pause out.
type Pause struct {
	Running bool
	// enforcesMinima is set if the autoscaler reads the sizes once more for that.
	enforcesMinima bool
	// streak counts the loops in a row that seemed so, since one that deletes a node does too.
	streak  int
	askedAt time.Time
}

// Next takes in a loop that has ended.
func (p *Pause) Next(last Loop, now time.Time) {
	switch {
	case last.Asked:
		p.Running, p.askedAt = true, now
	case last.Tried || last.judged == "":
		p.Running = false
	default:
		if p.streak++; last.rechecks != 2 {
			p.streak = 0
		}
		p.enforcesMinima = p.enforcesMinima || p.streak >= 6
		p.Running = last.rechecks == 0 || (last.rechecks == 1 && p.enforcesMinima && now.Sub(p.askedAt) < defaultPause)
	}
}
