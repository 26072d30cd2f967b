package disrupt

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// Fallback is a node that costs more than an offering which the pool prefers.
const Fallback Reason = "fallback"

func fallback(p *Pool, n *Node, now time.Time) (Proposal, bool) {
	if !p.Spec.Replace.FromFallback || p.Problems.Errors != "" || !n.works() {
		return Proposal{}, false
	}
	cheaper := p.Cheaper(&n.Server.Server)
	if len(cheaper) == 0 {
		return Proposal{}, false
	}
	caution := fit.NoOutage
	if p.Spec.Replace.Consolidate {
		caution = fit.NoJobs
		if smaller := p.cheaperFor(n, n.Load, p.priceOf(n)); len(smaller) > 0 {
			cheaper = smaller
		}
	}
	own, best := p.Price(p.Offers.Of(n.Offering)), cheaper[0]
	proposal := Proposal{Offers: cheaper, Caution: caution, Surge: p.Spec.Replace.Consolidate, Because: fmt.Sprintf(
		"at list prices it costs %.2f %s a month, and a %s %.2f", own.Monthly.Float(), p.Project.Catalog.Prices.Currency, best.ServerType, p.Price(best).Monthly.Float())}
	if cost.OldPrice(n.CreatedAt) {
		proposal.Refusal = "it may be on an older and lower price, which a replacement would end; compare your invoice, and drain it to let it go"
	}
	if !p.hourEnding(n, now) && !p.windowClosesFirst(n, now) {
		proposal.Early = "the end of its paid hour"
	}
	return proposal, true
}

// hourEnding reports whether to begin now, so that the node goes before its next hour even if it is the last in the backlog.
func (p *Pool) hourEnding(n *Node, now time.Time) bool {
	const margin, perRound, tooLate = 7 * time.Minute, 3 * time.Minute, 90 * time.Second
	rounds := max(0, p.backlog-1)/p.Spec.Replace.MaxSurge + 1
	left := cost.PaidUntil(n.CreatedAt, now).Sub(now)
	return left > tooLate && left <= margin+time.Duration(rounds)*perRound
}
