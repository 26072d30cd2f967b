package offering

import (
	"cmp"
	"maps"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

// podsFreshFor is how long a silent watch of pods is believed. A sound one gets a bookmark each minute.
const podsFreshFor = 3 * time.Minute

// PodsKnown reports whether the view of pods is current enough to decide by.
func (p *Project) PodsKnown(now time.Time) bool { return p.Pods.HeardSince(now.Add(-podsFreshFor)) }

// waitingFor returns the kinds of waiting pods that may fit a new node of the offer.
func (p *Pool) waitingFor(o *Offer) (kinds []*podview.Kind) {
	if p.Project.Pods.Waiting() == 0 {
		return nil
	}
	node := fit.NewNode(nodetemplate.Describe(p.Template(o.Offering)))
	for kind := range p.Project.Pods.Kinds() {
		if fit.MayFit(kind.Needs, node) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Obstruction is a need for a server for which there is no room. Each time is when the latest such need arose,
// and zero if there is none. A server that was bought after it took room that was of no use to that need.
type Obstruction struct {
	// Own can be met by a server of the same pool going, and Shared by one of any pool.
	Own, Shared time.Time
}

// Obstruction reports whether waiting pods, or the minimum, need a server for which there is no room.
func (p *Pool) Obstruction(totals autoscaler.Totals, now time.Time) (latest Obstruction) {
	if p.Servers.Shortfall() > 0 || p.Project.Pods.HasMoreKinds() {
		p.shortSince = cmp.Or(p.shortSince, now)
	} else {
		p.shortSince = time.Time{}
	}
	if p.shortSince.IsZero() && p.Project.Pods.Waiting() == 0 {
		return latest
	}
	shared, served := map[*podview.Kind]bool{}, map[*podview.Kind]bool{}
	for _, o := range p.Offers {
		limit := p.OwnLimit(o, 0, totals, now)
		kinds := p.waitingFor(o)
		if !p.shortSince.IsZero() {
			kinds = append(kinds, nil) // Nil means a need that any offering meets.
		}
		for _, kind := range kinds {
			if limit.Headroom > 0 || p.Expects(o, now) {
				served[kind] = true
			} else if limit.ForLackOfRoom() && (kind == nil || o.refusals[kind.Hash] == nil) {
				shared[kind] = shared[kind] || p.sharesRoom(o, limit)
			}
		}
	}
	for kind, isShared := range shared {
		since := p.shortSince
		if kind != nil {
			since = kind.Newest().Since
		}
		if !served[kind] && since.After(latest.Own) {
			latest.Own = since
		}
		if !served[kind] && isShared && since.After(latest.Shared) {
			latest.Shared = since
		}
	}
	return latest
}

// sharesRoom reports whether the room that an offer lacks may be held by another pool.
func (p *Pool) sharesRoom(o *Offer, limit Limit) bool {
	ownCap := p.Spec.MaxMonthlyCost
	return p.Servers.Room() > 0 && (limit.Reason != status.CostCap || ownCap == nil || p.Spending.Monthly+p.Price(o).Monthly <= *ownCap)
}

// Stuck holds the kinds of waiting pods for which no pool can buy, each with the first pool that it may fit.
type Stuck map[*podview.Kind]ClosedPool

// ClosedPool names a pool, and why it cannot buy.
type ClosedPool struct {
	Pool   string
	Reason status.Reason
}

// StuckKinds finds those pods.
func StuckKinds(pools []*Pool, totals autoscaler.Totals, now time.Time) Stuck {
	stuck, served := Stuck{}, map[*podview.Kind]bool{}
	for _, p := range pools {
		for _, o := range p.Offers {
			for _, kind := range p.waitingFor(o) {
				limit := p.OwnLimit(o, 0, totals, now)
				if limit.Headroom > 0 && !p.CanGrow(o, now) { // The autoscaler still backs off from the latest failure.
					limit = Closed(p.Health.LastFailure.Reason, "")
				}
				served[kind] = served[kind] || limit.Headroom > 0 || p.Expects(o, now)
				if limit.Reason != status.Unlisted {
					stuck[kind] = cmp.Or(stuck[kind], ClosedPool{p.Spec.Name, cmp.Or(limit.Reason, status.Maximum)})
				}
			}
		}
	}
	maps.DeleteFunc(stuck, func(kind *podview.Kind, _ ClosedPool) bool { return served[kind] })
	return stuck
}
