package autoscaler

import (
	"slices"
	"time"
)

const (
	// patience is above the default scan interval, and no longer than a leader's lease.
	patience = 15 * time.Second
	// shortestAbsence is the least time in which the lead can go to another replica and come back.
	shortestAbsence = 2 * patience
	// standbyAfter without a call, the provider stops spending requests.
	standbyAfter = 5 * time.Minute
)

// Presence tells from its calls whether the autoscaler still relies on this
// provider. A wrong "no" only puts creates and deletes off until its next call.
type Presence struct {
	lastCall time.Time
	// blocked counts the calls that the autoscaler is waiting in, and so silent.
	blocked int
	// returnedAt is the end of its latest absence.
	returnedAt time.Time
	// gaps holds the longest silence in each of the latest loops, which shows a long scan interval.
	gaps [4]time.Duration
}

// Called records a call, and reports whether it ends an absence.
func (p *Presence) Called(now time.Time) (returned bool) {
	if gap := now.Sub(p.lastCall); p.blocked == 0 && gap > patience {
		if returned = gap >= max(shortestAbsence, p.scanInterval()*3/2); returned {
			p.returnedAt = now
		}
		if gap < standbyAfter {
			p.gaps[0] = max(p.gaps[0], gap)
		}
	}
	p.lastCall = now
	return returned
}

// scanInterval is the second longest gap, since a single one may have been an absence.
func (p *Presence) scanInterval() time.Duration {
	gaps := p.gaps
	slices.Sort(gaps[:])
	return gaps[len(gaps)-2]
}

// BeginLoop records the start of a loop.
func (p *Presence) BeginLoop() {
	copy(p.gaps[1:], p.gaps[:])
	p.gaps[0] = 0
}

// Block records the start of a call that waits.
func (p *Presence) Block() { p.blocked++ }

// Unblock records its end.
func (p *Presence) Unblock(now time.Time) {
	p.blocked--
	if !p.lastCall.IsZero() {
		p.lastCall = now
	}
}

// Left records that the autoscaler has closed its connection.
func (p *Presence) Left() { p.lastCall = time.Time{} }

// Calling reports whether the autoscaler is using this provider now.
func (p *Presence) Calling(now time.Time) bool {
	return p.blocked > 0 || now.Sub(p.lastCall) < patience
}

// Gone reports whether the provider should stand by.
func (p *Presence) Gone(now time.Time) bool {
	return p.blocked == 0 && now.Sub(p.lastCall) >= standbyAfter
}

// AwaySince reports whether another replica may have led at some time after then.
func (p *Presence) AwaySince(then time.Time) bool { return p.returnedAt.After(then) }
