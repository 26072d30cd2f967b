package hetzner

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const (
	keptFailures = 10
	// together is how close failures must be to be reported as one event.
	together = time.Second
)

// failure is why a server did not come.
type failure struct {
	reason status.Reason
	err    error
	// cores is the CPU class of a quota, if it has one.
	cores hcloud.CPUType
}

// droppedFailure left the target because other servers were still on their way.
type droppedFailure struct {
	instanceID string
	err        InstanceError
	at         time.Time
}

// unusableError means that something which the pool names cannot be used.
type unusableError struct{ error }

// redact keeps user data out of an error, should the API quote it.
func (s *server) redact(err error) error {
	if s.batch != nil {
		return api.Redact(err, s.batch.spec.UserData)
	}
	return api.Redact(err, s.pool.spec.UserData)
}

func (s *server) explain(cause error) failure {
	f := failure{reason: status.StartFailed, err: s.redact(cause)}
	switch api.Classify(cause) {
	case api.OutOfStock:
		f.reason = status.OutOfStock
	case api.Quota:
		quota := api.QuotaOf(cause)
		f.reason, f.cores = status.Quota, quota.Cores
		if quota.Name != "" {
			f.err = fmt.Errorf("quota %s: %w", quota.Name, f.err)
		}
	case api.Full:
		f.reason = status.Full
	case api.BadToken:
		f.reason, f.err = status.Token, fmt.Errorf("the API token is wrong, revoked or read-only: %w", f.err)
	case api.Rejected:
		if s.id == 0 {
			f.reason = status.Config
		}
	case api.Uncertain, api.Busy:
		if s.id == 0 {
			f.reason = status.APIError
		}
	}
	if _, unusable := errors.AsType[unusableError](cause); unusable {
		f.reason = status.Config
	} else if errors.Is(cause, launch.ErrTimeout) {
		f.reason = status.Timeout
	}
	verb := "launch"
	if s.id == 0 {
		verb = "create"
	}
	f.err = fmt.Errorf("%s server %q (%s in %s): %w", verb, s.name, s.offering.ServerType, s.offering.Location, f.err)
	return f
}

// refuse ends an order that got no server. With doubt, one may exist all the same.
func (m *manager) refuse(s *server, cause error, doubt bool) {
	now, b := time.Now(), s.batch
	var f failure
	gate, unsent := errors.AsType[gateError](cause)
	if unsent {
		f = failure{reason: gate.Reason, err: gate}
	} else {
		f = s.explain(cause)
		// Creates that were under way together get the same answer, which is said once.
		unsent = b.refusal != nil && b.refusal.Reason == f.reason
	}
	if !unsent {
		b.refusal = &gateError{Reason: f.reason, Message: f.err.Error()}
		m.closeGate(s, f, now)
		m.noteFailure(s, f, "Create refused")
	}
	m.metrics.failed(s, outcomeRefused, f.reason)

	s.failed = true
	if doubt {
		m.servers.advance(s, doubtful)
	} else {
		m.servers.advance(s, gone)
	}
	if unsent && b.callerWaits {
		b.unsent = append(b.unsent, f.err)
		return
	}
	m.report(s, f, now)
}

// fail ends a launch that has provably failed, by deleting the server.
func (m *manager) fail(s *server, cause error) {
	now, f := time.Now(), s.explain(cause)
	vanished := errors.Is(cause, launch.ErrGone)
	if !vanished && (s.joined || m.hasNode(s)) {
		m.noteFailure(s, f, "Part of a launch failed, but the server has a Node and is kept")
		m.servers.advance(s, settled)
		return
	}
	if _, refused := errors.AsType[hcloud.Error](cause); refused && api.Classify(cause) == api.Rejected {
		m.catalog.Forget() // The network may have been made anew under another id.
	}
	m.closeGate(s, f, now)
	m.noteFailure(s, f, "Launch failed")
	m.metrics.failed(s, outcomeFailed, f.reason)
	s.failed = true
	if vanished {
		m.servers.advance(s, gone)
	} else {
		m.beginDeletion(s, &deletion{})
	}
	m.report(s, f, now)
}

func (m *manager) noteFailure(s *server, f failure, message string) {
	p := s.pool
	m.log.Error(f.err, message, "pool", p.name, "server", s.name, "reason", f.reason)
	noted := status.Failure{Time: time.Now(), Server: s.name, Reason: f.reason, Message: f.err.Error()}
	if f.reason != status.DeleteRefused {
		p.lastFailure = noted
	}
	p.failures = append(p.failures, noted)
	p.failures = slices.Delete(p.failures, 0, max(0, len(p.failures)-keptFailures))
}

// report decides what the autoscaler hears of a server that has left the target.
//
// It stops counting the booting servers of a group that it has backed off, and
// buys them all again elsewhere. So while others are on their way the failure
// is only dropped, and the closed gate sends the shortfall to another group.
func (m *manager) report(s *server, f failure, now time.Time) {
	g := s.group
	if b := s.batch; b != nil && b.callerWaits {
		b.errs = append(b.errs, f.err)
		return
	}
	if !g.mayReport() {
		return
	}
	g.dropped = slices.DeleteFunc(g.dropped, func(d droppedFailure) bool { return now.Sub(d.at) > together })
	g.dropped = append(g.dropped, droppedFailure{instanceID: s.instanceID(), at: now, err: InstanceError{
		OutOfResources: f.reason == status.OutOfStock || f.reason == status.Quota || f.reason == status.Full,
		Code:           string(f.reason),
		Message:        f.err.Error(),
	}})
	if g.expectsServers(now) {
		return
	}
	g.shun(now)
	for _, d := range g.dropped {
		g.failures[d.instanceID], m.reported[d.instanceID] = d.err, g
	}
	g.dropped = nil
}

// dismiss removes a failed instance, and reports whether there was one.
func (m *manager) dismiss(instanceID string) bool {
	g := m.reported[instanceID]
	if g != nil {
		delete(g.failures, instanceID)
		delete(m.reported, instanceID)
	}
	return g != nil
}

// retract takes back all that marks the server as failed.
func (m *manager) retract(s *server) {
	id := s.instanceID()
	s.failed = false
	m.dismiss(id)
	if g := s.group; g != nil {
		g.dropped = slices.DeleteFunc(g.dropped, func(d droppedFailure) bool { return d.instanceID == id })
	}
}
