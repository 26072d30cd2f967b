package disrupt

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// Merge is a node whose pods fit one cheaper node together with those of another.
const Merge Reason = "merge"

const (
	// mergeAge keeps the nodes of a passing peak from being merged.
	mergeAge = 24 * time.Hour
	// mergePartners is how many of the emptiest nodes are tried.
	mergePartners = 8
)

func merge(p *Pool, n *Node, now time.Time) (Proposal, bool) {
	if proposal, ongoing := p.ongoing(n, Merge, Saving); ongoing || !p.savesNow(n, now) {
		return proposal, ongoing
	}
	if n.Age(now) < mergeAge || n.Load.Pods == 0 || !p.mayThin(n.Offering.Location) {
		return Proposal{}, false
	}
	// A merge must save more than a downsize of this node alone, which moves fewer pods.
	var best Proposal
	var most model.Money
	if alone := p.cheaperFor(n, n.Load, p.priceOf(n)); len(alone) > 0 {
		most = p.priceOf(n) - p.Price(alone[0]).Monthly
	}
	for _, partner := range p.partnersFor(n, now) {
		both := podview.Load{All: n.Load.All + partner.Load.Pods, Requested: n.Load.Requested.Plus(partner.Load.Requested).Minus(partner.Load.Daemons)}
		price := p.priceOf(n) + p.priceOf(partner)
		// If one of the two types holds both, the autoscaler drains the other node without a purchase.
		offers := p.cheaperFor(n, both, price-most)
		if len(offers) == 0 || offers[0].Named() == n.Offering || offers[0].Named() == partner.Offering {
			continue
		}
		most = price - p.Price(offers[0]).Monthly
		because := fmt.Sprintf("the pods of %s and %s fit one %s, which saves %s", n.Name, partner.Name, offers[0].ServerType, p.inWords(most))
		best = Proposal{Because: because, Kind: Saving, Offers: offers, Surge: true, Caution: fit.NoJobs, Partner: partner}
	}
	return best, best.Partner != nil
}

// mayThin reports whether a location has no fewer servers than any other, so that losing one keeps them spread.
func (p *Pool) mayThin(location string) bool {
	return !slices.ContainsFunc(p.Offers, func(o *offering.Offer) bool { return o.Tier == 0 && p.Servers.In(o.Location) > p.Servers.In(location) })
}

func (p *Pool) partnersFor(n *Node, now time.Time) (partners []*Node) {
	for i := range p.Nodes {
		other := &p.Nodes[i]
		if other.ID == n.ID || other.Offering.Location != n.Offering.Location || other.Age(now) < mergeAge || other.Load.Pods == 0 {
			continue
		}
		if !n.refused(other.ID, now) && p.movable(other, now) && p.mayLose(other) && !autoscaler.Unneeded(other.Kube) {
			partners = append(partners, other)
		}
	}
	slices.SortStableFunc(partners, func(a, b *Node) int { return cmp.Compare(a.Load.Requested.Millicores, b.Load.Requested.Millicores) })
	return partners[:min(len(partners), mergePartners)]
}
