package fleet

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	// viewFreshFor is how old a view of Nodes may be for a pool to be blamed by it.
	viewFreshFor = 30 * time.Second
	// taintPatience is how long a Ready Node may keep pods away before its user is told.
	taintPatience = time.Minute
)

// reconcile moves a pool on in time.
func (f *Fleet) reconcile(p *pool, now time.Time) {
	for _, s := range slices.Clone(p.pending) {
		f.matchNode(s, now)
		f.resume(s, now)
		if f.ownership(p).TooLate(&s.Server, now) && s.overdue(now) {
			f.apply(s, server.Released, now)
		}
	}
	f.noteUsable(p, now)
	f.judge(p, now)
	for _, unused := range p.Review(now) {
		f.notify(notice.NodeUnused, unused.Server, unused.Why)
	}
	if p.Observed.Expire(now) {
		p.outdateTemplates()
	}
	p.turn.Pass(max(f.project.Flags.UnneededTime, f.project.Flags.With(p.Spec.Autoscaling).UnneededTime), now)
	f.tellOfLimits(p, now)
}

// judge follows the pool's pending servers, and sets its phase by how long it has waited for a node.
func (f *Fleet) judge(p *pool, now time.Time) {
	wait := health.Wait{ReadyTimeout: p.Spec.ReadyTimeout, Satisfied: f.pods.Began() && f.pods.Waiting() == 0 && p.Shortfall() <= 0}
	for _, s := range p.pending {
		known := f.knownUnready(s, now)
		if known {
			f.awaitJoin(s, now)
		}
		switch {
		case s.Optional, p.removed, f.ownership(p).MayBeANeighbours(&s.Server): // Nothing waits for these.
		case known:
			wait.Unready = append(wait.Unready, &s.Server)
		default:
			wait.Uncertain = true
		}
	}
	wait.Satisfied = wait.Satisfied || p.removed
	wait.Hopeful = !p.Health.WaitingSince.IsZero() && p.Hopeful(now)

	before := p.Health.Phase
	if !p.Health.Judge(wait, now) {
		return
	}
	news := Notice{Topic: notice.PoolChanged, Pool: p.Spec.Name, Detail: string(p.Health.Phase)}
	if p.Health.Phase == status.Unhealthy {
		news.Topic, news.Detail = notice.PoolUnhealthy, f.diagnose(p, now)
	} else if before == status.Unhealthy {
		news.Topic = notice.PoolRecovered
	}
	f.emit(news)
}

// knownUnready reports whether a current view shows that a pending server has no Ready Node.
func (v *View) knownUnready(s *Server, now time.Time) bool {
	since := now.Add(-viewFreshFor)
	if s.Phase() == server.Registered {
		_, watched := v.nodes.Watched(s.ID)
		return watched && v.nodes.HeardSince(since)
	}
	return (s.Origin == server.Ordered && !s.HasRun()) || v.nodes.Since(since, now) != nodeview.Stale
}

// awaitJoin follows a server that is known to have no Ready Node.
func (f *Fleet) awaitJoin(s *Server, now time.Time) {
	s.Join.Advance(server.Awaited)
	if s.overdue(now) {
		f.timeOut(s, now)
	}
	node, _ := f.nodes.Watched(s.ID)
	if s.toldOfTaint || now.Sub(s.RegisteredAt) < taintPatience || now.Sub(node.Since) < taintPatience {
		return
	}
	if problem := s.pool.TaintProblem(&s.Server, now); problem != "" {
		s.toldOfTaint = true
		f.notify(notice.NodeUnused, &s.Server, problem)
	}
}

func (f *Fleet) timeOut(s *Server, now time.Time) {
	if p := s.pool; !p.removed && !f.ownership(p).MayBeANeighbours(&s.Server) {
		p.TimedOut(&s.Server, func() string { return health.LikelyCause(&s.Server, f.signs(s, now)) }, now)
	}
}

// gaveUpOn is called when the autoscaler deletes a server. If that never came, this is
// a timeout too, since the autoscaler's patience may be shorter than ours.
func (f *Fleet) gaveUpOn(s *Server, now time.Time) {
	if !s.Phase().Pending() || (s.HadNode() && !f.knownUnready(s, now)) || (s.Join != server.TimedOut && s.Waited(now) < server.QuickestJoin) {
		return
	}
	f.timeOut(s, now)
	s.pool.GivenUp(&s.Server, now)
}

// diagnose says why an unhealthy pool has no new node.
func (v *View) diagnose(p *pool, now time.Time) string {
	signs := func(s *server.Server) health.Signs { return v.signs(v.named(s.Name), now) }
	return p.Health.Diagnose(slices.Collect(p.Pending()), signs, p.Limit(p.groups[0].offer, now).Gate(), p.Spec.ReadyTimeout, now)
}

func (v *View) signs(s *Server, now time.Time) health.Signs {
	signs := health.Signs{Delay: s.problem, Network: v.project.Config.Network, Taints: s.pool.TaintProblem(&s.Server, now), NodeDeleted: v.nodeDeleted(s)}
	if node, exists := v.nodes.Find(&s.Server.Server); exists {
		signs.Namesake = &node
	}
	if !s.pool.Offers.Outdated(&s.Server.Server) {
		signs.UserDataErrors, signs.UserDataWarnings = s.pool.Problems.UserDataErrors, s.pool.Problems.UserDataWarnings
	}
	return signs
}

// tellOfLimits reports each change in what keeps the pool from growing.
func (f *Fleet) tellOfLimits(p *pool, now time.Time) {
	name, why := p.Spec.Name, ""
	if !p.removed {
		why = p.Capped(now)
	}
	if why != "" && !p.capped {
		f.emit(Notice{Topic: notice.CapReached, Pool: name, Reason: status.CostCap, Detail: why})
	}
	p.capped = why != ""
	if p.Health.WatchMinimum(p.belowMinimum() && p.BestThatCanGrow(now) != nil, now) {
		f.emit(Notice{Topic: notice.Advice, Pool: name, Detail: p.Health.MinimumNote(p.size(), p.Spec.MinSize)})
	}
	for _, g := range p.groups[:len(p.Offers)] {
		limit := p.Limit(g.offer, now)
		if limit.Reason == g.loggedLimit {
			continue
		}
		g.loggedLimit = limit.Reason
		news := Notice{Topic: notice.GroupLimited, Pool: name, Group: g.ID, Reason: limit.Reason, Detail: limit.Message}
		if limit.Reason == "" {
			news.Topic = notice.GroupOpened
		} else if limit.Until.After(now) {
			news.Detail += "; for " + text.Duration(limit.Until.Sub(now))
		}
		f.emit(news)
	}
}

func (p *pool) belowMinimum() bool {
	return !p.removed && p.listed && p.size() < min(p.Spec.MinSize, p.Spec.MaxSize)
}
