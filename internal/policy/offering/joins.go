package offering

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	// failOverTakes leaves the autoscaler a few loops to ask for the next offering.
	failOverTakes = time.Minute
	// A node that is down for deathTakes within its youth has died young.
	youth, deathTakes = 30 * time.Minute, time.Minute
)

// ForgetFailures gives an offering a clean record, after any change in what its new servers get.
func (p *Pool) ForgetFailures(o *Offer) {
	p.Project.Backoffs.Note(backoff.SettingsChanged, backoff.Subject{Pool: p.Spec.Name, Offering: o.Offering})
	p.Health.NotJoining, p.askedAgain = backoff.Entry{}, nil
	o.history = history{}
	for s := range p.Servers.Pending() {
		if p.Offers.Of(s.Offering) == o && s.SeenJoining() {
			s.Join.Advance(server.Superseded)
		}
	}
}

// Joined records that a server's Node has turned Ready.
func (p *Pool) Joined(s *server.Server, now time.Time) {
	p.Health.HasReadyNode = p.Health.HasReadyNode || p.Offers.Current(&s.Server)
	p.Health.Joins.Add(s)
	if o := p.Offers.Of(s.Offering); o != nil {
		o.joins.Add(s)
	}
	// A successor that joins after it was given up shows only that the next one would be too late as well.
	if p.Health.NodeReady(s, s.SeenJoining(), now) && (!s.Optional || s.Join != server.TimedOut) {
		p.Health.NotJoining = backoff.Entry{}
		p.Project.Backoffs.Note(backoff.NodeReady, p.Subject(s.Offering))
	}
	if s.SeenJoining() {
		p.LatestBoot = min(now.Sub(s.OrderedAt), 2*p.Spec.ReadyTimeout)
		p.young = append(p.young, s)
		p.forgiveTaints()
	}
}

func notJoiningCause(s *server.Server) backoff.Cause {
	if s.Optional {
		return backoff.SuccessorNotJoining
	}
	return backoff.NotJoining
}

// timedOut backs the offering off for a server that has not come, or the
// autoscaler would buy another batch every 15 minutes.
func (p *Pool) timedOut(s *server.Server, now time.Time) {
	o := p.Offers.Of(s.Offering)
	if s.Join == server.TimedOut || o == nil || p.Offers.Outdated(&s.Server) || o.joins.Straggler(s) {
		return
	}
	// A renewed secret may have fixed the fault, so such a server closes nothing. It only
	// sends the next one elsewhere, or a secret that is renewed often would prevent every fail-over.
	superseded := s.Join == server.Superseded
	if superseded && (len(p.Offers) == 1 || s.Waited(now) > p.Spec.ReadyTimeout+failOverTakes) {
		return
	}
	if !superseded {
		s.Join.Advance(server.TimedOut)
		p.refuseForTaints(s, o, now)
	}
	kind, subject, backoffs := notJoiningCause(s), p.Subject(s.Offering), &p.Project.Backoffs
	// A server from before the back-off began is no probe, and adds nothing.
	if e := backoffs.Get(kind, subject); e.Failures > 0 && !s.OrderedAt.After(e.Since) {
		return
	}
	message := fmt.Sprintf("server %s had not joined after %s; %s", s.Name, text.Duration(s.Age(now)), health.LikelyCause(s, p.Signs(s, now)))
	backoffs.Start(kind, subject, status.NotJoining, message, s.OrderedAt, now)
	if superseded {
		backoffs.Lapse(kind, subject)
	}
	if kind == backoff.NotJoining && !p.Health.Joins.Straggler(s) {
		p.Health.NotJoining = backoffs.Get(kind, subject)
	}
}

// GivenUp is called when the autoscaler deletes a server that never came. Its patience
// may be shorter than ours, so that is a timeout too, and the back-off counts from it.
func (p *Pool) GivenUp(s *server.Server, now time.Time) {
	if s.Join != server.TimedOut && s.Waited(now) < server.QuickestJoin {
		return
	}
	p.timedOut(s, now)
	if s.Join == server.TimedOut {
		p.Project.Backoffs.Extend(notJoiningCause(s), p.Subject(s.Offering), now)
	}
}

// watchYoung backs an offering off whose nodes keep dying soon after they join. One death is forgiven.
func (p *Pool) watchYoung(now time.Time) {
	backoffs := &p.Project.Backoffs
	p.young = slices.DeleteFunc(p.young, func(s *server.Server) bool {
		node, watched := p.Project.Nodes.Watched(s.ID)
		if s.Phase() != server.Ready || !watched || !p.Offers.Current(&s.Server) {
			return true
		}
		subject := p.Subject(s.Offering)
		earlier := backoffs.Get(backoff.DiedYoung, subject)
		isNews := s.OrderedAt.After(earlier.Since)
		switch {
		case node.Readiness == model.Ready && now.Sub(s.ReadyAt) >= youth:
			backoffs.Note(backoff.NodeSurvived, subject)
			return true
		case node.Readiness == model.Ready && s.ReadyAt.Before(earlier.Since) && node.Since.After(earlier.Since): // It was only cut off.
			backoffs.Note(backoff.NodeSurvived, subject)
		case node.Readiness != model.Ready && now.Sub(node.Since) >= deathTakes && isNews:
			message := fmt.Sprintf("Node %s stopped being Ready %s after it had joined", node.Name, text.Duration(max(0, node.Since.Sub(s.ReadyAt))))
			backoffs.Start(backoff.DiedYoung, subject, status.NodesDying, message, s.OrderedAt, now)
			if earlier.Failures == 0 {
				backoffs.Lapse(backoff.DiedYoung, subject)
			}
		}
		return false
	})
}

// testingJoins is a limiter. An offering whose servers did not join is tested with one
// server. The fault may be in the user data, so until a node joins the others are too.
func (p *Pool) testingJoins(o *Offer, now time.Time) (Limit, bool) {
	own, latest := p.backoff(backoff.NotJoining, o), p.Health.NotJoining
	wholePool := latest.Failures > 0
	if own.Failures == 0 && !wholePool {
		return Limit{}, false
	}
	untried := func(other *Offer) bool { return p.backoff(backoff.NotJoining, other).Failures == 0 }
	allFailed := !slices.ContainsFunc(p.Offers, func(other *Offer) bool { return other.Resolved.Problem == "" && untried(other) })
	if e := p.Project.Backoffs.Get(backoff.NotJoining, latest.Subject); wholePool && allFailed && e.Until.After(now) {
		return Limit{Reason: status.NotJoining, Message: e.Message, Until: e.Until}, true
	}
	underWay := p.anyPending(func(s *server.Server) bool {
		other := p.Offers.Of(s.Offering)
		if other == nil || p.overdue(s, now) || s.Optional {
			return false
		}
		// The test of an offering that has failed before holds up none that has not.
		return other == o || (wholePool && (own.Failures > 0 || untried(other)))
	})
	return Probe(status.NotJoining, "one server is bought as a test: "+cmp.Or(own.Message, latest.Message), underWay), true
}

// hopeful reports whether an offering with no failures has a server on its way, or is about to be asked for one.
func (p *Pool) hopeful(now time.Time) bool {
	return len(p.Offers) > 1 && slices.ContainsFunc(p.Offers, func(o *Offer) bool {
		if p.backoff(backoff.NotJoining, o).Failures > 0 || p.backoff(backoff.LaunchFailed, o).Failures > 0 {
			return false
		}
		coming := p.anyPending(func(s *server.Server) bool {
			return p.Offers.Of(s.Offering) == o && !s.Optional && !p.overdue(s, now) && s.Age(now) < p.Spec.ReadyTimeout+failOverTakes
		})
		return coming || (now.Sub(p.Health.NotJoining.Since) < failOverTakes && p.CanGrow(o, now))
	})
}
