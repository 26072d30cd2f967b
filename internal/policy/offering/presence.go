package offering

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// bypassMemory is how long a missed call of the expander is held against it.
const bypassMemory = 5 * time.Minute

// Expander says whether the autoscaler lets us choose among a pool's offerings.
// Without that it is shown only the best one that can be had.
type Expander struct {
	// Expected is set if the autoscaler is set up to call it, or has.
	Expected bool
	// missedAt is the time of a scale-up that came without it, unless it has been called since.
	missedAt time.Time
}

// Called records a call.
func (e *Expander) Called() { *e = Expander{Expected: true} }

// Works reports whether every offering may be shown.
func (e *Expander) Works(now time.Time) bool {
	return e.Expected && now.Sub(e.missedAt) >= bypassMemory
}

// Missed records a scale-up that came without a call, and reports whether that is news.
func (e *Expander) Missed(now time.Time) bool {
	if !e.Works(now) {
		return false
	}
	first := e.missedAt.IsZero()
	e.missedAt = now
	return first
}

// Note says what a pool with several offerings loses, or is empty.
func (e *Expander) Note() string {
	const loss = ", so a pool offers only its best type and location: a pod that needs another gets no node, and the cheapest total may be missed"
	switch {
	case !e.Expected:
		return "the autoscaler does not use the provider's expander" + loss
	case !e.missedAt.IsZero():
		return "the latest scale-up came without the expander" + loss
	}
	return ""
}

// Withheld keeps an offer that can be bought out of the autoscaler's sight, while a better one can be had.
func (p *Pool) Withheld(o *Offer, e *Expander, now time.Time) (Limit, bool) {
	if e.Works(now) {
		return Limit{}, false
	}
	better := p.PreferredTo(o, now)
	if better == nil {
		return Limit{}, false
	}
	return Closed(status.Fallback, "a "+better.ServerType+" in "+better.Location+" comes first, and without the expander only that is offered"), true
}
