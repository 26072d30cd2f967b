package sim

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// RateLimit says how requests are counted.
type RateLimit int

// The ways of counting.
const (
	// TwoBuckets gives action routes an allowance of their own.
	TwoBuckets RateLimit = iota
	// OneBucket charges every request to MainBucket.
	OneBucket
	// NoRateLimit counts nothing and sends no headers.
	NoRateLimit
)

// Bucket is an hourly allowance of requests.
type Bucket int

// The buckets, of 3600 and 7200 requests.
const (
	MainBucket Bucket = iota
	ActionBucket
)

// bucket keeps only the time at which it is full again, which makes the refill exact.
type bucket struct {
	limit int
	full  time.Time
}

func newBuckets(now time.Time) [2]bucket {
	return [2]bucket{MainBucket: {3600, now}, ActionBucket: {7200, now}}
}

func (b *bucket) interval() time.Duration { return time.Hour / time.Duration(b.limit) }

func (b *bucket) remaining(now time.Time) int {
	return max(0, int((time.Hour-max(0, b.full.Sub(now)))/b.interval()))
}

// SetRemaining sets what is left in a bucket, as if other clients had spent the rest.
func (c *Cloud) SetRemaining(which Bucket, n int) {
	defer c.enter().Unlock()
	b := &c.buckets[which]
	b.full = c.now.Add(time.Hour - time.Duration(n)*b.interval())
}

// Remaining returns what is left in a bucket.
func (c *Cloud) Remaining(which Bucket) int {
	defer c.enter().Unlock()
	return c.buckets[which].remaining(c.now)
}

func (c *Cloud) charge(req *call, header http.Header) *Refusal {
	if c.opts.RateLimit == NoRateLimit {
		return nil
	}
	b := &c.buckets[MainBucket]
	if c.opts.RateLimit == TwoBuckets && strings.Contains(string(req.Route), "/actions") {
		b = &c.buckets[ActionBucket]
	}
	if b.full.Before(c.now) {
		b.full = c.now
	}
	allowed := b.remaining(c.now) > 0
	if allowed || c.opts.Quirks.Counts429 {
		b.full = b.full.Add(b.interval())
	}
	header.Set("Ratelimit-Limit", strconv.Itoa(b.limit))
	header.Set("Ratelimit-Remaining", strconv.Itoa(b.remaining(c.now)))
	header.Set("Ratelimit-Reset", strconv.FormatInt(b.full.Unix(), 10))
	if allowed {
		return nil
	}
	message := fmt.Sprintf("limit of %d requests per hour reached", b.limit)
	if c.opts.Quirks.TokenIn429 {
		message = fmt.Sprintf("Limit of '%d' requests per hour for token '%.32s...' reached.", b.limit, req.token)
	}
	return refuse(http.StatusTooManyRequests, "rate_limit_exceeded", message)
}
