package disrupt

import (
	"math"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// Upsize is a node that makes way for a larger one, since pods wait at the pool's maximum.
const Upsize Reason = "upsize"

// growth is an upsize. Its node is 0 if there is none.
type growth struct {
	node  int64
	offer *offering.Offer
}

func upsize(p *Pool, n *Node, now time.Time) (Proposal, bool) {
	if proposal, ongoing := p.ongoing(n, Upsize, Growth); ongoing || !p.Spec.Replace.Consolidate || !p.Obstructed || p.Servers.Room() > 0 {
		return proposal, ongoing
	}
	if p.growth == nil {
		p.growth = p.cheapestGrowth(now)
	}
	if p.growth.node != n.ID {
		return Proposal{}, false
	}
	because := "pods wait at the pool's maximum, and a " + p.growth.offer.ServerType + " holds them together with its own"
	return Proposal{Because: because, Kind: Growth, Offers: offering.Offers{p.growth.offer}, Surge: true, Caution: fit.NoJobs}, true
}

// cheapestGrowth finds the swap that adds least to the bill. The waiting pods reach the
// new node first, so it must hold all of them, or the old node's pods would have nowhere to go.
func (p *Pool) cheapestGrowth(now time.Time) *growth {
	best, least := &growth{}, model.Money(math.MaxInt64)
	for _, o := range p.Offers {
		waiting, helped := p.WaitingLoad(o, p.Stuck)
		if !helped || p.SuccessorLimit(o, p.Spec.Replace.MaxSurge, p.Totals, now).Headroom == 0 {
			continue
		}
		room := p.Allocatable(o).Minus(waiting.Requested)
		for i := range p.Nodes {
			n := &p.Nodes[i]
			extra := p.Price(o).Monthly - p.priceOf(n)
			if extra >= least || n.Load.Pods == 0 || !room.Holds(n.Load.Requested) || n.Load.All+waiting.All > p.Spec.MaxPods {
				continue
			}
			lacksRoom := !n.Kube.Allocatable.Minus(n.Load.Requested).Holds(waiting.Requested) && o.Named() != n.Offering
			if lacksRoom && p.movable(n, now) && !n.refused(0, now) && slices.Contains(p.Holding(&n.Server.Server, n.Load), o) {
				best, least = &growth{n.ID, o}, extra
			}
		}
	}
	return best
}

// growthNote says why pods go on waiting at the maximum of a pool that may upsize, or is empty.
func (s *step) growthNote() string {
	if s.growth == nil || s.growth.node != 0 || s.moves > 0 || len(s.Stuck) == 0 {
		return ""
	}
	if s.Servers.Room() < 0 {
		return "the pool is above its maximum, because waiting pods have filled a node that was bought to replace another; raise maxSize to let it grow further"
	}
	return "no node is upsized: that takes a type which holds one node's pods and all waiting pods, and room under maxMonthlyCost for both servers; " +
		"raise maxSize or the cap, or list a larger type"
}
