package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// limiter is one rule on how many servers an offer may add. It returns false if it has no objection.
type limiter func(v *View, p *Pool, o *offer, now time.Time) (offering.Limit, bool)

// limiters come in the order in which their reasons are worth telling.
var limiters = []limiter{(*View).unusable, (*View).awaitingIdentity, (*View).withinCap, (*View).notUsed, (*View).backedOff, (*View).probing, (*View).testingJoins}

func (v *View) unusable(p *Pool, o *offer, _ time.Time) (offering.Limit, bool) {
	switch {
	case p.removed:
		return offering.Closed(status.Unlisted, "the pool is no longer in the configuration"), true
	case o == nil:
		return offering.Closed(status.Unlisted, "the pool no longer buys servers like these"), true
	case p.problems.errors != "":
		return offering.Closed(status.Config, p.problems.errors), true
	case o.check.Problem != "":
		return offering.Closed(status.Config, o.check.Problem), true
	case !p.listed:
		return offering.Closed(status.NoListing, "the pool's servers have not been listed yet"), true
	}
	return offering.Limit{}, false
}

func (v *View) backedOff(p *Pool, o *offer, now time.Time) (offering.Limit, bool) {
	if len(v.backoffs) == 0 {
		return offering.Limit{}, false
	}
	e, active := v.backoffs.Active(v.subject(p, o.Offering), now)
	return offering.Limit{Reason: e.Reason, Message: e.Message, Until: e.Until}, active
}

func (v *View) probing(p *Pool, o *offer, now time.Time) (offering.Limit, bool) {
	if p.problems.userDataErrors != "" && !p.hasReadyNode {
		return offering.Probe(status.UserData, "one server at a time until one joins: "+p.problems.userDataErrors, p.anyPending((*Server).current)), true
	}
	if p.phase != status.Unhealthy {
		return offering.Limit{}, false
	}
	e := v.backoffs.Get(backoff.LaunchFailed, backoff.Subject{Pool: p.spec.Name, Offering: o.Offering})
	return offering.Probe(status.StartFailed, "one server as a probe: "+e.Message, p.anyPending(func(s *Server) bool { return !s.overdue(now) })), e.Failures > 0
}

func (v *View) subject(p *Pool, offering model.Offering) backoff.Subject {
	subject := backoff.Subject{Pool: p.spec.Name, Offering: offering}
	if t := v.serverType(offering); t != nil {
		subject.CPUType, subject.Cores = t.CPUType, t.Cores
	}
	return subject
}

// subjectOf names the server's offering as its pool does, which may be by ids.
func (v *View) subjectOf(s *Server) backoff.Subject {
	subject := v.subject(s.pool, s.Offering)
	if o := s.pool.offerOf(s.Offering); o != nil {
		subject.Offering = o.Offering
	}
	return subject
}

// ownLimit leaves the pool's other offerings aside. The offer may be nil.
func (v *View) ownLimit(p *Pool, o *offer, now time.Time) offering.Limit {
	return v.limitWithin(p.room(), p, o, now)
}

func (v *View) limitWithin(room int, p *Pool, o *offer, now time.Time) offering.Limit {
	least := offering.Limit{Headroom: room}
	for _, limiter := range limiters {
		if limit, objects := limiter(v, p, o, now); objects {
			if least = offering.Least(least, limit); limit.Headroom == 0 {
				break
			}
		}
	}
	return least
}

// purchaseLimit is how many servers the autoscaler may have bought in the group now.
func (v *View) purchaseLimit(g *Group, now time.Time) offering.Limit {
	switch g.role {
	case overdueGroup:
		return offering.Closed(status.NotJoining, "it holds servers that have not joined in time, until the autoscaler deletes them")
	case dueGroup:
		return offering.Closed(status.Unlisted, "it holds nodes whose paid hour is ending")
	case retiringGroup:
		return offering.Closed(status.Unlisted, "it holds nodes that are being replaced")
	case offeringGroup:
	}
	limit := v.ownLimit(g.pool, g.offer, now)
	if limit.Headroom == 0 {
		return limit
	}
	if closed, objects := v.awaitingAdoption(g); objects {
		return closed
	}
	if closed, objects := v.awaitingLastPurchase(g.pool, now); objects {
		return closed
	}
	if closed, objects := v.withheld(g.pool, g.offer, now); objects {
		return closed
	}
	return limit
}

// Limit is how much the group's target may grow now, by purchase and by adoption.
func (v *View) Limit(g *Group, now time.Time) offering.Limit {
	limit := v.purchaseLimit(g, now)
	limit.Headroom += v.adoptable(g)
	return limit
}

// MaxSize is the target plus the headroom.
func (v *View) MaxSize(g *Group, now time.Time) int {
	return g.Target() + g.placeholders + v.Limit(g, now).Headroom
}

func (f *Fleet) noteAutoscalerBackoff(g *Group, now time.Time) {
	f.backoffs.Start(backoff.Autoscaler, f.subject(g.pool, g.offering), "", "", now, now)
}

// MinSize shares the pool's minimum out, so that the sum can neither fall below
// it nor be enforced twice.
func (v *View) MinSize(g *Group, now time.Time) int {
	p := g.pool
	if (p.minimum() == 0 && !p.problems.minimumUnknown) || !g.working() {
		return 0
	}
	target, shortfall := g.Target()+g.placeholders, p.spec.MinSize-p.size()
	if shortfall > 0 && g.offer != nil && v.nodesHaveClaimed(p, now) && v.fillsShortfall(p, now) == g.offer {
		return target + min(shortfall, v.Limit(g, now).Headroom)
	}
	// A group that keeps all its nodes takes no part of the surplus from the others.
	targets, surplus := make([]int, len(p.groups)), -p.minimum()-p.promised
	for i, other := range p.groups {
		if other.working() {
			if surplus += other.Target(); !v.keepsAll(other) {
				targets[i] = other.Target()
			}
		}
	}
	switch {
	case surplus <= 0 || p.problems.minimumUnknown:
		return target
	case v.keepsAll(g):
		return target - min(surplus, g.Target())
	}
	turn := p.turn
	if slices.ContainsFunc(p.groups, func(other *Group) bool { return other.role == dueGroup }) {
		turn = 0 // Those groups come last, and cannot wait.
	}
	return g.placeholders + offering.Minimum(surplus, targets, slices.Index(p.groups, g), turn)
}

// fillsShortfall returns the one offer that is to bring the pool up to its minimum, or nil.
func (v *View) fillsShortfall(p *Pool, now time.Time) *offer {
	if o := v.best(p, func(o *offer) bool { return v.canGrow(p, o, now) }); o != nil {
		return o
	}
	return v.best(p, func(o *offer) bool { return v.ownLimit(p, o, now).Headroom > 0 })
}

func (f *Fleet) passTurn(p *Pool, now time.Time) {
	if now.Sub(p.turnAt) >= offering.TurnLength(max(f.unneededTime, f.unneededTimeOf(p))) {
		p.turn, p.turnAt = p.turn+1, now
	}
}

func (f *Fleet) logLimit(p *Pool, o *offer, now time.Time) {
	limit := f.ownLimit(p, o, now)
	if limit.Reason == o.loggedLimit {
		return
	}
	o.loggedLimit = limit.Reason
	notice := Notice{Topic: GroupLimited, Pool: p.spec.Name, Group: o.group.ID, Reason: limit.Reason, Detail: limit.Message}
	if limit.Reason == "" {
		notice.Topic = GroupOpened
	} else if !limit.Until.IsZero() {
		notice.Detail += "; for " + health.Brief(limit.Until.Sub(now))
	}
	f.emit(notice)
}

// ClosedGroups changes whenever it may have changed which pods wait for a group that we closed. It is empty if none is.
func (v *View) ClosedGroups(now time.Time) string {
	var closed, others strings.Builder
	for _, p := range v.pools {
		for _, o := range p.offers {
			if limit := v.ownLimit(p, o, now); limit.Headroom == 0 && limit.Reason != "" && !p.removed {
				closed.WriteString(o.group.ID + " ")
			}
			fmt.Fprint(&others, p.room() > 0, o.group.expectsServers(now))
		}
	}
	if closed.Len() == 0 {
		return ""
	}
	return closed.String() + others.String()
}
