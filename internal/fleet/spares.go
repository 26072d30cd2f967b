package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/replace"
)

const (
	// inspectionLife is how long a look at a node's pods is trusted.
	inspectionLife = 25 * time.Second
	// briefBlock passes unreported: a budget is spent until the last pod that moved is Ready.
	briefBlock = 45 * time.Second
	// failedLaunches in a row stop replacements, which can wait, for launchPause.
	failedLaunches, launchPause = 3, 6 * time.Hour
)

// inspection is the latest look at what runs on a node.
type inspection struct {
	drain                replace.Drain
	askedAt, inspectedAt time.Time
	blockedSince         time.Time
	reported             bool
}

// Inspected takes in what would come of draining the server's Node.
func (f *Fleet) Inspected(s *Server, drain replace.Drain, now time.Time) {
	r := s.replacement
	if r == nil {
		return
	}
	if r.drain, r.inspectedAt = drain, now; drain.Blocker == "" {
		r.blockedSince, r.reported = time.Time{}, false
	} else if r.blockedSince = cmp.Or(r.blockedSince, now); !r.reported && now.Sub(r.blockedSince) >= briefBlock {
		r.reported = true
		f.notifyNode(ReplacementBlocked, s, drain.Blocker)
	}
}

// beginReplacement takes the first node that can go. It looks at one node in a loop.
func (f *Fleet) beginReplacement(p *Pool, waiting []*Server, now time.Time) {
	rounds := (len(waiting)-1)/p.spec.Replace.MaxSurge + 1
	if p.replacementNote = f.replacementsStopped(p, now); p.replacementNote != "" {
		return
	}
	// A dead node is tried again as the back-off allows, or no new node might ever be asked for.
	if e := cmp.Or(f.backoffs.Get(backoff.SpareNotJoining, backoff.Subject{Pool: p.spec.Name}), p.notJoining); e.Failures > 0 {
		p.replacementNote = "replacements have stopped until the settings change or a new node joins, except of dead nodes: " + e.Message
		waiting = slices.DeleteFunc(waiting, func(s *Server) bool { return s.replacement.cause != replace.NotReady || e.Until.After(now) })
	}
	var stalest *Server
	for _, s := range waiting {
		r := s.replacement
		if r.cause == replace.Fallback && !replace.HourEnding(s.CreatedAt, rounds, now) {
			r.waitsFor = "the end of its paid hour"
			continue
		}
		r.waitsFor = ""
		if f.nodes.Problem() != "" {
			r.drain, r.inspectedAt = replace.Drain{Pods: 1}, now
		}
		if now.Sub(r.inspectedAt) > inspectionLife {
			if stalest == nil || r.askedAt.Before(stalest.replacement.askedAt) {
				stalest = s
			}
		} else if r.drain.Blocker == "" && f.begin(s, now) {
			return
		}
	}
	if stalest != nil {
		node, _ := f.nodes.Find(&stalest.Server.Server)
		stalest.replacement.askedAt = now
		f.emit(Inspect{Server: stalest, Node: node.Name})
	}
}

// replacementsStopped says why no replacement may begin in the pool, or is empty.
func (v *View) replacementsStopped(p *Pool, now time.Time) string {
	switch notDrained := v.backoffs.Get(backoff.DrainFailed, backoff.Subject{Pool: p.spec.Name}); {
	case notDrained.Until.After(now):
		return fmt.Sprintf("replacements have stopped until %s: %s", notDrained.Until.UTC().Format(time.RFC3339), notDrained.Message)
	case !v.countsAll(p, now):
		return "replacements wait until all of the pool's servers are known"
	case v.nodes.Problem() == "" && !v.nodes.HeardSince(now.Add(-2*maxSilence)):
		return "replacements wait for a current view of the Nodes"
	case v.pause.Running:
		return "replacements wait while the autoscaler pauses scale-down; shorten --scale-down-delay-after-add"
	}
	return ""
}

// begin buys the node's spare, or retires it without one. It reports whether it did either.
func (f *Fleet) begin(s *Server, now time.Time) bool {
	p, r := s.pool, s.replacement
	if r.drain.Pods == 0 && p.size()-p.promised > p.minimum() {
		f.retire(s, now)
		return true
	}
	room := p.room()
	if r.cause.MayExceedMaximum() {
		room = max(0, p.spec.MaxSize+p.spec.Replace.MaxSurge-p.occupied())
	}
	var refusal offering.Limit
	o := f.successor(s, func(o *offer) bool {
		if r.cause == replace.Fallback && !f.cheaper(o, s) {
			return false
		}
		limit := f.limitWithin(room, p, o, now)
		if e := f.backoffs.Get(backoff.LaunchFailed, f.subject(p, o.Offering)); e.Failures >= failedLaunches && now.Sub(e.Since) < launchPause {
			limit = offering.Closed(e.Reason, e.Message)
		}
		refusal = cmp.Or(refusal, limit)
		return limit.Headroom > 0
	})
	switch {
	case o != nil:
		if order := f.order(o, 1, unannounced, "to replace "+s.Name+", because "+f.describeCause(s, r.cause), now); order != nil {
			order.Replaces, r.spare = s.ID, order.Servers[0]
			r.spare.Replaces, r.spare.linked = s.ID, true
		}
		return true
	case r.cause == replace.NotReady && (room == 0 || slices.Contains([]status.Reason{status.CostCap, status.Quota, status.Full}, refusal.Reason)):
		f.retire(s, now) // It is itself what stands in the way.
		return true
	}
	r.waitsFor = "a server: " + cmp.Or(refusal.Message, "the pool is at its maximum")
	return false
}

// replacementStatus says how far the server's replacement has come, or is empty.
func (v *View) replacementStatus(s *Server) string {
	r := s.replacement
	if r == nil || r.cause == replace.None {
		return ""
	}
	stage := "waits for its turn"
	switch {
	case s.standing == retiring || s.Phase().Leaving():
		stage = "waits for the autoscaler to drain it"
	case r.spare != nil:
		stage = "waits for " + r.spare.Name + " to be Ready"
	case r.drain.Blocker != "":
		stage = "blocked: " + r.drain.Blocker
	case r.waitsFor != "":
		stage = "waits for " + r.waitsFor
	}
	return "to be replaced, because " + v.describeCause(s, r.cause) + "; " + stage
}
