package fleet

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

func (f *Fleet) recordFailure(topic notice.Topic, s *Server, failure backoff.Failure, now time.Time) {
	f.emit(Notice{Topic: topic, Pool: s.Pool, Server: s.Name, Reason: failure.Reason, Detail: failure.Message})
	s.pool.Health.Record(status.Failure{Time: now, Server: s.Name, Reason: failure.Reason, Message: failure.Message})
}

// backOff records a failed create or launch, and holds back all that it says something about.
func (f *Fleet) backOff(topic notice.Topic, s *Server, failure backoff.Failure, now time.Time) {
	f.recordFailure(topic, s, failure, now)
	f.backoffs.Fail(&s.Server, s.pool.Offers.Current(&s.Server.Server), s.pool.Subject(s.Offering), failure, now)
}

// reportsFailures says whether the autoscaler may hear of the group's failures. Its back-off
// outlasts ours, so it is spared that while another offering of the pool can grow. It is not
// spared twice in a row, since each scale-up that seems to work pauses scale-down everywhere.
func (g *Group) reportsFailures(now time.Time) bool {
	p := g.pool
	return !p.removed && g.offer != nil &&
		(g.asks > 1 || !slices.ContainsFunc(p.Offers, func(o *offering.Offer) bool { return o != g.offer && p.CanGrow(o, now) }))
}

// report decides what the autoscaler hears of a server that has left the target of g. While
// others are on their way it hears nothing, and the group's limit sends the shortfall to another group.
func (f *Fleet) report(s *Server, g *Group, failure backoff.Failure, now time.Time) {
	if s.order != nil && s.order.awaited {
		s.order.outcome.Failures = append(s.order.outcome.Failures, failure.Message)
		return
	}
	if g == nil || s.Visibility != server.Announced || !g.reportsFailures(now) {
		return
	}
	g.unreported.Add(s.InstanceID(), autoscaler.InstanceError{OutOfResources: failure.OutOfResources(), Code: string(failure.Reason), Message: failure.Message}, now)
	if g.expectsServers(now) {
		return
	}
	f.noteAutoscalerBackoff(g, now)
	for _, instance := range g.unreported.Take() {
		f.removeFailedInstance(instance.ID)
		g.failed = append(g.failed, instance)
		f.failed[instance.ID] = g
	}
}

func (f *Fleet) noteAutoscalerBackoff(g *Group, now time.Time) {
	f.backoffs.Start(backoff.Autoscaler, g.pool.Subject(g.offering), "", "", now, now)
}

// removeFailedInstance reports whether there was one.
func (f *Fleet) removeFailedInstance(instanceID string) bool {
	g := f.failed[instanceID]
	if g != nil {
		g.failed = slices.DeleteFunc(g.failed, func(instance autoscaler.Instance) bool { return instance.ID == instanceID })
		delete(f.failed, instanceID)
	}
	return g != nil
}

// clearFailure takes back all that marks the server as failed.
func (f *Fleet) clearFailure(s *Server) {
	s.Launch = server.NotFollowed
	f.removeFailedInstance(s.InstanceID())
	if s.group != nil {
		s.group.unreported.Remove(s.InstanceID())
	}
}
