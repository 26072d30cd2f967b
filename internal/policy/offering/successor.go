package offering

import (
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Successors returns the offers that suit the pods of a server best: those in its
// location that are at least as large or, if the pool lists none, the nearest thing.
func (p *Pool) Successors(s *model.Server) Offers {
	here := func(o *Offer) bool { return o.Named().Location == s.Offering.Location }
	large := func(o *Offer) bool { return p.atLeastAsLarge(o, s) }
	for _, suits := range []func(*Offer) bool{func(o *Offer) bool { return here(o) && large(o) }, large, here} {
		if slices.ContainsFunc(p.Offers, suits) {
			return slices.DeleteFunc(slices.Clone(p.Offers), func(o *Offer) bool { return !suits(o) })
		}
	}
	return p.Offers
}

func (p *Pool) atLeastAsLarge(o *Offer, s *model.Server) bool {
	t, own := p.Project.Catalog.Type(o.Offering), p.Project.Catalog.Type(s.Offering)
	return t != nil && own != nil && t.Arch == own.Arch && t.Size().Holds(own.Size())
}

// Cheaper returns the offers that are preferred to the server's own, cost less, are at least as large, and are in its location.
func (p *Pool) Cheaper(s *model.Server) (cheaper Offers) {
	own := p.Offers.Of(s.Offering)
	if own == nil || len(p.Offers) == 1 {
		return nil
	}
	ownPrice := p.Price(own).Monthly
	for _, o := range p.Offers {
		if o == own || o.Tier > own.Tier || o.Named().Location != s.Offering.Location || !p.atLeastAsLarge(o, s) {
			continue
		}
		if price := p.Price(o).Monthly; price > 0 && price < ownPrice {
			cheaper = append(cheaper, o)
		}
	}
	return cheaper
}

// Surcharge is what a server costs beyond the cheapest of the offerings that the pool prefers to its own.
func (p *Pool) Surcharge(s *model.Server, price model.Price) (extra model.Price) {
	own := p.Offers.Of(s.Offering)
	if own == nil {
		return extra
	}
	preferred := p.Offers
	if own.Tier == 0 {
		preferred = p.Cheaper(s)
	}
	for _, o := range preferred {
		if other := p.Price(o); o.Tier == 0 && other.Monthly > 0 && price.Monthly-other.Monthly > extra.Monthly {
			extra = price.Minus(other)
		}
	}
	return extra
}
