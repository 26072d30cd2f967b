package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const (
	// viewFreshFor is how old a view of Nodes may be for a pool to be blamed by it.
	viewFreshFor = 30 * time.Second
	// minimumPatience leaves the autoscaler a few loops to enforce a minimum by itself.
	minimumPatience = 2 * time.Minute
)

type poolHealth struct {
	clock health.Clock
	phase status.Phase
	since time.Time
	// hasReadyNode is set once a server built from the present settings has turned Ready.
	hasReadyNode bool

	failures []status.Failure
	// lastFailure is the latest that cost the pool a server.
	lastFailure status.Failure

	// toldOfMinimum keeps that advice to one line in the log.
	toldOfMinimum bool
	belowSince    time.Time
}

// joinState is how far the wait for a server's Node has come.
type joinState uint8

const (
	// unobserved may have had a Ready Node all along.
	unobserved joinState = iota
	awaited
	// timedOut has backed its pool off.
	timedOut
	// superseded was built from settings that have changed since, and says nothing about the new ones.
	superseded
)

func (s *Server) overdue(now time.Time) bool { return s.Waited(now) >= s.pool.spec.ReadyTimeout }

// startAfresh gives changed settings a clean record.
func (p *Pool) startAfresh() {
	p.hasReadyNode, p.poolMismatch = false, poolMismatch{}
	p.revision++
	for s := range p.pending {
		if !s.current() && s.join != unobserved {
			s.join = superseded
		}
	}
}

func (f *Fleet) nodeReady(s *Server, now time.Time) {
	p, awaited := s.pool, s.join != unobserved || s.Origin == server.Ordered
	f.apply(s, server.NodeReady, now)
	p.hasReadyNode, s.problem = p.hasReadyNode || s.current(), ""
	if p.clock.NodeReady(&s.Server, awaited, now) {
		f.backoffs.Note(backoff.NodeReady, f.subject(p, s.Offering))
	}
	if awaited {
		f.emit(Notice{Topic: Joined, Pool: s.Pool, Server: s.Name, Took: now.Sub(s.OrderedAt)})
	}
}

// knownUnready reports whether a current view shows that a pending server has no Ready Node.
func (v *View) knownUnready(s *Server, now time.Time) bool {
	since := now.Add(-viewFreshFor)
	if s.Phase() == server.Registered {
		_, watched := v.nodes.Watched(s.ID)
		return watched && v.nodes.HeardSince(since)
	}
	return (s.Origin == server.Ordered && !s.HasRun()) || v.nodes.Since(since, now) != nodeview.Stale
}

// reconcile moves a pool on in time.
func (f *Fleet) reconcile(p *Pool, now time.Time) {
	for s := range p.pending {
		f.matchNode(s, now)
		f.resume(s, now)
		if s.Origin == server.Presumed && s.Phase() != server.Starting && s.Age(now) > f.joinWindow(p) {
			f.apply(s, server.Released, now)
		}
	}
	var oldest time.Time
	certain := true
	for s := range p.pending {
		if !f.knownUnready(s, now) {
			certain = false
			continue
		}
		if s.join = max(s.join, awaited); oldest.IsZero() || s.OrderedAt.Before(oldest) {
			oldest = s.OrderedAt
		}
		if s.overdue(now) {
			f.recordJoinTimeout(s, now)
		}
	}
	if p.clock.Advance(oldest, now); p.removed {
		p.clock.WaitingSince = time.Time{}
	}
	if phase := p.clock.Phase(p.spec.ReadyTimeout, now); phase != p.phase && (certain || phase != status.Unhealthy) {
		f.setPhase(p, phase, now)
	}
	f.passTurn(p, now)
	f.noteCap(p, now)
	f.adviseOnMinimum(p, now)
	for _, o := range p.offers {
		f.logLimit(p, o, now)
	}
}

// recordJoinTimeout backs the pool off for a server that has not come. The
// autoscaler would buy another batch every 15 minutes.
func (f *Fleet) recordJoinTimeout(s *Server, now time.Time) {
	if s.join > awaited || s.outdated() || s.pool.removed || s.pool.clock.Straggler(&s.Server) {
		return
	}
	s.join = timedOut
	subject := f.subject(s.pool, s.Offering)
	// A server from before the back-off began is no probe, and adds nothing.
	if e := f.backoffs.Get(backoff.NotJoining, subject); e.Failures == 0 || s.OrderedAt.After(e.Since) {
		message := fmt.Sprintf("server %s had not joined after %s; %s", s.Name, health.Brief(s.Age(now)), f.likelyCause(s))
		f.backoffs.Start(backoff.NotJoining, subject, status.NotJoining, message, s.OrderedAt, now)
	}
}

// gaveUpOn counts the back-off again from when the autoscaler deletes a server that
// never came. Its patience may be shorter than ours, so this is a timeout too.
func (f *Fleet) gaveUpOn(s *Server, now time.Time) {
	if !s.Phase().Pending() || (s.HadNode() && !f.knownUnready(s, now)) || (s.join != timedOut && s.Waited(now) < server.QuickestJoin) {
		return
	}
	if f.recordJoinTimeout(s, now); s.join == timedOut {
		f.backoffs.Extend(backoff.NotJoining, f.subject(s.pool, s.Offering), now)
	}
}

func (f *Fleet) setPhase(p *Pool, phase status.Phase, now time.Time) {
	notice := Notice{Topic: PoolChanged, Pool: p.spec.Name, Detail: string(phase)}
	if phase == status.Unhealthy {
		notice.Topic, notice.Detail = PoolUnhealthy, f.diagnose(p, now)
	} else if p.phase == status.Unhealthy {
		notice.Topic = PoolRecovered
	}
	p.phase, p.since = phase, now
	f.emit(notice)
}

// diagnose says why an unhealthy pool has no new node.
func (v *View) diagnose(p *Pool, now time.Time) string {
	waiting := slices.SortedFunc(maps.Keys(p.pending), func(a, b *Server) int {
		return cmp.Or(cmp.Compare(b.Age(now), a.Age(now)), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name))
	})
	facts := make([]*server.Server, len(waiting))
	for i, s := range waiting {
		facts[i] = &s.Server
	}
	reason := p.clock.Waiting(facts, now) + "; "

	notJoining := v.backoffs.Get(backoff.NotJoining, backoff.Subject{Pool: p.spec.Name})
	switch {
	case len(waiting) > 0 && waiting[0].overdue(now):
		return reason + v.likelyCause(waiting[0])
	case !p.lastFailure.Time.Before(notJoining.Since) && !p.lastFailure.Time.Before(p.clock.WaitingSince):
		return fmt.Sprintf("%slast failure (%s): %s", reason, p.lastFailure.Reason, p.lastFailure.Message)
	case notJoining.Failures > 0:
		return reason + notJoining.Message
	case len(waiting) > 0:
		return reason + v.likelyCause(waiting[0])
	}
	if limit := v.ownLimit(p, p.groups[0].offer, now); limit.Reason != "" {
		return fmt.Sprintf("%s%s: %s", reason, limit.Reason, limit.Message)
	}
	return reason + "the servers that it was asked for were cancelled or deleted before they joined"
}

func (v *View) likelyCause(s *Server) string {
	signs := health.Signs{Delay: s.problem, Network: v.cfg.Network}
	if node, exists := v.nodes.Find(&s.Server.Server); exists {
		signs.Namesake = &node
	}
	if !s.outdated() {
		signs.UserDataErrors, signs.UserDataWarnings = s.pool.problems.userDataErrors, s.pool.problems.userDataWarnings
	}
	return health.LikelyCause(&s.Server, signs)
}

func (f *Fleet) adviseOnMinimum(p *Pool, now time.Time) {
	switch {
	case p.belowMinimumNote() == "":
		p.belowSince, p.toldOfMinimum = time.Time{}, false
	case p.belowSince.IsZero() || f.fillsShortfall(p, now) == nil || p.phase != status.Ready:
		p.belowSince = now // The flag would not help: nothing can be bought, or the pool is being asked.
	case !p.toldOfMinimum && now.Sub(p.belowSince) >= minimumPatience:
		p.toldOfMinimum = true
		f.emit(Notice{Topic: Advice, Pool: p.spec.Name, Detail: p.belowMinimumNote()})
	}
}

func (p *Pool) belowMinimumNote() string {
	if p.removed || !p.listed || p.size() >= min(p.spec.MinSize, p.spec.MaxSize) {
		return ""
	}
	return fmt.Sprintf("the pool has %d of its minimum of %d servers; the autoscaler grows a pool to its minimum only with --enforce-node-group-min-size",
		p.size(), p.spec.MinSize)
}
