package fleet

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
)

// Verdict is how a launch has ended.
type Verdict uint8

// The verdicts.
const (
	Succeeded Verdict = iota
	Failed
	// Vanished means that someone else deleted the server.
	Vanished
	// Unproven means that the history shows neither a failure nor work to resume.
	Unproven
)

// LaunchResult is what a worker has learnt of a launch.
type LaunchResult struct {
	Verdict Verdict
	Failure backoff.Failure
	// Read is the latest read of the server, if one was needed.
	Read *model.Server
	// Started is true if the server has had power.
	Started bool
}

// LaunchEnded acts on the end of a launch.
func (f *Fleet) LaunchEnded(s *Server, result LaunchResult, now time.Time) {
	wasRunning := s.Status == model.Running
	s.Launch = server.NotFollowed
	if result.Read != nil && f.upsert(*result.Read, now) != s {
		return // It is no longer ours.
	}
	if result.Started && s.StartedAt.IsZero() {
		s.StartedAt = now
	}
	switch {
	case result.Verdict == Unproven:
		f.apply(s, server.LaunchEnded, now)
	case result.Verdict == Vanished && s.HadNode():
		f.apply(s, server.Vanished, now)
	case result.Verdict != Succeeded:
		f.launchFailed(s, result.Failure, result.Verdict == Vanished, now)
	default:
		if !wasRunning && s.Age(now) > server.QuickestJoin {
			s.SlowUntil = now
		}
		s.Status = model.Running
		f.apply(s, server.LaunchEnded, now)
		f.backoffs.Note(backoff.ServerStarted, s.pool.Subject(s.Offering))
		for _, g := range s.pool.groups {
			g.asks = 0
		}
		news := Notice{Topic: notice.Started, Pool: s.Pool, Server: s.Name}
		if s.Origin == server.Ordered {
			news.Took = now.Sub(s.OrderedAt)
		}
		f.emit(news)
	}
	s.order = nil
}

func (f *Fleet) launchFailed(s *Server, failure backoff.Failure, vanished bool, now time.Time) {
	g := s.group
	if vanished {
		f.apply(s, server.Vanished, now)
	} else {
		f.apply(s, server.LaunchFailed, now)
		if s.Phase() != server.Discarding {
			f.recordFailure(notice.KeptDespiteFault, s, failure, now)
			return
		}
		s.deletion.UnlessStarted = failure.Reason == status.Timeout && !s.HasRun()
	}
	s.Launch = server.Failed
	f.backOff(notice.LaunchFailed, s, failure, now)
	f.report(s, g, failure, now)
	f.dropBlockedOrders(now)
}

// resume examines a launch that an earlier process began. A running server waits
// until its Node would have shown: with one it is never touched, and costs no request.
func (f *Fleet) resume(s *Server, now time.Time) {
	if s.Phase() != server.Inherited || !f.caller.Calling(now) || f.hasNode(s) || (s.HasRun() && !deletion.ProvenNodeless(&s.Server, nil, f.nodes, now)) {
		return
	}
	f.apply(s, server.LaunchResumed, now)
	s.Launch = server.Followed
	f.notify(notice.Resuming, s, "")
	f.emit(Resume{Server: s, Listed: s.Server.Server, Config: f.project.Config, Pool: s.pool.Spec})
}
