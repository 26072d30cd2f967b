package fleet

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// The autoscaler is shown a pool's best offering, and all of them when the survey
// says so. If it then asks for a later one, nothing is bought yet: the next loop
// shows only the better ones. If it has no use for those, the later one is approved.

// maxEmptyAsks ends a round of asking again that leads nowhere, since each restarts
// the autoscaler's pause of scale-down.
const maxEmptyAsks = 4

// request is a scale-up that was put off until the better offerings are ruled out.
type request struct {
	offer   *offer
	servers int
}

func (v *View) rank(p *Pool, o *offer) offering.Rank {
	price, _ := v.price(o.Offering, p.spec.PublicIPv4)
	tier := o.tier
	if p.notJoining.Failures > 0 { // Until a node joins again, each offering is tested in its turn.
		tier += len(p.offers) * v.joinFailures(p, o).Failures
	}
	return offering.Rank{Tier: tier, Servers: p.serversIn(o.Location), Price: price.Hourly}
}

func (p *Pool) serversIn(location string) (n int) {
	for _, g := range p.groups {
		if g.offering.Location == location && g.working() {
			n += len(g.members) + len(g.unannounced)
		}
	}
	return n
}

// canGrow is false while the autoscaler backs the group off, so that the next offering may grow.
func (v *View) canGrow(p *Pool, o *offer, now time.Time) bool {
	avoided := v.backoffs.Get(backoff.Autoscaler, backoff.Subject{Pool: p.spec.Name, Offering: o.Offering}).Until.After(now)
	return !avoided && v.ownLimit(p, o, now).Headroom > 0
}

// best returns the best offer that passes the test, or nil.
func (v *View) best(p *Pool, passes func(*offer) bool) (best *offer) {
	var bestRank offering.Rank
	for _, o := range p.offers {
		if best != nil && o.tier > bestRank.Tier {
			break
		}
		if rank := v.rank(p, o); (best == nil || rank.Before(bestRank)) && passes(o) {
			best, bestRank = o, rank
		}
	}
	return best
}

// preferredTo returns an offer that is better than o and can grow, or nil.
func (v *View) preferredTo(p *Pool, o *offer, now time.Time) *offer {
	if len(p.offers) == 1 {
		return nil
	}
	if best := v.best(p, func(other *offer) bool { return v.canGrow(p, other, now) }); best != nil && v.rank(p, best).Before(v.rank(p, o)) {
		return best
	}
	return nil
}

// withheld keeps an offer that can be bought out of the autoscaler's sight.
func (v *View) withheld(p *Pool, o *offer, now time.Time) (offering.Limit, bool) {
	shown := o.approved > 0 || v.survey.Wide || v.expander == expanderWorks
	if asked := p.putOff.offer; asked != nil {
		shown = v.rank(p, o).Before(v.rank(p, asked))
	}
	if shown {
		return offering.Limit{}, false
	}
	if better := v.preferredTo(p, o, now); better != nil {
		return offering.Closed(status.Fallback, "a "+better.ServerType+" in "+better.Location+" comes first for the pods that fit it"), true
	}
	return offering.Limit{}, false
}

// agreeTo returns how many servers of a scale-up to buy now, which may be none.
func (f *Fleet) agreeTo(p *Pool, o *offer, asked int, now time.Time) (int, error) {
	if len(p.offers) == 1 {
		return asked, nil
	}
	if choice, chosen := f.chosen[o.group]; chosen {
		return min(asked, choice.Nodes), nil
	}
	if f.isShortfall(o.group, asked, now) {
		return f.evenShare(p, o, asked, now), nil
	}
	f.expanderMissed()
	better := f.preferredTo(p, o, now)
	switch {
	case better == nil:
		return f.evenShare(p, o, asked, now), nil
	case o.approved > 0:
		return min(asked, o.approved), nil
	case o.asks > maxEmptyAsks:
		f.noteAutoscalerBackoff(o.group, now)
		return 0, fmt.Errorf("it is asked for again and again, while %s is preferred and has room", better.group.ID)
	}
	p.putOff = request{o, asked}
	f.emit(Notice{Topic: AskingAgain, Pool: p.spec.Name, Group: o.group.ID, Detail: better.group.ID + " is preferred"})
	return 0, nil
}

// isShortfall reports whether a scale-up asks for no more than the pool's minimum does.
func (v *View) isShortfall(g *Group, asked int, now time.Time) bool {
	return asked <= v.MinSize(g, now)-g.Target()
}

func (v *View) evenShare(p *Pool, o *offer, servers int, now time.Time) int {
	var others []int
	seen := map[string]bool{o.Location: true}
	for _, other := range p.offers {
		if other.tier == o.tier && !seen[other.Location] && v.canGrow(p, other, now) {
			others, seen[other.Location] = append(others, p.serversIn(other.Location)), true
		}
	}
	return offering.EvenShare(servers, p.serversIn(o.Location), others)
}

// SizeRead records a call of TargetSize, and answers it.
func (f *Fleet) SizeRead(g *Group) int {
	f.loop.SizeRead(g.ID)
	g.sizeReads++
	return g.Target() + g.placeholders
}

// DemandChanged takes in what the watch shows of waiting pods.
func (f *Fleet) DemandChanged(demand autoscaler.Demand) {
	if demand.Arrivals != f.demand.Arrivals {
		f.emit(Run{Job: ExplainToPods, After: 5 * time.Second})
	}
	f.demand = demand
}

// skippedBest reports whether the autoscaler looked for a group and passed over
// the best of a pool, as it does with one that it has backed off or calls unhealthy.
func (v *View) skippedBest(p *Pool, now time.Time) bool {
	if len(p.offers) == 1 {
		return false
	}
	best := v.best(p, func(o *offer) bool { return v.canGrow(p, o, now) })
	for _, o := range p.offers {
		if best != nil && !best.group.hidden && o.group.sizeReads > best.group.sizeReads && o.group.empty() {
			return true
		}
	}
	return false
}

// planLoop draws the conclusions from the loop that has ended.
func (f *Fleet) planLoop(now time.Time) {
	last, narrowed, choice := f.loop, false, false
	for _, p := range f.pools {
		last.Tried = last.Tried || f.skippedBest(p, now)
	}
	for _, p := range f.pools {
		p.corrected = false
		narrowed, choice = narrowed || p.putOff.offer != nil, choice || len(p.offers) > 1
		for _, o := range p.offers {
			if !last.Asked && (!last.Tried || f.canGrow(p, o, now)) {
				o.approved = 0
			}
			// The copy may be from before a change that was made while this provider was down.
			if !last.Asked && last.Tried && o.template == unknownTemplate && o.group.empty() && f.startedAt.IsZero() {
				o.template = staleCopy
			}
		}
		if o := p.putOff.offer; o != nil && !last.Asked {
			if last.Tried {
				o.approved = p.putOff.servers
			}
			p.putOff = request{}
		}
	}
	if f.survey.Next(last, narrowed, f.demand, now); !choice || f.expander == expanderWorks {
		f.survey = autoscaler.Survey{}
	}
	f.readopting = f.readopting && (last.Asked || !f.nodes.Looped())
	f.pause.Next(f.loop, now)
	f.loop = autoscaler.Loop{}
	clear(f.chosen)
	for _, g := range f.groups {
		before := g.placeholders
		if g.sizeReads, g.placeholders = 0, 0; g.offer != nil && f.survey.Probing() {
			g.placeholders = autoscaler.Placeholders(before, g.expected(now))
		}
	}
}
