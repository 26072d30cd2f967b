package hetzner

import (
	"context"
	"sync"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
)

// serversCache holds the one view of our servers that every call is answered
// from, behind the only lock on it. The lock is never held across a request.
type serversCache struct {
	mu    sync.Mutex
	fleet *fleet.Fleet
	// carryOut begins an effect, and must not wait.
	carryOut func(fleet.Effect)
	waiters  map[*waiter]struct{}
}

type waiter struct {
	done   func(*fleet.View) bool
	wakeUp context.CancelFunc
}

// Update passes events to the fleet, and has the effects carried out.
func (c *serversCache) Update(events func(f *fleet.Fleet, now time.Time)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	events(c.fleet, time.Now())
	for _, effect := range c.fleet.TakeEffects() {
		c.carryOut(effect)
	}
	if len(c.waiters) == 0 {
		return
	}
	for w := range c.waiters {
		if w.done(&c.fleet.View) {
			w.wakeUp()
		}
	}
}

// observe is Update for a frequent event that needs no time and has no effect.
func (c *serversCache) observe(event func(*fleet.Fleet)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	event(c.fleet)
}

// Read looks at the fleet.
func (c *serversCache) Read(read func(*fleet.View)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	read(&c.fleet.View)
}

// await returns once done is true, or ctx has ended.
func (c *serversCache) await(ctx context.Context, done func(*fleet.View) bool) {
	ctx, wakeUp := context.WithCancel(ctx)
	defer wakeUp()
	w := &waiter{done, wakeUp}
	c.Update(func(*fleet.Fleet, time.Time) { c.waiters[w] = struct{}{} })
	<-ctx.Done()
	c.Update(func(*fleet.Fleet, time.Time) { delete(c.waiters, w) })
}
