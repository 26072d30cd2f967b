// Package health judges whether a pool's nodes come in time, and says why they do not.
package health

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

const (
	// demandMemory is how long a pool stays in need after it last waited or was asked.
	demandMemory = time.Hour
	// sameBatch is how close two servers' creation must be to count as one batch,
	// where we did not see them ordered.
	sameBatch = 30 * time.Second
)

// Clock measures how long a pool has waited for a node. Only a node that turns
// Ready restarts it, so a loop of failures is caught too.
type Clock struct {
	// WaitingSince is zero while the pool wants nothing.
	WaitingSince time.Time
	lastDemand   time.Time
	lastReady    time.Time
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Asked records a scale-up.
func (c *Clock) Asked(now time.Time) {
	c.lastDemand = now
	if c.WaitingSince.IsZero() {
		c.WaitingSince = now
	}
}

// NodeReady records a new node, and reports whether that ends the wait. A node
// that we never waited for may have been there before we were.
func (c *Clock) NodeReady(s *server.Server, awaited bool, now time.Time) bool {
	if awaited {
		c.lastReady = now
	} else if c.lastReady = later(c.lastReady, s.CreatedAt); !s.CreatedAt.After(c.WaitingSince) {
		return false
	}
	c.WaitingSince = time.Time{}
	return true
}

// Advance takes the oldest order that is known to have no Ready node, or zero for none.
func (c *Clock) Advance(oldest, now time.Time) {
	switch {
	case !oldest.IsZero():
		c.lastDemand = now
		// After a restart, the servers show that the wait began before we were asked.
		if began := later(oldest, c.lastReady); c.WaitingSince.IsZero() || began.Before(c.WaitingSince) {
			c.WaitingSince = began
		}
	case now.Sub(c.lastDemand) >= demandMemory:
		c.WaitingSince = time.Time{}
	}
}

// Phase returns the pool's health.
func (c *Clock) Phase(readyTimeout time.Duration, now time.Time) status.Phase {
	switch {
	case c.WaitingSince.IsZero(), now.Sub(c.lastDemand) >= demandMemory:
		return status.Ready
	case now.Sub(c.WaitingSince) >= readyTimeout:
		return status.Unhealthy
	}
	return status.Scaling
}

// Joins remembers the latest order of which a server has turned Ready, in a pool or in one of its offerings.
type Joins struct{ newest time.Time }

// Add records a server that has turned Ready.
func (j *Joins) Add(s *server.Server) { j.newest = later(j.newest, s.OrderedAt) }

// Straggler reports whether a server of the same or a later batch has joined,
// which shows that the fault is not one that they share.
func (j *Joins) Straggler(s *server.Server) bool {
	orderedAt := s.OrderedAt
	if s.Origin != server.Ordered {
		orderedAt = orderedAt.Add(-sameBatch)
	}
	return !j.newest.Before(orderedAt)
}
