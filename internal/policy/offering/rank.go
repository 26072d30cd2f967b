// Package offering decides which of a pool's server types and locations to buy, and how many servers of it.
package offering

import (
	"cmp"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
)

// Rank is an offering's place among those of its pool. Lower is better, field by field.
type Rank struct {
	// Tier is 0 for the pool's own types and locations, and counts up with each fallback.
	Tier int
	// Servers is how many the pool has in the offering's location.
	Servers int
	// Price is hourly, with the address.
	Price model.Money
}

// Before reports whether r is to be bought in preference to other.
func (r Rank) Before(other Rank) bool {
	return cmp.Or(cmp.Compare(r.Tier, other.Tier), cmp.Compare(r.Servers, other.Servers), cmp.Compare(r.Price, other.Price)) < 0
}

// EvenShare returns how many of n new servers go to a location that has own
// servers, if each goes to the emptiest location. It is 1 at least.
func EvenShare(n, own int, others []int) int {
	share := 1
	for ; share < n; share++ {
		// Before it gets one more, the others must be brought up to its level.
		needed := share + 1
		for _, servers := range others {
			needed += max(0, own+share-servers)
		}
		if needed > n {
			break
		}
	}
	return share
}

// Rank returns the offer's place among those of its pool.
func (p *Pool) Rank(o *Offer) Rank {
	price, _ := p.Project.Catalog.Price(o.Offering, p.Spec.PublicIPv4)
	tier := o.Tier
	if p.Health.NotJoining.Failures > 0 { // Until a node joins again, each offering is tested in its turn.
		tier += len(p.Offers) * p.backoff(backoff.NotJoining, o).Failures
	}
	return Rank{Tier: tier, Servers: p.Servers.In(o.Location), Price: price.Hourly}
}

// CanGrow is also false while the autoscaler backs the offer's group off, so that the next offering may grow.
func (p *Pool) CanGrow(o *Offer, now time.Time) bool {
	return !p.backoff(backoff.Autoscaler, o).Until.After(now) && p.Limit(o, now).Headroom > 0
}

// Best returns the best offer that passes the test, or nil.
func (p *Pool) Best(passes func(*Offer) bool) (best *Offer) {
	var bestRank Rank
	for _, o := range p.Offers {
		if best != nil && o.Tier > bestRank.Tier {
			break
		}
		if rank := p.Rank(o); (best == nil || rank.Before(bestRank)) && passes(o) {
			best, bestRank = o, rank
		}
	}
	return best
}

// BestThatCanGrow returns nil if no offer can.
func (p *Pool) BestThatCanGrow(now time.Time) *Offer {
	return p.Best(func(o *Offer) bool { return p.CanGrow(o, now) })
}

// PreferredTo returns an offer that is better than o and can grow, or nil.
func (p *Pool) PreferredTo(o *Offer, now time.Time) *Offer {
	if len(p.Offers) == 1 {
		return nil
	}
	if best := p.BestThatCanGrow(now); best != nil && p.Rank(best).Before(p.Rank(o)) {
		return best
	}
	return nil
}

// Share is how many of n new servers go to the offer's location, if they are spread over those of its tier.
func (p *Pool) Share(o *Offer, n int, now time.Time) int {
	var others []int
	seen := map[string]bool{o.Location: true}
	for _, other := range p.Offers {
		if other.Tier == o.Tier && !seen[other.Location] && p.CanGrow(other, now) {
			seen[other.Location] = true
			others = append(others, p.Servers.In(other.Location))
		}
	}
	return EvenShare(n, p.Servers.In(o.Location), others)
}
