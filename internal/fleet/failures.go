package fleet

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
)

const (
	keptFailures = 10
	// together is how close failures must be to be reported as one event.
	together = time.Second
)

// Failure is why a server did not come, or did not go.
type Failure struct {
	// Cause picks the back-off that it calls for.
	Cause   backoff.Cause
	Reason  status.Reason
	Message string
}

// OutOfResources is true for a lack of stock, quota or room.
func (f Failure) OutOfResources() bool {
	return f.soldOut() || f.Reason == status.Quota || f.Reason == status.Full
}

func (f Failure) soldOut() bool {
	return f.Reason == status.OutOfStock || f.Cause == backoff.SoldOut || f.Cause == backoff.NoDistinctHost
}

// unreported is a failure that left the target while other servers were on their way.
type unreported struct {
	instanceID string
	failure    Failure
	at         time.Time
}

func (f *Fleet) recordFailure(topic Topic, s *Server, failure Failure, now time.Time) {
	f.emit(Notice{Topic: topic, Pool: s.Pool, Server: s.Name, Reason: failure.Reason, Detail: failure.Message})
	p, record := s.pool, status.Failure{Time: now, Server: s.Name, Reason: failure.Reason, Message: failure.Message}
	if failure.Reason != status.DeleteRefused {
		p.lastFailure = record
	}
	p.failures = append(p.failures, record)
	p.failures = slices.Delete(p.failures, 0, max(0, len(p.failures)-keptFailures))
}

// startBackoff holds back all that the failure of s says something about.
func (f *Fleet) startBackoff(s *Server, failure Failure, now time.Time) {
	subject, reason := f.subjectOf(s), failure.Reason
	if s.ID != 0 || reason == status.APIError {
		f.backoffs.Start(backoff.LaunchFailed, subject, reason, failure.Message, s.OrderedAt, now)
	}
	if failure.soldOut() {
		reason = status.OutOfStock
	}
	if failure.Cause != backoff.None && (failure.Cause != backoff.Rejected || s.current()) {
		f.backoffs.Start(failure.Cause, subject, reason, failure.Message, s.OrderedAt, now)
	}
}

// reportsFailures says whether the autoscaler may hear of the group's failures.
// Its back-off outlasts ours, so it is spared that while another offering of the pool
// can grow. But not twice in a row, since each scale-up that seems to work pauses
// scale-down everywhere.
func (v *View) reportsFailures(g *Group, now time.Time) bool {
	p := g.pool
	return !p.removed && g.offer != nil &&
		(g.offer.asks > 1 || !slices.ContainsFunc(p.offers, func(o *offer) bool { return o != g.offer && v.canGrow(p, o, now) }))
}

// report decides what the autoscaler hears of a server that has left the target of g.
//
// It stops counting the booting servers of a group that it has backed off, and
// buys them all again elsewhere. So while others are on their way it hears
// nothing, and the group's limit sends the shortfall to another group.
func (f *Fleet) report(s *Server, g *Group, failure Failure, now time.Time) {
	if s.order != nil && s.order.awaited {
		s.order.failures = append(s.order.failures, failure.Message)
		return
	}
	if g == nil || s.standing != announced || !f.reportsFailures(g, now) {
		return
	}
	g.unreported = slices.DeleteFunc(g.unreported, func(u unreported) bool { return now.Sub(u.at) > together })
	g.unreported = append(g.unreported, unreported{s.InstanceID(), failure, now})
	if g.expectsServers(now) {
		return
	}
	f.noteAutoscalerBackoff(g, now)
	for _, u := range g.unreported {
		g.failed[u.instanceID], f.failed[u.instanceID] = u.failure, g
	}
	g.unreported = nil
}

// removeFailedInstance reports whether there was one.
func (f *Fleet) removeFailedInstance(instanceID string) bool {
	g := f.failed[instanceID]
	if g != nil {
		delete(g.failed, instanceID)
		delete(f.failed, instanceID)
	}
	return g != nil
}

// clearFailure takes back all that marks the server as failed.
func (f *Fleet) clearFailure(s *Server) {
	id := s.InstanceID()
	s.launch = notLaunching
	f.removeFailedInstance(id)
	if g := s.group; g != nil {
		g.unreported = slices.DeleteFunc(g.unreported, func(u unreported) bool { return u.instanceID == id })
	}
}
