package fleet

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

// forever stands for an unneeded time that never ends.
var forever = 100 * 365 * 24 * time.Hour

// drainAtOnce has a threshold above 1, since older releases keep a node that equals it.
var drainAtOnce = model.Autoscaling{
	ScaleDownUtilizationThreshold: new(2.0), ScaleDownGpuUtilizationThreshold: new(2.0),
	ScaleDownUnneededTime: new(time.Second), ScaleDownUnreadyTime: new(time.Second),
}

// Autoscaling returns the group's overrides of the autoscaler's flags in this loop.
func (g *Group) Autoscaling() model.Autoscaling {
	options := g.pool.spec.Autoscaling
	if g.keepsPaid {
		options.ScaleDownUnneededTime = &forever
		if g.readinessUnknown { // Any node may be unready, and none may be under deletion when it moves to /due.
			options.ScaleDownUnreadyTime = &forever
		}
	}
	if g.role == retiringGroup {
		options = drainAtOnce
	}
	return options
}

// OptionsRead records a call of GetOptions, with the autoscaler's own unneeded
// time, and says whether to answer it. A lossy client drops its start-up time with any answer.
func (f *Fleet) OptionsRead(g *Group, unneededTime time.Duration, lossy bool, now time.Time) bool {
	f.unneededTime, f.askedForOptions, f.takesAllOptions = unneededTime, true, !lossy
	f.loop.OptionsRead(g.ID, g.sizeReads, func() bool {
		groups := f.Groups(now)
		return len(groups) > 0 && groups[len(groups)-1] == g
	})
	return !lossy || (autoscaler.PastReadinessCount(g.sizeReads) && !g.starting)
}

// Holds reports whether the autoscaler must not remove the node in this loop: a spare, one
// that is to change its group, or one that options would keep while its group is sent none.
func (v *View) Holds(providerID string) bool {
	s := v.byInstanceID(providerID)
	return s != nil && s.group != nil && v.holds(s)
}

func (v *View) holds(s *Server) bool {
	if _, awaitsMove := v.awaitingMove[s]; awaitsMove {
		return true
	}
	return s.Phase() == server.Ready &&
		(v.isSpare(s) || (s.group.starting && !v.takesAllOptions && s.group.Autoscaling() != (model.Autoscaling{}) && !v.unready(s)))
}
