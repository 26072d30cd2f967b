package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
)

const (
	keptFailures = 10
	// minimumPatience leaves the autoscaler a few loops to enforce a minimum by itself.
	minimumPatience = 2 * time.Minute
)

// Pool is the record by which one pool's health is judged.
type Pool struct {
	Clock
	Phase status.Phase
	Since time.Time
	// HasReadyNode is set once a server built from the present settings has turned Ready.
	HasReadyNode bool
	Joins        Joins
	// NotJoining is the latest timeout of a server, unless a node of the pool has joined since it was ordered.
	NotJoining backoff.Entry

	// Failures holds the latest ones, and LastFailure the latest that cost the pool a server.
	Failures    []status.Failure
	LastFailure status.Failure

	belowSince time.Time
	// Unenforced is set once the autoscaler has let a pool that could grow stay below its minimum.
	Unenforced bool
}

// Wait is what a pool waits for at one moment.
type Wait struct {
	ReadyTimeout time.Duration
	// Unready holds the servers for pods that are known to have no Ready Node.
	Unready []*server.Server
	// Uncertain is set if that is not known of some other server.
	Uncertain bool
	// Satisfied is set if no pod is known to wait, and the pool has its minimum.
	Satisfied bool
	// Hopeful is set if an offering with no failures is still to be tried.
	Hopeful bool
}

// Judge sets the phase by how long the pool has waited for a node, and reports whether it has changed.
func (p *Pool) Judge(w Wait, now time.Time) bool {
	var oldest time.Time
	expectsNodes := false
	for _, s := range w.Unready {
		if p.Joins.Straggler(s) {
			expectsNodes = expectsNodes || !s.Overdue(w.ReadyTimeout, now)
		} else if oldest.IsZero() || s.OrderedAt.Before(oldest) {
			oldest = s.OrderedAt
		}
	}
	p.Advance(oldest, now)
	if w.Satisfied && !w.Uncertain && oldest.IsZero() {
		p.WaitingSince = time.Time{}
	}
	phase := p.Clock.Phase(w.ReadyTimeout, now)
	if (phase == status.Ready && expectsNodes) || (phase == status.Unhealthy && p.Phase != phase && w.Hopeful) {
		phase = status.Scaling
	}
	if phase == p.Phase || (phase == status.Unhealthy && w.Uncertain) {
		return false
	}
	p.Phase, p.Since = phase, now
	return true
}

// Record keeps a failure for the status.
func (p *Pool) Record(failure status.Failure) {
	if failure.Reason != status.DeleteRefused {
		p.LastFailure = failure
	}
	p.Failures = append(p.Failures, failure)
	p.Failures = slices.Delete(p.Failures, 0, max(0, len(p.Failures)-keptFailures))
}

// Diagnose says why an unhealthy pool has no new node. gate is that of its first offering.
func (p *Pool) Diagnose(pending []*server.Server, signs func(*server.Server) Signs, gate status.Gate, readyTimeout time.Duration, now time.Time) string {
	slices.SortFunc(pending, func(a, b *server.Server) int {
		return cmp.Or(cmp.Compare(b.Age(now), a.Age(now)), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name))
	})
	reason := p.Waiting(pending, now) + "; "
	switch {
	case len(pending) > 0 && pending[0].Overdue(readyTimeout, now):
		return reason + LikelyCause(pending[0], signs(pending[0]))
	case !p.LastFailure.Time.Before(p.NotJoining.Since) && !p.LastFailure.Time.Before(p.WaitingSince):
		return fmt.Sprintf("%slast failure (%s): %s", reason, p.LastFailure.Reason, p.LastFailure.Message)
	case p.NotJoining.Failures > 0:
		return reason + p.NotJoining.Message
	case len(pending) > 0:
		return reason + LikelyCause(pending[0], signs(pending[0]))
	case gate.Reason != "":
		return fmt.Sprintf("%s%s: %s", reason, gate.Reason, gate.Message)
	}
	return reason + "the servers that it was asked for were cancelled or deleted before they joined"
}

// WatchMinimum is told whether the pool is below its minimum and could grow, and reports when that has lasted too long.
func (p *Pool) WatchMinimum(couldGrow bool, now time.Time) bool {
	switch {
	case !couldGrow || p.Phase != status.Ready:
		p.belowSince, p.Unenforced = time.Time{}, false
	case p.belowSince.IsZero():
		p.belowSince = now
	case !p.Unenforced && now.Sub(p.belowSince) >= minimumPatience:
		p.Unenforced = true
		return true
	}
	return false
}

// MinimumNote words a pool that is below its minimum.
func (p *Pool) MinimumNote(size, minimum int) string {
	note := fmt.Sprintf("the pool has %d of its minimum of %d servers", size, minimum)
	if p.Unenforced {
		note += ", and the autoscaler has not asked for the rest; it does so only with --enforce-node-group-min-size, and within limits such as --max-nodes-total"
	}
	return note
}
