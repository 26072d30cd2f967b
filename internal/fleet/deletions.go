package fleet

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
)

// DeleteTried is false only until the first attempt to delete the server has ended.
func (s *Server) DeleteTried() bool { return !s.Phase().Doomed() || !s.deletion.TriedAt.IsZero() }

// NextDeleteStep is asked before each step of a delete, and again as the request leaves.
func (f *Fleet) NextDeleteStep(s *Server, now time.Time) deletion.Step {
	if !s.Phase().Doomed() {
		return deletion.Over
	}
	step := s.deletion.Next(&s.Server, deletion.Evidence{Caller: &f.caller, Nodes: f.nodes}, now)
	if step == deletion.Cancel {
		f.cancelDelete(s, "its Node may be in use again", now)
	}
	return step
}

// NodeToMark names the Node for the step MarkNode, and says whether it must be dead. The name is empty if it has gone.
func (v *View) NodeToMark(s *Server) (name string, dead bool) {
	node, _ := v.nodes.Find(&s.Server.Server)
	return node.Name, s.deletion.Dead
}

// NodeMarked takes in the end of that step, which also reads the history of a dead node's server.
func (f *Fleet) NodeMarked(s *Server, inUse, rescue bool, now time.Time) {
	s.deletion.MarkedAt, s.BootedRescue = now, rescue
	if inUse {
		f.cancelDelete(s, "its Node is in use again", now)
	}
}

// DeleteSucceeded records that Hetzner has accepted a delete.
func (f *Fleet) DeleteSucceeded(s *Server, now time.Time) {
	if !f.apply(s, server.Vanished, now) {
		return
	}
	f.tellOfRemoval(s, s.deletion, now)
	trigger := backoff.ServerDeleted
	if s.Launch != server.Failed {
		trigger |= backoff.NodeDeleted
	}
	f.backoffs.NoteAll(trigger)
}

// DeleteFailed records a failed attempt. A permanent refusal takes a person to fix.
func (f *Fleet) DeleteFailed(s *Server, cause string, permanent bool, now time.Time) {
	if !s.Phase().Doomed() {
		return
	}
	effort, failure := s.deletion, backoff.Failure{Reason: status.DeleteRefused, Message: fmt.Sprintf("delete server %q: %s", s.Name, cause)}
	if permanent && effort.MayHandBack(&s.Server) {
		f.recordFailure(notice.DeleteRefused, s, failure, now)
		effort.Refusal = failure.Message
		f.apply(s, server.DeleteCancelled, now)
		f.doubt(s.ID) // A read shows whether it has been protected.
		return
	}
	if s.Problem == "" || permanent != effort.Permanent {
		f.recordFailure(notice.DeleteFailed, s, failure, now)
	}
	s.Problem = failure.Message
	effort.Permanent, effort.TriedAt = permanent, now
}

func (f *Fleet) cancelDelete(s *Server, why string, now time.Time) {
	if f.apply(s, server.DeleteCancelled, now) {
		f.notify(notice.DeleteCancelled, s, why)
	}
}
