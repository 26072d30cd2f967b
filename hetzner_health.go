package hetzner

import (
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

// demandMemory is how long a pool stays in need after it last waited or was asked.
const demandMemory = time.Hour

// health is a pool's clock. It starts when the pool begins to wait for a node,
// and only a node that arrives restarts it, so a loop of failures is caught too.
type health struct {
	phase status.Phase
	since time.Time
	// waitingSince is zero while the pool wants nothing.
	waitingSince time.Time
	lastDemand   time.Time
	lastArrival  time.Time
	// newestArrived is the latest cohort of which a server has arrived.
	newestArrived time.Time
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (h *health) asked(now time.Time) {
	h.lastDemand = now
	if h.waitingSince.IsZero() {
		h.waitingSince = now
	}
}

func (p *pool) awaits(matches func(*server) bool) bool {
	for s := range p.awaited {
		if matches(s) {
			return true
		}
	}
	return false
}

// waited is how long the server has had to join. A launch that is slow, or that
// we hold back, says nothing about the user data and has its own timeout.
func (s *server) waited(now time.Time) time.Duration {
	if s.stage == requested || (s.stage == launching && s.status != hcloud.ServerStatusRunning) {
		return 0
	}
	return now.Sub(later(s.created, s.startedAt))
}

func (s *server) overdue(now time.Time) bool { return s.waited(now) >= s.pool.spec.ReadyTimeout }

func (s *server) onItsWay(now time.Time) bool { return !s.overdue(now) }

// expectsServers reports whether the autoscaler is counting on a server of this group.
func (g *NodeGroup) expectsServers(now time.Time) bool {
	return g.pool.awaits(func(s *server) bool { return s.group == g && s.onItsWay(now) })
}

// arrive records that a server has become a working node.
func (m *manager) arrive(s *server, now time.Time) {
	p := s.pool
	s.arrived = true
	m.servers.advance(s, s.stage)
	p.proven = p.proven || s.current()
	p.newestArrived = later(p.newestArrived, s.cohort)

	// A node that was there before we were is no news, and must not restart the clock.
	if s.found && !s.seenAbsent {
		p.lastArrival = later(p.lastArrival, s.created)
		if !s.created.After(p.waitingSince) {
			return
		}
	} else {
		p.lastArrival = now
		m.metrics.joined(s)
		m.log.Info("Node joined", "pool", p.name, "server", s.name, "after", brief(now.Sub(s.cohort)))
	}
	p.waitingSince, p.stall = time.Time{}, stall{}
}

func (m *manager) assessAll(now time.Time) {
	if !m.active {
		return
	}
	m.prune()
	for _, p := range m.pools {
		m.assess(p, now)
	}
}

// assess moves a pool on in time.
func (m *manager) assess(p *pool, now time.Time) {
	for s := range p.awaited {
		if s.joined && m.isReady(s, now) {
			m.arrive(s, now)
		}
	}
	var oldest time.Time
	for s := range p.awaited {
		m.recoverLaunch(s, now)
		if !m.vetted(s, now) || s.mayBeReady() {
			continue
		}
		s.seenAbsent = true
		if oldest.IsZero() || s.cohort.Before(oldest) {
			oldest = s.cohort
		}
		if s.overdue(now) {
			m.strike(s, now)
		}
	}

	switch {
	case p.removed:
		p.waitingSince = time.Time{}
	case !oldest.IsZero():
		p.lastDemand = now
		// After a restart, the servers show that the wait began before we were asked.
		if began := later(oldest, p.lastArrival); p.waitingSince.IsZero() || began.Before(p.waitingSince) {
			p.waitingSince = began
		}
	case now.Sub(p.lastDemand) >= demandMemory:
		p.waitingSince = time.Time{}
	}
	m.setPhase(p, now)
	m.adviseOnMinimum(p, now)
	for _, g := range p.groups {
		m.logGate(g, now)
	}
}

func (m *manager) setPhase(p *pool, now time.Time) {
	phase := status.Scaling
	if p.waitingSince.IsZero() {
		phase = status.Ready
	} else if now.Sub(p.waitingSince) >= p.spec.ReadyTimeout {
		phase = status.Unhealthy
	}
	unseen := func(s *server) bool { return !m.vetted(s, now) }
	if phase == p.phase || (phase == status.Unhealthy && p.awaits(unseen)) {
		return
	}
	previous := p.phase
	p.phase, p.since = phase, now
	if phase == status.Unhealthy {
		reason := m.diagnose(p, now)
		m.log.Error(nil, "Pool is unhealthy", "pool", p.name, "cause", reason)
		m.emit(kube.Event{Warning: true, Reason: "HetznerPoolUnhealthy", Message: "Pool " + p.name + " is unhealthy: " + reason})
		return
	}
	m.log.Info("Pool changed phase", "pool", p.name, "from", previous, "to", phase)
	if previous == status.Unhealthy {
		m.emit(kube.Event{Reason: "HetznerPoolRecovered", Message: "Pool " + p.name + " is " + string(phase) + " again"})
	}
}
