package offering

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// In each loop the autoscaler plans the waiting pods onto the booting servers anew, in
// any order. Pods that fit anywhere then take the places of those that need one offering,
// and it asks for that offering again. Such a request is put off until the servers are in.

// history is what came of an offer's purchases for waiting pods.
type history struct {
	last purchase
	// refusals and roomSince are keyed by the hash of a kind of pod.
	refusals  map[uint64]*refusal
	roomSince map[uint64]time.Time
	// unusedLimit follows from the refusals. It has no reason while none of them applies.
	unusedLimit Limit
	// unproven is set while a new node has room for its pods, and they have yet to take it.
	unproven bool
}

// purchase is an offer's latest scale-up for waiting pods.
type purchase struct {
	servers []*server.Server
	// newestPod is the number of the newest pod that waited then.
	newestPod int
	// complete is set if it covered every pod that needs this offering.
	complete bool
}

// Bought records a scale-up for waiting pods.
func (p *Pool) Bought(o *Offer, servers []*server.Server, complete bool) {
	o.last = purchase{servers: servers, newestPod: p.Project.Pods.Arrivals(), complete: complete}
	o.roomSince = nil
	for _, s := range servers {
		s.BoughtFor = o.last.newestPod
	}
}

// AlreadyBought reports whether every pod that needs the offering has a server on its way.
func (p *Pool) AlreadyBought(o *Offer, now time.Time) bool {
	over := func(s *server.Server) bool {
		if s.Phase() == server.Ready {
			return now.Sub(s.ReadyAt) >= schedulingTakes
		}
		return !s.Expected(p.Spec.ReadyTimeout, now)
	}
	if !o.last.complete || slices.ContainsFunc(o.last.servers, over) || !p.Project.PodsKnown(now) || p.Project.Pods.HasMoreKinds() {
		return false
	}
	better := p.PreferredTo(o, now)
	if better == nil {
		return false
	}
	kinds, fitBetter := p.waitingFor(o), p.waitingFor(better)
	mixed := len(kinds) > 1 || (len(kinds) == 1 && kinds[0].Incomplete)
	return mixed && !slices.ContainsFunc(kinds, func(kind *podview.Kind) bool {
		// The autoscaler asks for pods that are spread over zones in several rounds.
		mayNeedIt := kind.Incomplete || !slices.Contains(fitBetter, kind)
		return kind.Spread || (mayNeedIt && kind.Newest().Number > o.last.newestPod)
	})
}

// PutOff reports whether a scale-up for pods would buy again for those that have servers.
func (p *Pool) PutOff(o *Offer, now time.Time) bool {
	if p.AlreadyBought(o, now) {
		p.askedAgain = o
	}
	_, waits := p.AwaitingPurchase()
	return waits
}

// AwaitingPurchase closes the whole pool, or the autoscaler would ask another of its offerings instead.
func (p *Pool) AwaitingPurchase() (Limit, bool) {
	for _, o := range p.Offers {
		if o == p.askedAgain || o.unproven {
			return Closed(status.Bought, "the waiting pods first get the new "+o.ServerType+" in "+o.Location), true
		}
	}
	return Limit{}, false
}

// Review moves the record of the pool's purchases on in time. It returns the news of new nodes that have turned out to take no pods.
func (p *Pool) Review(now time.Time) (unused []notice.Notice) {
	p.podsKnown = p.Project.PodsKnown(now)
	p.watchYoung(now)
	if p.askedAgain != nil && (!slices.Contains(p.Offers, p.askedAgain) || !p.AlreadyBought(p.askedAgain, now)) {
		p.askedAgain = nil
	}
	for _, o := range p.Offers {
		unused = append(unused, p.reviewUse(o, now)...)
	}
	return unused
}
