package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

const (
	// viewFreshFor is how old a view of Nodes may be for a pool to be blamed by it.
	viewFreshFor = 30 * time.Second
	// failOverTakes leaves the autoscaler a few loops to ask for the next offering.
	failOverTakes = time.Minute
)

// joinState is how far the wait for a server's Node has come.
type joinState uint8

const (
	// unobserved may have had a Ready Node all along.
	unobserved joinState = iota
	awaited
	// timedOut has backed its offering off.
	timedOut
	// superseded was built from settings that have changed since, and says nothing about the new ones.
	superseded
)

func (s *Server) overdue(now time.Time) bool { return s.Waited(now) >= s.pool.spec.ReadyTimeout }

// startAfresh has the pool's Nodes compared with its changed settings.
func (p *Pool) startAfresh() {
	p.hasReadyNode, p.poolMismatch = false, poolMismatch{}
	p.revision++
}

// forgetFailures gives an offering a clean record, after any change in what its new servers get.
func (f *Fleet) forgetFailures(p *Pool, o *offer) {
	f.backoffs.Note(backoff.SettingsChanged, f.subject(p, o.Offering))
	p.notJoining, o.last, o.unused = backoff.Entry{}, purchase{}, nil
	for s := range p.pending {
		if p.offerOf(s.Offering) == o && (s.join != unobserved || s.Origin == server.Ordered) {
			s.join = superseded
		}
	}
}

func (f *Fleet) nodeReady(s *Server, now time.Time) {
	p, awaited := s.pool, s.join != unobserved || s.Origin == server.Ordered
	f.apply(s, server.NodeReady, now)
	p.hasReadyNode, s.problem = p.hasReadyNode || s.current(), ""
	p.joins.Add(&s.Server)
	if o := p.offerOf(s.Offering); o != nil {
		o.joins.Add(&s.Server)
		p.reopenAfterJoin(o)
	}
	if p.clock.NodeReady(&s.Server, awaited, now) {
		p.notJoining = backoff.Entry{}
		f.backoffs.Note(backoff.NodeReady, f.subjectOf(s))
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

func (s *Server) notJoiningCause() backoff.Cause {
	if s.Replaces != 0 {
		return backoff.SpareNotJoining
	}
	return backoff.NotJoining
}

// recordJoinTimeout backs the offering off for a server that has not come. The
// autoscaler would buy another batch every 15 minutes.
func (f *Fleet) recordJoinTimeout(s *Server, now time.Time) {
	p := s.pool
	o := p.offerOf(s.Offering)
	if s.join > awaited || o == nil || s.outdated() || p.removed || f.mayBeANeighbours(s) || o.joins.Straggler(&s.Server) {
		return
	}
	s.join = timedOut
	f.taintTimedOut(s, now)
	cause, subject := s.notJoiningCause(), f.subjectOf(s)
	// A server from before the back-off began is no probe, and adds nothing.
	if e := f.backoffs.Get(cause, subject); e.Failures > 0 && !s.OrderedAt.After(e.Since) {
		return
	}
	message := fmt.Sprintf("server %s had not joined after %s; %s", s.Name, health.Brief(s.Age(now)), f.likelyCause(s, now))
	f.backoffs.Start(cause, subject, status.NotJoining, message, s.OrderedAt, now)
	if cause == backoff.NotJoining && !p.joins.Straggler(&s.Server) {
		p.notJoining = f.backoffs.Get(cause, subject)
	}
}

// gaveUpOn counts the back-off again from when the autoscaler deletes a server that
// never came. Its patience may be shorter than ours, so this is a timeout too.
func (f *Fleet) gaveUpOn(s *Server, now time.Time) {
	if !s.Phase().Pending() || (s.HadNode() && !f.knownUnready(s, now)) || (s.join != timedOut && s.Waited(now) < server.QuickestJoin) {
		return
	}
	if f.recordJoinTimeout(s, now); s.join == timedOut {
		f.backoffs.Extend(s.notJoiningCause(), f.subjectOf(s), now)
	}
}

func (v *View) joinFailures(p *Pool, o *offer) backoff.Entry {
	return v.backoffs.Get(backoff.NotJoining, backoff.Subject{Pool: p.spec.Name, Offering: o.Offering})
}

// testingJoins is a limiter. An offering whose servers did not join is tested with one
// server. The fault may be in the user data, so until a node joins the others are too.
func (v *View) testingJoins(p *Pool, o *offer, now time.Time) (offering.Limit, bool) {
	own, wholePool := v.joinFailures(p, o), p.notJoining.Failures > 0
	if own.Failures == 0 && !wholePool {
		return offering.Limit{}, false
	}
	if latest := v.backoffs.Get(backoff.NotJoining, p.notJoining.Subject); wholePool && own.Failures > 0 && latest.Until.After(now) &&
		!slices.ContainsFunc(p.offers, func(other *offer) bool { return other.check.Problem == "" && v.joinFailures(p, other).Failures == 0 }) {
		return offering.Limit{Reason: status.NotJoining, Message: latest.Message, Until: latest.Until}, true
	}
	underWay := p.anyPending(func(s *Server) bool {
		other := p.offerOf(s.Offering)
		if other == nil || s.overdue(now) || s.Replaces != 0 {
			return false
		}
		// The test of an offering that has failed before holds up none that has not.
		return other == o || (wholePool && (own.Failures > 0 || v.joinFailures(p, other).Failures == 0))
	})
	return offering.Probe(status.NotJoining, "one server as a probe: "+cmp.Or(own.Message, p.notJoining.Message), underWay), true
}

// anotherOfferingMayWork reports whether an offering with no failures has a server on
// its way, or is about to be asked for one.
func (v *View) anotherOfferingMayWork(p *Pool, now time.Time) bool {
	return len(p.offers) > 1 && slices.ContainsFunc(p.offers, func(o *offer) bool {
		if v.joinFailures(p, o).Failures > 0 || v.backoffs.Get(backoff.LaunchFailed, v.subject(p, o.Offering)).Failures > 0 {
			return false
		}
		coming := p.anyPending(func(s *Server) bool {
			return s.group == o.group && s.Replaces == 0 && !s.overdue(now) && s.Age(now) < p.spec.ReadyTimeout+failOverTakes
		})
		return coming || (now.Sub(p.notJoining.Since) < failOverTakes && v.canGrow(p, o, now))
	})
}
