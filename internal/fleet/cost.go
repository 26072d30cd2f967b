package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// spending is kept up as servers come and go, since every read of a size needs it.
type spending struct {
	// monthly is the list price of the servers that exist or are ordered.
	monthly model.Money
	// unpriced counts those that have none.
	unpriced int
}

type poolCost struct {
	own spending
	// all is shared by all pools.
	all *spending
	// capped is set while a cap keeps the pool from buying anything.
	capped bool

	billedHours int
	billed      model.Money
}

func (c *poolCost) add(s *Server, n int) {
	for _, sum := range []*spending{&c.own, c.all} {
		if sum.monthly += model.Money(n) * s.price.Monthly; s.price.Monthly == 0 {
			sum.unpriced += n
		}
	}
}

// exactPrice is zero while any part of the price is unknown.
func (v *View) exactPrice(o model.Offering, ipv4 bool) model.Price {
	price, known := v.price(o, ipv4)
	if _, hasAddressPrice := v.prices.IPv4[o.Location]; !known || (ipv4 && !hasAddressPrice) {
		return model.Price{}
	}
	return price
}

// priceOf is the price of a server that the pool would buy now.
func (v *View) priceOf(p *Pool, o *offer) model.Price {
	offering := o.Offering
	if o.check.Offering != (model.Offering{}) {
		offering = o.check.Offering
	}
	return v.exactPrice(offering, p.spec.PublicIPv4)
}

func (f *Fleet) setPrice(s *Server, price model.Price) {
	if s.group != nil {
		s.pool.add(s, -1)
		defer s.pool.add(s, 1)
	}
	s.price = price
}

func (f *Fleet) repriceAll() {
	for _, s := range f.byID {
		f.setPrice(s, f.exactPrice(s.Offering, s.IPv4.IsValid()))
	}
}

// withinCap is a limiter.
func (v *View) withinCap(p *Pool, o *offer, _ time.Time) (offering.Limit, bool) {
	if p.spec.MaxMonthlyCost == nil && v.cfg.MaxMonthlyCost == nil {
		return offering.Limit{}, false
	}
	price, limit := v.priceOf(p, o).Monthly, offering.Limit{Headroom: p.spec.MaxSize + p.spec.Replace.MaxSurge}
	apply := func(whose string, most *model.Money, spent spending) {
		switch {
		case most == nil:
		case price == 0 || spent.unpriced > 0:
			limit = offering.Closed(status.CostCap, "maxMonthlyCost is set, and the price of this offering or of a running server is not known")
		case spent.monthly+price > *most:
			limit = offering.Closed(status.CostCap, fmt.Sprintf("%.2f %s a month more would pass the maxMonthlyCost of %s, %.2f, of which %.2f is taken",
				price.Float(), v.prices.Currency, whose, most.Float(), spent.monthly.Float()))
		default:
			limit.Headroom = min(limit.Headroom, int((*most-spent.monthly)/price))
		}
	}
	apply("all pools", v.cfg.MaxMonthlyCost, v.spending)
	apply("the pool", p.spec.MaxMonthlyCost, p.own)
	return limit, true
}

func (f *Fleet) noteCap(p *Pool, now time.Time) {
	var limit offering.Limit
	capped := !p.removed && p.room() > 0 && !slices.ContainsFunc(p.offers, func(o *offer) bool {
		limit, _ = f.withinCap(p, o, now)
		return limit.Reason == ""
	})
	if capped && !p.capped {
		f.emit(Notice{Topic: CapReached, Pool: p.spec.Name, Reason: status.CostCap, Detail: limit.Message})
	}
	p.capped = capped
}

// bill adds up the hours that began while this process was at work, so that none is counted twice.
func (f *Fleet) bill(s *Server, now time.Time) {
	hours := cost.Hours(s.CreatedAt, now)
	if s.ID == 0 || s.billedHours >= hours {
		return
	}
	if s.billedHours > 0 || s.order == nil {
		s.billedHours = max(s.billedHours, cost.Hours(s.CreatedAt, f.activatedAt))
	}
	for s.billedHours < hours {
		s.billedHours++
		s.pool.billedHours++
		s.pool.billed += cost.Charge(s.price, s.CreatedAt, s.billedHours)
	}
}

// surcharge is what a fallback costs beyond the cheapest of the pool's own offerings.
func (v *View) surcharge(s *Server) (extra model.Price) {
	if own := s.pool.offerOf(s.Offering); own == nil || s.price.Monthly == 0 {
		return extra
	} else if own.tier == 0 {
		if cheaper := v.successor(s, func(o *offer) bool { return v.priceOf(s.pool, o).Monthly > 0 }); cheaper != nil && v.cheaper(cheaper, s) {
			return s.price.Minus(v.priceOf(s.pool, cheaper))
		}
		return extra
	}
	for _, o := range s.pool.offers {
		if price := v.priceOf(s.pool, o); o.tier == 0 && price.Monthly > 0 && s.price.Monthly-price.Monthly > extra.Monthly {
			extra = s.price.Minus(price)
		}
	}
	return extra
}
