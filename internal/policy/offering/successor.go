package offering

import (
	"iter"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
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

const (
	// ProvenAge is how long a node must stay Ready to show that its settings work.
	ProvenAge = 15 * time.Minute
	// unprovenSuccessors may be bought before one node of their offering has reached that age.
	unprovenSuccessors = 3
	// firstRollPause is how long replacements stop after a successor that did not work. It doubles.
	firstRollPause = 6 * time.Hour
)

// SuccessorLimit is OwnLimit for a successor. Its failures close the offer to other successors only.
func (p *Pool) SuccessorLimit(o *Offer, surge int, totals autoscaler.Totals, now time.Time) Limit {
	for _, cause := range []backoff.Cause{backoff.SuccessorNotJoining, backoff.SuccessorFailed} {
		if e := p.backoff(cause, o); e.Until.After(now) {
			return Closed(e.Reason, e.Message)
		}
	}
	return p.OwnLimit(o, surge, totals, now)
}

// SuccessorUseless records that a successor has joined and does not do the work of the old node.
// One that was built before the latest change of the settings says nothing about those.
func (p *Pool) SuccessorUseless(s *server.Server, why string, now time.Time) {
	if p.Offers.Outdated(&s.Server) {
		return
	}
	p.Project.Backoffs.Start(backoff.SuccessorNotJoining, p.Subject(s.Offering), status.NotJoining, "the new node "+s.Name+" does not work: "+why, s.OrderedAt, now)
}

// Distrust says why no working node should be given up for a new one now, or is empty.
func (p *Pool) Distrust(now time.Time) string {
	failures := []backoff.Entry{p.Health.NotJoining}
	for _, o := range p.Offers {
		failures = append(failures, p.backoff(backoff.SuccessorNotJoining, o), p.backoff(backoff.DiedYoung, o))
	}
	for _, e := range failures {
		if until := e.Since.Add(firstRollPause << min(max(e.Failures-1, 0), 3)); e.Failures > 0 && now.Before(until) {
			return "a change of the settings, a new node that works, or " + text.Moment(until) + ", since " + e.Message
		}
	}
	return ""
}

// Unproven reports whether so many new successors of the offer are in use that the next must wait for one of them to last.
// The servers come with whether their Nodes work. One that has died proves nothing, however old it is.
func (p *Pool) Unproven(o *Offer, servers iter.Seq2[*server.Server, bool], now time.Time) bool {
	unproven := 0
	for s, works := range servers {
		if s.Hash == o.Hash && works && s.Age(now) >= ProvenAge {
			return false
		} else if s.Hash == o.Hash && s.Optional && s.HadNode() {
			unproven++
		}
	}
	return unproven >= max(unprovenSuccessors, p.Spec.Replace.MaxSurge)
}

// KeepsDying reports whether the nodes of more than one purchase of the offering have died young.
func (p *Pool) KeepsDying(o model.Offering) bool {
	return p.Project.Backoffs.Get(backoff.DiedYoung, p.Subject(o)).Failures > 1
}
