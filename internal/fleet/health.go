package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
)

const (
	// minimumPatience leaves the autoscaler a few loops to enforce a minimum by itself.
	minimumPatience = 2 * time.Minute
)

type poolHealth struct {
	clock health.Clock
	phase status.Phase
	since time.Time
	// hasReadyNode is set once a server built from the present settings has turned Ready.
	hasReadyNode bool
	joins        health.Joins
	// notJoining is the latest timeout of a server, unless a node of the pool has joined since it was ordered.
	notJoining backoff.Entry

	failures []status.Failure
	// lastFailure is the latest that cost the pool a server.
	lastFailure status.Failure

	// toldOfMinimum is set once the autoscaler has let a pool that could grow stay below its minimum.
	toldOfMinimum bool
	belowSince    time.Time
}

// reconcile moves a pool on in time.
func (f *Fleet) reconcile(p *Pool, now time.Time) {
	for s := range p.pending {
		f.matchNode(s, now)
		f.resume(s, now)
		f.releaseIfLate(s, now)
	}
	for s := range p.pending {
		if f.knownUnready(s, now) {
			if s.join = max(s.join, awaited); s.overdue(now) {
				f.recordJoinTimeout(s, now)
			}
			f.watchTaints(s, now)
		}
	}
	f.judge(p, now)
	f.reviewPurchases(p, now)
	f.passTurn(p, now)
	f.noteCap(p, now)
	f.adviseOnMinimum(p, now)
	for _, o := range p.offers {
		f.logLimit(p, o, now)
	}
}

// judge sets the pool's phase by how long it has waited for a node.
func (f *Fleet) judge(p *Pool, now time.Time) {
	var oldest time.Time
	certain, expectsNodes := true, false
	for s := range p.pending {
		switch {
		case s.Replaces != 0, f.mayBeANeighbours(s): // Nothing waits for these.
		case !f.knownUnready(s, now):
			certain = false
		case p.joins.Straggler(&s.Server):
			expectsNodes = expectsNodes || !s.overdue(now)
		case oldest.IsZero() || s.OrderedAt.Before(oldest):
			oldest = s.OrderedAt
		}
	}
	nothingWaits := certain && oldest.IsZero() && f.demand.Watched && f.demand.Waiting == 0 && p.size() >= p.minimum()
	if p.clock.Advance(oldest, now); p.removed || nothingWaits {
		p.clock.WaitingSince = time.Time{}
	}
	phase := p.clock.Phase(p.spec.ReadyTimeout, now)
	switch {
	case phase == status.Ready && expectsNodes && !p.removed:
		phase = status.Scaling
	case phase == status.Unhealthy && p.phase != phase && f.anotherOfferingMayWork(p, now):
		phase = status.Scaling
	}
	if phase != p.phase && (certain || phase != status.Unhealthy) {
		f.setPhase(p, phase, now)
	}
}

func (f *Fleet) setPhase(p *Pool, phase status.Phase, now time.Time) {
	notice := Notice{Topic: PoolChanged, Pool: p.spec.Name, Detail: string(phase)}
	if phase == status.Unhealthy {
		notice.Topic, notice.Detail = PoolUnhealthy, f.diagnose(p, now)
	} else if p.phase == status.Unhealthy {
		notice.Topic = PoolRecovered
	}
	p.phase, p.since = phase, now
	f.emit(notice)
}

// diagnose says why an unhealthy pool has no new node.
func (v *View) diagnose(p *Pool, now time.Time) string {
	waiting := slices.SortedFunc(maps.Keys(p.pending), func(a, b *Server) int {
		return cmp.Or(cmp.Compare(b.Age(now), a.Age(now)), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name))
	})
	facts := make([]*server.Server, len(waiting))
	for i, s := range waiting {
		facts[i] = &s.Server
	}
	reason := p.clock.Waiting(facts, now) + "; "

	notJoining := p.notJoining
	switch {
	case len(waiting) > 0 && waiting[0].overdue(now):
		return reason + v.likelyCause(waiting[0], now)
	case !p.lastFailure.Time.Before(notJoining.Since) && !p.lastFailure.Time.Before(p.clock.WaitingSince):
		return fmt.Sprintf("%slast failure (%s): %s", reason, p.lastFailure.Reason, p.lastFailure.Message)
	case notJoining.Failures > 0:
		return reason + notJoining.Message
	case len(waiting) > 0:
		return reason + v.likelyCause(waiting[0], now)
	}
	if limit := v.ownLimit(p, p.groups[0].offer, now); limit.Reason != "" {
		return fmt.Sprintf("%s%s: %s", reason, limit.Reason, limit.Message)
	}
	return reason + "the servers that it was asked for were cancelled or deleted before they joined"
}

func (v *View) likelyCause(s *Server, now time.Time) string {
	signs := health.Signs{Delay: s.problem, Network: v.cfg.Network, Taints: v.taintProblem(s, now), NodeDeleted: v.nodeDeleted(s)}
	if node, exists := v.nodes.Find(&s.Server.Server); exists {
		signs.Namesake = &node
	}
	if !s.outdated() {
		signs.UserDataErrors, signs.UserDataWarnings = s.pool.problems.userDataErrors, s.pool.problems.userDataWarnings
	}
	return health.LikelyCause(&s.Server, signs)
}

func (f *Fleet) adviseOnMinimum(p *Pool, now time.Time) {
	switch {
	case !p.belowMinimum(), p.phase != status.Ready, f.best(p, func(o *offer) bool { return f.canGrow(p, o, now) }) == nil:
		// The flag would not help: nothing is missing, the pool is being asked, or nothing can be bought.
		p.belowSince, p.toldOfMinimum = time.Time{}, false
	case p.belowSince.IsZero():
		p.belowSince = now
	case !p.toldOfMinimum && now.Sub(p.belowSince) >= minimumPatience:
		p.toldOfMinimum = true
		f.emit(Notice{Topic: Advice, Pool: p.spec.Name, Detail: p.belowMinimumNote()})
	}
}

func (p *Pool) belowMinimum() bool {
	return !p.removed && p.listed && p.size() < min(p.spec.MinSize, p.spec.MaxSize)
}

func (p *Pool) belowMinimumNote() string {
	if !p.belowMinimum() {
		return ""
	}
	note := fmt.Sprintf("the pool has %d of its minimum of %d servers", p.size(), p.spec.MinSize)
	if p.toldOfMinimum {
		note += ", and the autoscaler has not asked for the rest; it does so only with --enforce-node-group-min-size, and within limits such as --max-nodes-total"
	}
	return note
}
