package disrupt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

const (
	// A saving begins so long before the old node's next hour, which leaves the time to boot and drain.
	savingLead, savingTooLate = 9 * time.Minute, 3 * time.Minute
	// savingsInterval is how often the status's estimate is renewed.
	savingsInterval = 10 * time.Minute
)

// ongoing returns the proposal of a command for that reason, which holds although the
// move itself changes the loads that it was planned by. A command from before a restart has no reason yet.
func (p *Pool) ongoing(n *Node, reason Reason, kind Kind) (Proposal, bool) {
	if n.record == nil || n.record.command == nil || !p.Spec.Replace.Consolidate || !n.works() {
		return Proposal{}, false
	}
	if c := n.record.command; c.Reason != "" {
		return c.Proposal, c.Reason == reason
	}
	return Proposal{Because: "the provider began to consolidate it before a restart", Kind: kind, Caution: fit.NoJobs}, reason == n.record.command.resumedAs
}

// consolidationBy names the step of consolidation in which the successor would replace the old node, or is empty.
func (p *Pool) consolidationBy(successor, old *Node) Reason {
	switch {
	case successor.AlsoReplaces != 0:
		return Merge
	case p.priceOf(successor) < p.priceOf(old):
		return Downsize
	case p.priceOf(successor) > p.priceOf(old):
		return Upsize
	}
	return ""
}

// movable reports whether consolidation may replace the node, as far as can be told without a check of its pods.
func (p *Pool) movable(n *Node, now time.Time) bool {
	if !p.Spec.Replace.Consolidate || p.Problems.Errors != "" || n.Phase() != server.Ready || n.Visibility != server.Announced {
		return false
	}
	busy := n.record != nil && (n.record.command != nil || now.Before(retryAt(n.record.failed)))
	return !busy && n.works() && n.Load.Jobs == 0 && n.keptBy() == "" && !cost.OldPrice(n.CreatedAt) && !now.Before(retryAt(n.FailedDrains))
}

// refused reports whether an inspection has lately found that the node's pods cannot move, together with those of a partner or, with 0, alone.
func (n *Node) refused(partner int64, now time.Time) bool {
	return n.record != nil && now.Before(n.record.refusedUntil[partner])
}

// refuse makes consolidation try another node or another pair for a while.
func (r *record) refuse(proposal Proposal, now time.Time) {
	partner, pause := int64(0), 5*time.Minute
	if proposal.Partner != nil {
		partner, pause = proposal.Partner.ID, 6*time.Hour
	}
	maps.DeleteFunc(r.refusedUntil, func(_ int64, until time.Time) bool { return now.After(until) })
	if r.refusedUntil == nil {
		r.refusedUntil = map[int64]time.Time{}
	}
	r.refusedUntil[partner] = now.Add(pause)
	r.keepUntil = later(r.keepUntil, now.Add(pause))
	r.inspection = inspection{}
}

// savesNow reports whether a saving would end just before the node's next hour, and the autoscaler is not about to remove the node anyway.
func (p *Pool) savesNow(n *Node, now time.Time) bool {
	left := cost.PaidUntil(n.CreatedAt, now).Sub(now)
	due := (left <= savingLead && left > savingTooLate) || (p.window.Open && p.windowClosesFirst(n, now))
	return p.Spec.Replace.Consolidate && due && p.movable(n, now) && !autoscaler.Unneeded(n.Kube)
}

func (p *Pool) priceOf(n *Node) model.Money {
	return p.Project.Catalog.ExactPrice(n.Offering, p.Spec.PublicIPv4).Monthly
}

// cheaperFor returns the offers that hold a load for less than a price, the cheapest first. A fallback is never bought to save money.
func (p *Pool) cheaperFor(n *Node, load podview.Load, price model.Money) offering.Offers {
	offers := slices.DeleteFunc(p.Holding(&n.Server.Server, load), func(o *offering.Offer) bool {
		own := p.Offers.Of(n.Offering)
		return p.Price(o).Monthly == 0 || p.Price(o).Monthly >= price || (o.Tier > 0 && (own == nil || o.Tier > own.Tier))
	})
	slices.SortStableFunc(offers, func(a, b *offering.Offer) int { return cmp.Compare(p.Price(a).Monthly, p.Price(b).Monthly) })
	return offers
}

func (p *Pool) inWords(amount model.Money) string {
	return fmt.Sprintf("%.2f %s a month", amount.Float(), p.Project.Catalog.Prices.Currency)
}

// savingsNote says what consolidation would save a pool that does without it, if that is worth a word.
func (s *step) savingsNote() string {
	q := s.queue
	if s.Spec.Replace.Consolidate || s.halt != "" || s.doubt != "" {
		return ""
	}
	if s.now.Sub(q.savingsAt) < savingsInterval {
		return q.savings
	}
	loads, prices := map[string][]model.Size{}, map[string]model.Money{}
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.works() && n.Load.Pods > 0 && n.Load.Jobs == 0 && !cost.OldPrice(n.CreatedAt) {
			loads[n.Offering.Location] = append(loads[n.Offering.Location], n.Load.Requested.Minus(n.Load.Daemons))
			prices[n.Offering.Location] += s.priceOf(n)
		}
	}
	var saved model.Money
	surplus := max(0, s.surplus)
	for location, sizes := range loads {
		if cheapest, known := s.CheapestFor(location, sizes, len(sizes)-surplus/len(loads)); known {
			saved += max(0, prices[location]-cheapest)
		}
	}
	q.savingsAt, q.savings = s.now, ""
	if saved >= model.Unit {
		q.savings = "replace.consolidate would save about " + s.inWords(saved) + ", if the pods can be evicted"
	}
	return q.savings
}

// keepsLocation reports whether a node is the last in one of the pool's locations, and only the threshold that consolidation raises would let it go.
func (p *Pool) keepsLocation(n *Node) bool {
	usual, utilization := p.Project.Flags.With(p.Spec.Autoscaling).UtilizationThreshold, n.Load.Utilization(n.Kube.Allocatable)
	if !n.works() || utilization < usual || utilization >= p.timers.UtilizationThreshold {
		return false
	}
	o := p.Offers.Of(n.Offering)
	return o != nil && o.Tier == 0 && len(p.Nodes) > 1 && p.Servers.In(n.Offering.Location) == 1
}
