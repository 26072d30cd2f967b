package fleet

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// In each loop the autoscaler plans the waiting pods onto the booting servers anew, in
// any order. Pods that fit anywhere then take the places of those that need one offering,
// and it asks for that offering again. Such a request is put off until the servers are in.

// purchase is an offering's latest scale-up for waiting pods.
type purchase struct {
	servers []*Server
	// arrivals is the count of arrivals of pods at that time.
	arrivals int
	// complete is set if it covered every pod that needs this offering.
	complete bool
}

func (f *Fleet) recordPurchase(o *offer, servers []*Server, complete bool) {
	o.last = purchase{servers: servers, arrivals: f.demand.Arrivals, complete: complete}
	for _, s := range servers {
		s.boughtFor = f.demand.Arrivals
	}
}

// alreadyBought reports whether every pod that needs the offering has a server on its way.
func (v *View) alreadyBought(p *Pool, o *offer, now time.Time) bool {
	if !o.last.complete || !v.demand.AllFrom(o.last.arrivals) || !v.demand.Mixed || v.demand.Spread {
		return false
	}
	over := func(s *Server) bool {
		if s.Phase() == server.Ready {
			return now.Sub(s.ReadyAt) >= schedulingTakes
		}
		return !s.Phase().InTarget() || s.standing != announced || s.overdue(now)
	}
	return !slices.ContainsFunc(o.last.servers, over) && v.preferredTo(p, o, now) != nil
}

// isRepeat reports whether a scale-up of the offering would buy again for the same pods.
func (v *View) isRepeat(p *Pool, o *offer, now time.Time) bool {
	return v.alreadyBought(p, o, now) || len(v.unprovenNodes(o)) > 0
}

// putOffRepeat reports whether a scale-up for pods is to buy nothing.
func (f *Fleet) putOffRepeat(p *Pool, o *offer, now time.Time) bool {
	if _, waits := f.awaitingLastPurchase(p, now); waits {
		return true
	}
	if !f.isRepeat(p, o, now) {
		return false
	}
	p.askedAgain = o
	f.emit(Notice{Topic: NotBuyingAgain, Pool: p.spec.Name, Group: o.group.ID})
	f.emit(Run{Job: CheckUse})
	return true
}

// awaitingLastPurchase closes the whole pool, or the autoscaler would ask another of its offerings instead.
func (v *View) awaitingLastPurchase(p *Pool, now time.Time) (offering.Limit, bool) {
	o := p.askedAgain
	if o == nil || !v.isRepeat(p, o, now) {
		return offering.Limit{}, false
	}
	return offering.Closed(status.Bought, "the waiting pods first get the new servers of "+o.group.ID), true
}

// reviewPurchases moves both kinds of closure on in time.
func (f *Fleet) reviewPurchases(p *Pool, now time.Time) {
	f.reopenUnused(p)
	if _, waits := f.awaitingLastPurchase(p, now); !waits {
		p.askedAgain = nil
	} else {
		f.emit(Run{Job: CheckUse, After: useCheckInterval})
	}
}
