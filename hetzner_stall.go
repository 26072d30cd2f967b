package hetzner

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const (
	firstStallRest = 10 * time.Minute
	maxStallRest   = time.Hour
	// sameBatch is how close two servers' creation must be to count as one batch,
	// where we did not see them ordered.
	sameBatch = 30 * time.Second
	// quickestJoin is the age below which a missing Node says nothing about the pool.
	quickestJoin = time.Minute
)

// stall is the record of a pool whose servers do not join. The autoscaler would
// buy another batch every 15 minutes; we rest, and then probe with one server.
type stall struct {
	rest
	strikes  int
	struckAt time.Time
}

// strike rests the pool for a server that has not come, unless something shows
// that the fault is that server's own.
func (m *manager) strike(s *server, now time.Time) {
	p, cohort := s.pool, s.cohort
	if s.found {
		cohort = cohort.Add(-sameBatch)
	}
	if s.struck || s.excused || s.outdated() || !p.newestArrived.Before(cohort) {
		return
	}
	s.struck = true
	if p.stall.strikes > 0 && !s.cohort.After(p.stall.struckAt) {
		return // It was bought before the rest began, so it is no probe.
	}
	p.stall.strikes++
	p.stall.struckAt = now
	p.stall.reason = status.NotJoining
	p.stall.message = fmt.Sprintf("server %s had not joined after %s; %s", s.name, brief(now.Sub(s.created)), m.likelyCause(s))
	p.stall.restFrom(now)
}

// strikeUnvetted keeps the first loop after a restart from buying a batch in a
// pool that was resting. The autoscaler shows its Nodes before it scales up.
func (m *manager) strikeUnvetted(p *pool, now time.Time) {
	for s := range p.awaited {
		if s.current() && m.loop > s.blindIn && !s.mayBeReady() && s.overdue(now) {
			m.strike(s, now)
		}
	}
}

func (st *stall) restFrom(now time.Time) {
	st.until = now.Add(api.Doubling(firstStallRest, maxStallRest, st.strikes))
}

// gaveUpOn counts the rest again from when the autoscaler deletes a server that
// never came: its pods waited on it until then, and need time to go elsewhere.
// The autoscaler's patience may be shorter than ours, so this strikes too.
func (m *manager) gaveUpOn(s *server, now time.Time) {
	if s.arrived || s.mayBeReady() || (!s.struck && s.waited(now) < quickestJoin) {
		return
	}
	if m.strike(s, now); s.struck && !s.excused && s.pool.stall.strikes > 0 {
		s.pool.stall.restFrom(now)
	}
}
