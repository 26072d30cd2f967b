package offering

import (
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

// Obstruction is how far a lack of room reaches that keeps a pool from buying what it needs.
type Obstruction uint8

// The values of Obstruction.
const (
	Unobstructed Obstruction = iota
	// OwnRoom can be freed only by the pool's own servers.
	OwnRoom
	// SharedRoom can be freed by a server of any pool.
	SharedRoom
)

// Obstruction reports whether waiting pods, or the minimum, need a server for which there is no room.
func (p *Pool) Obstruction(totals autoscaler.Totals, now time.Time) (worst Obstruction) {
	short := p.Servers.Shortfall() > 0
	if !short && p.Project.Pods.Waiting() == 0 {
		return Unobstructed
	}
	obstructed, served := map[*podview.Kind]Obstruction{}, map[*podview.Kind]bool{}
	for _, o := range p.Offers {
		limit := p.OwnLimit(o, 0, totals, now)
		kinds := p.waitingFor(o)
		if short || p.Project.Pods.HasMoreKinds() {
			kinds = append(kinds, nil) // Nil stands for a need that any offering meets.
		}
		for _, kind := range kinds {
			if limit.Headroom > 0 || p.Expects(o, now) {
				served[kind] = true
			} else if limit.ForLackOfRoom() && (kind == nil || o.refusals[kind.Hash] == nil) {
				obstructed[kind] = max(obstructed[kind], p.reach(limit))
			}
		}
	}
	for kind, obstruction := range obstructed {
		if !served[kind] {
			worst = max(worst, obstruction)
		}
	}
	return worst
}

func (p *Pool) reach(limit Limit) Obstruction {
	if p.Servers.Room() <= 0 || (limit.Reason == status.CostCap && p.Project.Config.MaxMonthlyCost == nil) {
		return OwnRoom
	}
	return SharedRoom
}
