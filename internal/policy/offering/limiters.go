package offering

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
)

// limiter is one rule on how many servers an offer may add. It returns false if it has no objection.
type limiter func(p *Pool, o *Offer, now time.Time) (Limit, bool)

// limiters come in the order in which their reasons are worth telling.
var limiters = []limiter{(*Pool).unusable, (*Pool).withinCap, (*Pool).unused, (*Pool).backedOff, (*Pool).probing, (*Pool).testingJoins}

// Limit is how many servers the offer may add now, whatever the pool's other offers can. The offer may be nil.
func (p *Pool) Limit(o *Offer, now time.Time) Limit { return p.limitWithin(p.Servers.Room(), o, now) }

func (p *Pool) limitWithin(room int, o *Offer, now time.Time) Limit {
	least := Limit{Headroom: max(0, room)}
	for _, limiter := range limiters {
		limit, objects := limiter(p, o, now)
		if !objects {
			continue
		}
		least = Least(least, limit)
		if limit.Headroom == 0 {
			break
		}
	}
	return least
}

// Obstacle returns what has come in the way of an order since it was made.
func (p *Pool) Obstacle(order *model.Server, now time.Time) (backoff.Failure, bool) {
	o := p.Offers.Of(order.Offering)
	limit, blocked := p.unusable(o, now)
	if !blocked {
		limit, blocked = p.backedOff(o, now)
	}
	if !blocked && p.Offers.Outdated(order) {
		limit, blocked = Closed(status.Unlisted, "the pool's settings changed before the create was sent"), true
	}
	return backoff.Failure{Reason: limit.Reason, Message: string(limit.Reason) + ": " + limit.Message}, blocked
}

func (p *Pool) unusable(o *Offer, _ time.Time) (Limit, bool) {
	switch {
	case p.Unusable.Reason == status.Unlisted:
	case o == nil:
		return Closed(status.Unlisted, "the pool no longer buys servers like these"), true
	case p.Problems.Errors != "":
		return Closed(status.Config, p.Problems.Errors), true
	case o.Resolved.Problem != "":
		return Closed(status.Config, o.Resolved.Problem), true
	}
	return p.Unusable, p.Unusable.Reason != ""
}

func (p *Pool) withinCap(o *Offer, _ time.Time) (Limit, bool) {
	project := p.Project
	if p.Spec.MaxMonthlyCost == nil && project.Config.MaxMonthlyCost == nil {
		return Limit{}, false
	}
	price, limit := p.Price(o).Monthly, Limit{Headroom: p.Spec.MaxSize + p.Spec.Replace.MaxSurge}
	apply := func(whose string, most *model.Money, spent cost.Spending) {
		switch {
		case most == nil:
		case price == 0 || spent.Unpriced > 0:
			limit = Closed(status.CostCap, "maxMonthlyCost is set, and the price of this server type or of a running server is not known")
		case spent.Monthly+price > *most:
			limit = Closed(status.CostCap, fmt.Sprintf("%.2f %s a month more would exceed the maxMonthlyCost of %s, %.2f, of which %.2f is taken",
				price.Float(), project.Catalog.Prices.Currency, whose, most.Float(), spent.Monthly.Float()))
		default:
			limit.Headroom = min(limit.Headroom, int((*most-spent.Monthly)/price))
		}
	}
	apply("all pools", project.Config.MaxMonthlyCost, project.Spending)
	apply("the pool", p.Spec.MaxMonthlyCost, p.Spending)
	return limit, true
}

// whyCapped says why a cap keeps a pool with room from buying any offering, or is empty.
func (p *Pool) whyCapped(now time.Time) (why string) {
	for _, o := range p.Offers {
		limit, _ := p.withinCap(o, now)
		if limit.Reason == "" || p.Servers.Room() <= 0 || p.Unusable.Reason == status.Unlisted {
			return ""
		}
		why = limit.Message
	}
	return why
}

func (p *Pool) backedOff(o *Offer, now time.Time) (Limit, bool) {
	if len(p.Project.Backoffs) == 0 {
		return Limit{}, false
	}
	e, active := p.Project.Backoffs.Active(p.Subject(o.Offering), now)
	return Limit{Reason: e.Reason, Message: e.Message, Until: e.Until}, active
}

func (p *Pool) probing(o *Offer, now time.Time) (Limit, bool) {
	if p.Problems.UserDataErrors != "" && !p.Health.HasReadyNode {
		underWay := p.anyPending(func(s *server.Server) bool { return p.Offers.Current(&s.Server) })
		return Probe(status.UserData, "one server at a time until one joins: "+p.Problems.UserDataErrors, underWay), true
	}
	if p.Health.Phase != status.Unhealthy {
		return Limit{}, false
	}
	e := p.backoff(backoff.LaunchFailed, o)
	underWay := p.anyPending(func(s *server.Server) bool { return !p.overdue(s, now) })
	return Probe(status.StartFailed, "one server is bought as a test: "+e.Message, underWay), e.Failures > 0
}

// withinTotals applies the autoscaler's limits on the whole cluster, which it enforces only on its own purchases.
func (p *Pool) withinTotals(o *Offer, totals autoscaler.Totals) Limit {
	headroom, flag := p.Project.Flags.Headroom(totals, p.Project.Catalog.Type(o.Offering).Size())
	if headroom > 0 {
		return Limit{Headroom: headroom}
	}
	return Closed(status.ClusterLimit, "the cluster is at the autoscaler's "+flag)
}

// OwnLimit is Limit for a purchase that the autoscaler has not asked for, which may pass the maximum by surge.
func (p *Pool) OwnLimit(o *Offer, surge int, totals autoscaler.Totals, now time.Time) Limit {
	return Least(p.limitWithin(p.Servers.Room()+surge, o, now), p.withinTotals(o, totals))
}
