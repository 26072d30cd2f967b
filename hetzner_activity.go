package hetzner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
)

const (
	// silence is how long without a call makes the provider a standby.
	silence = 5 * time.Minute
	// tick is how often pools are assessed when the autoscaler's loops do not do it.
	tick = 5 * time.Second
)

// activity is the state of the work that only an active provider does. A
// standby lists nothing and recovers nothing, so it changes and spends nothing.
type activity struct {
	// loaded is nil on a standby, and closed once this activation has its listing.
	loaded   chan struct{}
	active   bool
	watching bool
	lastCall time.Time
	// waiting counts the calls that the autoscaler is blocked in, and so silent.
	waiting int
	// loop counts the autoscaler's loops, of which the latest began at loopAt.
	loop   int
	loopAt time.Time

	listedAt time.Time
	listErr  error
	// listAt and catalogAt are when each is next due.
	listAt, catalogAt time.Time
}

func (m *manager) activate(ctx context.Context) error {
	m.mu.Lock()
	m.lastCall = time.Now()
	if m.loaded == nil {
		m.beginActivation()
	}
	if m.active {
		m.mu.Unlock()
		return nil
	}
	loaded := m.loaded
	m.waiting++
	m.mu.Unlock()
	defer m.locked(func() { m.waiting-- })

	select {
	case <-loaded:
		return nil
	case <-m.ctx.Done():
		return errStopped
	case <-ctx.Done():
		defer m.lock()()
		if m.listErr != nil {
			return fmt.Errorf("no list of servers from Hetzner yet: %w", m.listErr)
		}
		return errors.New("no list of servers from Hetzner yet: the API is slow, or the project's rate limit is nearly spent")
	}
}

func (m *manager) beginActivation() {
	m.log.Info("The autoscaler is calling; listing servers")
	m.loseSight(time.Now())
	m.loaded, m.listAt = make(chan struct{}), time.Time{}
	ctx, cancel := context.WithCancel(m.ctx)
	m.spawn(func() { m.keepFresh(ctx) })
	m.spawn(func() {
		defer cancel()
		for api.Sleep(ctx, tick) == nil {
			m.checkCalled(cancel)
		}
	})
	if m.watcher != nil && !m.watching {
		m.watching = true
		m.spawn(func() { m.watcher.Run(m.ctx) })
	}
}

// checkCalled assesses the pools, or ends the activation if the autoscaler has gone.
func (m *manager) checkCalled(deactivate context.CancelFunc) {
	defer m.lock()()
	now := time.Now()
	if m.waiting > 0 {
		m.lastCall = now
		if m.watcher == nil && now.Sub(m.loopAt) > blindAfter {
			m.loseSight(now)
		}
	}
	if now.Sub(m.lastCall) < silence {
		m.assessAll(now)
		return
	}
	m.log.Info("The autoscaler has gone silent; standing by")
	deactivate()
	m.loaded, m.active, m.listErr = nil, false, nil
}

// nudge has keepFresh look at its due times again.
func (m *manager) nudge() {
	select {
	case m.nudged <- struct{}{}:
	default:
	}
}

// keepFresh renews the servers and the catalog for as long as ctx lasts.
func (m *manager) keepFresh(ctx context.Context) {
	var listFailures, catalogFailures int
	listed := false
	for ctx.Err() == nil {
		if m.due(ctx, &m.listAt) {
			interval, err := m.list(ctx)
			if err == nil && !listed {
				// A server that the last process bought just before it died may be missing yet.
				interval = min(interval, secondListing)
			}
			listed = listed || err == nil
			m.schedule(&m.listAt, interval, minListInterval, &listFailures, err)
		}
		if listed && m.due(ctx, &m.catalogAt) {
			interval, err := m.renewCatalog(ctx)
			if err != nil && catalogFailures == 0 && ctx.Err() == nil {
				m.log.Error(err, "Cannot read Hetzner's catalog; retrying")
			}
			m.schedule(&m.catalogAt, interval, maxCatalogPause, &catalogFailures, err)
		}

		m.mu.Lock()
		next := m.listAt
		if listed && m.catalogAt.Before(next) {
			next = m.catalogAt
		}
		if listed && !m.active && ctx.Err() == nil {
			m.active = true
			close(m.loaded)
		}
		m.mu.Unlock()
		select {
		case <-time.After(time.Until(next)):
		case <-m.nudged:
		case <-ctx.Done():
		}
	}
}

// never marks a job that is running. A request to run it again overwrites the
// mark, and schedule keeps the earlier time.
var never = time.Unix(1<<40, 0)

func (m *manager) due(ctx context.Context, at *time.Time) bool {
	defer m.lock()()
	if ctx.Err() != nil || time.Now().Before(*at) {
		return false
	}
	*at = never
	return true
}

// schedule sets a job's next run. After a failure that is soon, and later each time, up to maxPause.
func (m *manager) schedule(at *time.Time, interval, maxPause time.Duration, failures *int, err error) {
	defer m.lock()()
	if err == nil {
		*failures = 0
	} else {
		if !m.active || m.types == nil { // The autoscaler cannot work yet.
			maxPause = tick
		}
		*failures++
		interval = api.Doubling(time.Second, maxPause, *failures)
	}
	if next := time.Now().Add(interval); next.Before(*at) {
		*at = next
	}
}
