package fleet

import (
	"fmt"
	"time"
)

// InstanceState is a server's state in the autoscaler's terms, with its numbers.
type InstanceState int

// The states.
const (
	InstanceRunning InstanceState = iota + 1
	InstanceCreating
	InstanceDeleting
)

// EachInstance visits the group's servers, orders and failed instances. The
// failure is nil for all but the last.
func (v *View) EachInstance(g *Group, now time.Time, visit func(id string, state InstanceState, failure *Failure)) {
	for s := range g.members {
		state := InstanceRunning
		if s.Booting(v.cfg.CreationTimeout, now) {
			state = InstanceCreating
		}
		visit(s.InstanceID(), state, nil)
	}
	for id, failure := range g.failed {
		visit(id, InstanceCreating, &failure)
	}
	for s := range g.leaving {
		if id := s.InstanceID(); s.Phase().Leaving() && v.failed[id] == nil && s.standing != unannounced {
			visit(id, InstanceDeleting, nil)
		}
	}
}

// Describe sums the group up in one line.
func (g *Group) Describe() string {
	return fmt.Sprintf("%s (%s in %s, %d to %d servers in its pool)", g.ID, g.offering.ServerType, g.offering.Location, g.pool.spec.MinSize, g.pool.spec.MaxSize)
}
