package autoscaler

import "time"

// defaultPause is the default of --scale-down-delay-after-add.
const defaultPause = 10 * time.Minute

// Pause tells from its calls whether the autoscaler has paused scale-down. Only
// if it has not does it read the sizes again after judging its nodes. In doubt the
// answer is no, and a replacement's new node waits the pause out.
type Pause struct {
	Running bool
	// mostRechecks is 2 if the autoscaler also reads the sizes to enforce minima.
	mostRechecks int
	askedAt      time.Time
}

// Next takes in a loop that has ended.
func (p *Pause) Next(last Loop, now time.Time) {
	switch {
	case last.Asked:
		p.Running, p.askedAt = true, now
	case last.Tried || last.judged == "":
		p.Running = false
	default:
		p.mostRechecks = min(2, max(p.mostRechecks, last.rechecks))
		p.Running = last.rechecks == 0 || (last.rechecks < p.mostRechecks && now.Sub(p.askedAt) < defaultPause)
	}
}
