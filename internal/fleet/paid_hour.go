package fleet

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
)

// A group keeps its paid nodes by an unneeded time that never ends. They stay
// candidates, so their timers run and new pods prefer other nodes. Near the end
// of its hour a node moves to a group with the ordinary unneeded time.

// keepPaidHours sorts the pool's nodes into those that are paid for and those that are due.
func (f *Fleet) keepPaidHours(p *Pool, now time.Time) {
	keeps := p.spec.KeepPaidHour && !p.removed && !f.purchaseBlocked(p, now)
	idle := 0
	for s := range p.members() {
		if s.idleSince = f.idleSince(s); !s.idleSince.IsZero() {
			idle, f.marksIdleNodes = idle+1, true
		}
	}
	var moved []*Server
	for s := range p.members() {
		if s.Phase() != server.Ready || (s.standing != announced && s.standing != due) {
			continue
		}
		// A busy node need not move, but only the autoscaler's marks tell which are.
		mayGo := !s.idleSince.IsZero() || !f.marksIdleNodes || !f.nodes.HeardSince(now.Add(-2*maxSilence))
		removableAt := s.idleSince.Add(f.unneededTimeOf(p))
		ending := cost.Ending(s.CreatedAt, idle, now)
		if ending {
			s.dueUntil = cost.PaidUntil(s.CreatedAt, now)
		}
		// A node that is due stays so for the rest of the hour, since the way back costs it its unneeded timer.
		isDue := f.askedForOptions && mayGo && (s.standing == due && (now.Before(s.dueUntil) || !keeps) ||
			keeps && (ending || (!s.idleSince.IsZero() && cost.Missed(s.CreatedAt, removableAt, now))))
		if isDue != (s.standing == due) {
			moved = append(moved, s)
		}
		if until := cost.PaidUntil(s.CreatedAt, now); keeps && !isDue && !s.idleSince.IsZero() && !until.Equal(s.keptUntil) {
			s.keptUntil = until
			f.notifyNode(KeptForPaidHour, s, "paid until "+until.UTC().Format("15:04 MST"))
		}
	}
	for _, s := range moved {
		if s.standing == due {
			f.move(s, announced, now)
		} else {
			f.move(s, due, now)
		}
	}
	for _, g := range p.groups {
		g.keepsPaid = keeps && g.role == offeringGroup
	}
}

func (v *View) idleSince(s *Server) time.Time {
	node, _ := v.nodes.Watched(s.ID)
	return autoscaler.UnneededSince(node)
}

func (v *View) unneededTimeOf(p *Pool) time.Duration {
	if own := p.spec.Autoscaling.ScaleDownUnneededTime; own != nil {
		return *own
	}
	return v.unneededTime
}

// purchaseBlocked reports whether an idle node of the pool may stand in the way of one that is needed.
func (v *View) purchaseBlocked(p *Pool, now time.Time) bool {
	if v.backoffs.Any(now, backoff.Quota, backoff.CoreQuota) {
		return true
	}
	if v.demand.Watched && v.demand.Waiting == 0 {
		return false
	}
	return p.room() == 0 || p.capped || (v.cfg.MaxMonthlyCost != nil && slices.ContainsFunc(v.pools, func(other *Pool) bool { return other.capped }))
}

// keepsAll reports whether the autoscaler will remove no node of the group in this loop.
func (v *View) keepsAll(g *Group) bool { return g.keepsPaid && v.askedForOptions && !g.hasUnready }

// noteReadiness records which groups have Nodes that are not Ready.
func (f *Fleet) noteReadiness(p *Pool) {
	for _, g := range p.groups {
		g.starting, g.hasUnready, g.readinessUnknown = false, false, f.nodes.Problem() != ""
		for s := range g.members {
			g.starting = g.starting || s.Phase() == server.Registered
			g.hasUnready = g.hasUnready || (s.HadNode() && f.unready(s))
		}
	}
}

func (v *View) unready(s *Server) bool {
	node, watched := v.nodes.Watched(s.ID)
	return watched && node.Readiness != model.Ready
}
