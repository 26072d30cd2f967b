// Package deletion decides whether the delete of a server may be sent. A first attempt
// that goes at once rests on what decided the delete. Any other checks every reason
// for it again, against a view that is known to be current.
package deletion

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

const (
	// freshFor is how long a read may be the ground for a delete.
	freshFor = 10 * time.Second
	// loopFreshFor is longer, since the autoscaler shows its Nodes only every 10 seconds.
	loopFreshFor = 25 * time.Second
)

// Effort is the effort to delete one server.
type Effort struct {
	Began time.Time
	// By is the event that decided the delete.
	By server.Event
	// Removal and Because say why the server goes.
	Removal server.Removal
	Because string
	// UnlessStarted marks a launch that timed out before the server had power.
	UnlessStarted bool
	// TriedAt is the end of the latest attempt, or when the first was put off.
	TriedAt time.Time
	// MarkedAt is when the Node of a server that we drained was last found empty and marked for deletion.
	MarkedAt time.Time
	// Dead is set if that Node was not drained but dead, and must still be.
	Dead bool
	// Permanent is the kind of the latest failure, so that only a change is logged.
	Permanent bool
	// Refusal is for the caller who waits.
	Refusal string
}

// Begin returns the effort that an event has begun.
func Begin(event server.Event, now time.Time) *Effort {
	removal, because := server.RemovalBy(event)
	return &Effort{Began: now, By: event, Removal: removal, Because: because}
}

// Step is what a delete needs next.
type Step uint8

// The steps.
const (
	Over Step = iota
	Send
	ReadServer
	ListNodes
	MarkNode
	Wait
	// Cancel means that the server's Node may be in use again.
	Cancel
)

// Evidence is what a delete is checked against.
type Evidence struct {
	Caller *autoscaler.Presence
	Nodes  *nodeview.View
}

// Next is asked before each step of a delete, and again as the request leaves.
func (e *Effort) Next(s *server.Server, seen Evidence, now time.Time) Step {
	if e.By == server.Retired {
		return e.nextAfterOwnDrain(s, seen, now)
	}
	if e.TriedAt.IsZero() {
		if e.mayGoAtOnce(s, seen.Caller, now) {
			return Send
		}
		e.TriedAt = now
	}
	since, drained := e.freshSince(now), s.Phase() != server.Discarding
	switch {
	case !seen.Caller.Calling(now):
		return Wait
	case (drained || s.HasRun()) && seen.Nodes.Problem() == "" && !seen.Nodes.HeardSince(since):
		return ListNodes
	case drained && e.inUseAgain(s, seen):
		return Cancel
	case !drained && s.HasRun() && !ProvenNodeless(s, e, seen.Nodes, now):
		return Wait
	case !s.ReadAt.After(since):
		return ReadServer
	}
	return Send
}

// nextAfterOwnDrain has the Node read before every attempt, which shows whether it is still drained.
func (e *Effort) nextAfterOwnDrain(s *server.Server, seen Evidence, now time.Time) Step {
	since, retry := e.freshSince(now), !e.TriedAt.IsZero()
	switch {
	case seen.Caller.AwaySince(e.Began): // Another replica may have lifted our taint.
		return Cancel
	case !seen.Caller.Calling(now):
		return Wait
	case (retry || e.Dead) && (!s.ReadAt.After(since) || s.ReadAt.Before(e.Began)):
		return ReadServer
	case KeepsDisk(s, "") != "":
		return Cancel
	case e.MarkedAt.Before(since):
		return MarkNode
	}
	return Send
}

// freshSince is the time after which a read counts: recent, and after the latest attempt.
func (e *Effort) freshSince(now time.Time) time.Time {
	if since := now.Add(-freshFor); since.After(e.TriedAt) {
		return since
	}
	return e.TriedAt
}

func (e *Effort) mayGoAtOnce(s *server.Server, caller *autoscaler.Presence, now time.Time) bool {
	if e.By == server.DeleteDrained {
		return caller.Calling(now) && !caller.AwaySince(e.Began)
	}
	if e.By == server.Reappeared || now.Sub(e.Began) > freshFor {
		return false
	}
	return !s.HasRun() || (caller.Calling(now) && (e.By == server.DeleteUnregistered || s.Age(now) < server.QuickestJoin))
}

// inUseAgain judges a node that the autoscaler has drained. Any autoscaler lifts its taints when it starts.
func (e *Effort) inUseAgain(s *server.Server, seen Evidence) bool {
	blind := seen.Nodes.Problem() != ""
	if node, exists := seen.Nodes.Watched(s.ID); exists && !blind {
		return !autoscaler.Draining(node)
	}
	// A server that is back may have registered anew, with no taint. The autoscaler removes it if it has not.
	return seen.Caller.AwaySince(e.Began) || (e.By == server.Reappeared && blind)
}

// MayHandBack reports whether a permanent refusal returns the node to work.
// Only that of a first attempt does, since an earlier one might have worked unseen.
func (e *Effort) MayHandBack(s *server.Server) bool {
	return e.TriedAt.IsZero() && (s.Phase() == server.DeleteAsked || e.By == server.Retired)
}

// ProvenNodeless reports whether a server that has run is known to have no Node now. The effort may be nil.
func ProvenNodeless(s *server.Server, e *Effort, nodes *nodeview.View, now time.Time) bool {
	switch nodes.Since(now.Add(-loopFreshFor), now) {
	case nodeview.Current:
		return true
	case nodeview.Empty: // Believed only of a server that cannot have joined before we looked.
		return s.Origin == server.Ordered || s.Age(now) < 2*server.QuickestJoin || (e != nil && e.By == server.DeleteUnregistered)
	case nodeview.Stale:
	}
	return false
}
