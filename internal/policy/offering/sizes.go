package offering

import (
	"cmp"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

const (
	// smallestShare is the least part of its pool that a new node should be. Many small nodes waste more than a few large ones.
	smallestShare = 0.15
	// packedThreshold lets the autoscaler drain almost any node whose pods fit elsewhere.
	packedThreshold = 0.9
)

// Overrides returns the autoscaler's options that the pool sets.
func (p *Pool) Overrides() model.Autoscaling {
	options := p.Spec.Autoscaling
	userSetOne := options.ScaleDownUtilizationThreshold != nil || p.Project.Flags.UtilizationThreshold != autoscaler.StockFlags().UtilizationThreshold
	// Without a view of the pods, the nodes of Jobs could not be kept from the autoscaler.
	if p.Spec.Replace.Consolidate && !userSetOne && p.podsKnown {
		options.ScaleDownUtilizationThreshold = new(packedThreshold)
	}
	return options
}

// Timers says when the autoscaler removes a node of the pool.
func (p *Pool) Timers() autoscaler.Timers { return p.Project.Flags.With(p.Overrides()) }

// Allocatable is what a new node of the offer has for pods, DaemonSets included.
func (p *Pool) Allocatable(o *Offer) model.Size {
	return model.SizeOf(p.Template(o.Offering).Status.Allocatable)
}

// Holding returns the offers in the server's location, of its architecture, on which a load fits.
func (p *Pool) Holding(s *model.Server, load podview.Load) (offers Offers) {
	own := p.Project.Catalog.Type(s.Offering)
	for _, o := range p.Offers {
		t := p.Project.Catalog.Type(o.Offering)
		if t == nil || own == nil || t.Arch != own.Arch || o.Named().Location != s.Offering.Location {
			continue
		}
		if load.All <= p.Spec.MaxPods && p.Allocatable(o).Holds(load.Requested) {
			offers = append(offers, o)
		}
	}
	return offers
}

// CheapestFor is about what the cheapest nodes of a location would cost a month, if each of these loads moved as a whole.
func (p *Pool) CheapestFor(location string, loads []model.Size, atLeast int) (model.Money, bool) {
	var bins []bin
	for _, o := range p.Offers {
		if price := p.Price(o).Monthly; o.Tier == 0 && o.Named().Location == location && price > 0 && len(bins) < maxBins {
			bins = append(bins, bin{room: p.Allocatable(o).Minus(p.Daemons), slots: len(loads), price: price})
		}
	}
	items := make([]item, len(loads))
	for i, load := range loads {
		items[i] = item{size: load, worth: 1 + float64(2*load.Millicores+load.MiB), bins: 1<<len(bins) - 1}
		if !slices.ContainsFunc(bins, func(b bin) bool { return b.room.Holds(load) }) {
			return 0, false
		}
	}
	if len(bins) == 0 {
		return 0, false
	}
	best := newPacker(bins, items).cheapest(len(loads))
	smallest := slices.MinFunc(bins, func(a, b bin) int { return cmp.Compare(a.price, b.price) })
	return best.price + model.Money(max(0, atLeast-len(best.bins)))*smallest.price, true
}

// WaitingLoad adds up the waiting pods that a new node of the offer may take. It is
// false unless one of them is stuck, and room is known to be all that it lacks.
func (p *Pool) WaitingLoad(o *Offer, stuck Stuck) (load podview.Load, ok bool) {
	for _, kind := range p.waitingFor(o) {
		if o.refusals[kind.Hash] == nil {
			load.All += kind.Count()
			load.Requested = load.Requested.Plus(kind.Requests.Times(kind.Count()))
			_, isStuck := stuck[kind]
			ok = ok || (isStuck && !kind.Apart)
		}
	}
	return load, ok && !p.Project.Pods.HasMoreKinds()
}
