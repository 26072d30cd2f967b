package offering

import "time"

// Minimum returns the minimum for the group at index own, so that all groups
// together can lose no more than the pool has above its minimum.
//
// The surplus goes to the last group first. It moves on with each turn, or one
// busy node there would keep the idle ones of the other groups for ever.
func Minimum(surplus int, targets []int, own, turn int) int {
	for i := range targets {
		next := len(targets) - 1 - (i+turn)%len(targets)
		share := min(surplus, targets[next])
		if next == own {
			return targets[own] - share
		}
		surplus -= share
	}
	return 0
}

// Turn decides which of a pool's groups is offered the surplus first.
type Turn struct {
	Number int
	since  time.Time
}

// Pass moves the turn on once the autoscaler has had the time to remove a node.
// Its timer for a node starts anew whenever the node's group is at its minimum.
func (t *Turn) Pass(unneededTime time.Duration, now time.Time) {
	const shortest, forPauses = 30 * time.Minute, 20 * time.Minute
	if t.since.IsZero() {
		t.since = now
	} else if now.Sub(t.since) >= max(shortest, unneededTime+forPauses) {
		*t = Turn{Number: t.Number + 1, since: now}
	}
}

// FillsShortfall returns the one offer that is to bring the pool up to its minimum, or nil.
func (p *Pool) FillsShortfall(now time.Time) *Offer {
	if o := p.BestThatCanGrow(now); o != nil {
		return o
	}
	return p.Best(func(o *Offer) bool { return p.Limit(o, now).Headroom > 0 })
}
