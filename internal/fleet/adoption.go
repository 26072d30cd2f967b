package fleet

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// From 1.36 the autoscaler counts a booting server only if that very process asked
// for it. Any other stays unannounced, out of its sight, until the Node is Ready or
// a scale-up adopts the server in place of buying one.

// lateDiscovery is how long after the autoscaler's start a listing may still bring booting servers to light.
const lateDiscovery = time.Minute

// AutoscalerStarted records that a new process of the autoscaler is calling.
func (f *Fleet) AutoscalerStarted(now time.Time) {
	f.startedAt, f.readopting = now, true
	f.loop, f.survey, f.pause = autoscaler.Loop{}, autoscaler.Survey{}, autoscaler.Pause{}
	f.nodes.ForgetLoops()
	f.backoffs.NoteAll(backoff.AutoscalerStarted)
	for _, p := range f.pools {
		for s := range p.pending {
			f.hideFromNewAutoscaler(s, now)
		}
	}
}

func (f *Fleet) hideFromNewAutoscaler(s *Server, now time.Time) {
	if (s.Replaces != 0 || (f.readopting && now.Sub(f.startedAt) < lateDiscovery)) && s.standing == announced && s.Phase().Pending() && !s.overdue(now) {
		s.standing = unannounced
		s.place(s.group)
	}
}

// adoptable leaves spares out, whose room is promised to the pods of an old node.
func (v *View) adoptable(g *Group) (n int) {
	for s := range g.unannounced {
		if !v.isSpare(s) {
			n++
		}
	}
	return n
}

// adopt announces up to n servers of the group, and returns how many.
func (f *Fleet) adopt(g *Group, n int) (adopted int) {
	for s := range g.unannounced {
		if adopted < n && !f.isSpare(s) {
			s.standing = announced
			s.place(g)
			adopted++
		}
	}
	if adopted > 0 {
		f.emit(Notice{Topic: Adopted, Pool: g.pool.spec.Name, Group: g.ID, Detail: fmt.Sprint(adopted)})
	}
	return adopted
}

// awaitingAdoption closes all other groups to a new autoscaler, or its expander
// might buy elsewhere what is already booting.
func (v *View) awaitingAdoption(g *Group) (offering.Limit, bool) {
	if !v.readopting || v.adoptable(g) > 0 {
		return offering.Limit{}, false
	}
	for _, p := range v.pools {
		if len(p.pending) == 0 || p.removed {
			continue
		}
		for _, other := range p.groups {
			if v.adoptable(other) > 0 {
				return offering.Closed(status.Restart, "the autoscaler has restarted, and is first shown the servers that boot in "+other.ID), true
			}
		}
	}
	return offering.Limit{}, false
}
