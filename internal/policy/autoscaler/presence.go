package autoscaler

import "time"

const (
	// leaseTime is how long a leader that has lost its lease may still act.
	leaseTime = 15 * time.Second
	// standbyAfter without a call, the provider stops spending requests.
	standbyAfter = 5 * time.Minute
)

// Presence tells from its calls whether the autoscaler still relies on this provider,
// since only the leader calls. A wrong "no" only puts work off until the next call.
type Presence struct {
	// ScanInterval is the autoscaler's pause between loops.
	ScanInterval time.Duration

	lastCall time.Time
	// blocked counts the calls in which the autoscaler waits for us, and so is silent.
	blocked int
	// returnedAt is the end of its latest absence.
	returnedAt time.Time
}

// patience is the longest silence of an autoscaler that is at work.
func (p *Presence) patience() time.Duration { return max(leaseTime, p.ScanInterval*3/2) }

// Called records a call, and reports whether it ends an absence: a silence
// in which the lead may have gone to another replica and come back.
func (p *Presence) Called(now time.Time) bool {
	returned := p.blocked == 0 && now.Sub(p.lastCall) >= p.patience()+leaseTime
	if returned {
		p.returnedAt = now
	}
	p.lastCall = now
	return returned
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
	return p.blocked > 0 || now.Sub(p.lastCall) < p.patience()
}

// Gone reports whether the provider should stand by.
func (p *Presence) Gone(now time.Time) bool {
	return p.blocked == 0 && now.Sub(p.lastCall) >= max(standbyAfter, 2*p.patience())
}

// AwaySince reports whether another replica may have led at some time after then.
func (p *Presence) AwaySince(then time.Time) bool { return p.returnedAt.After(then) }
