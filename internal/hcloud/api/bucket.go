package api

import (
	"net/http"
	"strconv"
	"time"
)

// bucket is our estimate of one of Hetzner's token buckets.
type bucket struct {
	reserve float64 // share of limit
	limit   float64 // zero until a reply has told us
	refill  float64 // requests per second
	level   float64
	levelOf time.Time

	inFlight int
	lastSent time.Time
	// refusals counts 429 replies in a row, which mean that others drain the bucket too.
	refusals  int
	heldUntil time.Time
}

func (b *bucket) levelAt(now time.Time) float64 {
	return min(b.limit, b.level+b.refill*now.Sub(b.levelOf).Seconds())
}

// delay is how long the next request must wait.
func (b *bucket) delay(now time.Time) time.Duration {
	held := b.heldUntil.Sub(now)
	level := b.levelAt(now)
	if b.refill == 0 || level-1 >= b.reserve*b.limit {
		return held
	}
	// Below the reserve, every second refilled request is left to the others.
	paced := b.lastSent.Add(seconds(2 / b.refill)).Sub(now)
	return max(held, paced, seconds((1-level)/b.refill))
}

func (b *bucket) spend(now time.Time) {
	b.level, b.levelOf = b.levelAt(now)-1, now
	b.lastSent = now
	b.inFlight++
}

func (b *bucket) observe(r reading, now time.Time) {
	b.refill = r.refill
	b.level, b.levelOf = max(0, r.remaining-float64(b.inFlight)), now
}

func (b *bucket) noteRefusal(refused bool, now time.Time) {
	switch {
	case !refused:
		b.refusals = 0
	case !now.Before(b.heldUntil): // Requests that left together count once.
		b.refusals++
		b.level, b.levelOf = 0, now
		b.heldUntil = now.Add(Pause(b.refusals + 1))
	}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// reading is what one reply's headers say about its bucket.
type reading struct {
	limit, remaining, refill float64
}

// minResetSpan is the shortest time to a full bucket from which whole seconds
// give a usable refill rate.
const minResetSpan = time.Minute

func readHeaders(h http.Header, now time.Time) (reading, bool) {
	limit, err := strconv.Atoi(h.Get("RateLimit-Limit"))
	if err != nil || limit <= 0 {
		return reading{}, false
	}
	remaining, err := strconv.Atoi(h.Get("RateLimit-Remaining"))
	if err != nil {
		return reading{}, false
	}
	r := reading{limit: float64(limit), remaining: float64(remaining), refill: float64(limit) / time.Hour.Seconds()}

	// Reset is when the bucket is full again, by the API's clock.
	if date, err := http.ParseTime(h.Get("Date")); err == nil {
		now = date
	}
	if reset, err := strconv.ParseInt(h.Get("RateLimit-Reset"), 10, 64); err == nil {
		if span := time.Unix(reset, 0).Sub(now); span >= minResetSpan && span <= time.Hour && remaining < limit {
			r.refill = max(r.refill, (r.limit-r.remaining)/span.Seconds())
		}
	}
	return r, true
}
