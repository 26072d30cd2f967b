package fleet

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
)

const (
	// freshFor is how long a read may be the ground for a delete.
	freshFor = 10 * time.Second
	// loopFreshFor is longer, since the autoscaler shows its Nodes only every 10 seconds.
	loopFreshFor = 25 * time.Second
)

// deletion is the effort to delete one server.
type deletion struct {
	began time.Time
	by    server.Event
	// unlessStarted marks a launch that timed out before the server had power.
	unlessStarted bool
	// triedAt is the end of the latest attempt, or when the first was put off.
	triedAt time.Time
	// permanent is the kind of the latest failure, so that only a change is logged.
	permanent bool
	// refusal is for the caller who waits.
	refusal string
}

// DeleteStep is what a delete needs next.
type DeleteStep uint8

// The steps.
const (
	DeleteOver DeleteStep = iota
	SendDelete
	ReadServer
	ListNodes
	Wait
)

// DeleteTried is false only until the first attempt to delete the server has ended.
func (s *Server) DeleteTried() bool { return !s.Phase().Doomed() || !s.deletion.triedAt.IsZero() }

// NextDeleteStep is asked before each step of a delete, and again as the request
// leaves. A first attempt that goes at once rests on what decided the delete.
// Any other checks every reason for it again.
func (f *Fleet) NextDeleteStep(s *Server, now time.Time) DeleteStep {
	if !s.Phase().Doomed() {
		return DeleteOver
	}
	d := s.deletion
	if d.triedAt.IsZero() {
		if f.mayDeleteAtOnce(s, now) {
			return SendDelete
		}
		d.triedAt = now
	}
	since := now.Add(-freshFor)
	if d.triedAt.After(since) {
		since = d.triedAt
	}

	drained := s.Phase() != server.Discarding
	switch {
	case !f.caller.Calling(now):
		return Wait
	case (drained || s.HasRun()) && f.nodes.Problem() == "" && !f.nodes.HeardSince(since):
		return ListNodes
	case drained && f.inUseAgain(s):
		f.cancelDelete(s, "its Node may be in use again", now)
		return DeleteOver
	case !drained && s.HasRun() && !f.provenNodeless(s, now):
		return Wait
	case !s.ReadAt.After(since):
		return ReadServer
	}
	return SendDelete
}

func (v *View) mayDeleteAtOnce(s *Server, now time.Time) bool {
	d := s.deletion
	if d.by == server.DeleteDrained {
		return v.caller.Calling(now) && !v.caller.AwaySince(d.began)
	}
	if d.by == server.Reappeared || now.Sub(d.began) > freshFor {
		return false
	}
	return !s.HasRun() || (v.caller.Calling(now) && (d.by == server.DeleteUnregistered || s.Age(now) < server.QuickestJoin))
}

// inUseAgain judges a drained node. Any autoscaler lifts its taints when it starts.
func (v *View) inUseAgain(s *Server) bool {
	if node, exists := v.nodes.Watched(s.ID); exists && v.nodes.Problem() == "" {
		return !autoscaler.Draining(node)
	}
	// One that is back may have registered anew, with no taint. The autoscaler removes it if it has not.
	return v.caller.AwaySince(s.deletion.began) || (s.deletion.by == server.Reappeared && v.nodes.Problem() != "")
}

// provenNodeless reports whether a server that has run is known to have no Node now.
func (v *View) provenNodeless(s *Server, now time.Time) bool {
	switch v.nodes.Since(now.Add(-loopFreshFor), now) {
	case nodeview.Current:
		return true
	case nodeview.Empty: // Believed only of a server that cannot have joined before we looked.
		return s.Origin == server.Ordered || s.Age(now) < 2*server.QuickestJoin || (s.Phase().Doomed() && s.deletion.by == server.DeleteUnregistered)
	case nodeview.Stale:
	}
	return false
}

// DeleteSucceeded records that Hetzner has accepted a delete.
func (f *Fleet) DeleteSucceeded(s *Server, now time.Time) {
	if !f.apply(s, server.Vanished, now) {
		return
	}
	f.notify(Deleted, s, "")
	trigger := backoff.ServerDeleted
	if s.launch != launchFailed {
		trigger |= backoff.NodeDeleted
	}
	f.backoffs.NoteAll(trigger)
}

// DeleteFailed records a failed attempt. A permanent refusal takes a person to mend.
func (f *Fleet) DeleteFailed(s *Server, cause string, permanent bool, now time.Time) {
	if !s.Phase().Doomed() {
		return
	}
	d, failure := s.deletion, Failure{Reason: status.DeleteRefused, Message: fmt.Sprintf("delete server %q: %s", s.Name, cause)}
	first := d.triedAt.IsZero()
	// Only a first attempt can hand the node back: an earlier one might have worked unseen.
	if permanent && first && s.Phase() == server.DeleteAsked {
		f.recordFailure(DeleteRefused, s, failure, now)
		d.refusal = failure.Message
		f.apply(s, server.DeleteCancelled, now)
		return
	}
	if s.problem == "" || permanent != d.permanent {
		f.recordFailure(DeleteFailed, s, failure, now)
	}
	s.problem, d.permanent, d.triedAt = failure.Message, permanent, now
}

func (f *Fleet) cancelDelete(s *Server, why string, now time.Time) {
	if f.apply(s, server.DeleteCancelled, now) {
		f.notify(DeleteCancelled, s, why)
	}
}
