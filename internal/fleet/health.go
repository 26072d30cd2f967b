package fleet

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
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
	f.tell(p.Review(now))
	if p.Observed.Expire(now) {
		p.outdateTemplates()
	}
	p.turn.Pass(max(f.project.Flags.UnneededTime, p.Timers().UnneededTime), now)
	f.tell(p.LimitNews(func(o *offering.Offer) string { return p.groupOf(o).ID }, now))
	if p.Health.WatchMinimum(p.belowMinimum() && p.BestThatCanGrow(now) != nil, now) {
		f.emit(Notice{Topic: notice.Advice, Pool: p.Spec.Name, Detail: p.Health.MinimumNote(p.size(), p.Spec.MinSize)})
	}
}

// judge follows the pool's pending servers, and has its phase set by them.
func (f *Fleet) judge(p *pool, now time.Time) {
	wait := health.Wait{Satisfied: p.removed}
	for _, s := range p.pending {
		known, ours := health.KnownUnready(&s.Server, f.nodes, now), f.answersFor(s)
		if known {
			f.tell(p.Await(&s.Server, ours, now))
		}
		if s.Optional || !ours { // No pod of ours waits for it.
			continue
		}
		wait.Uncertain = wait.Uncertain || !known
		if known {
			wait.Unready = append(wait.Unready, &s.Server)
		}
	}
	f.tell(p.Judge(wait, now))
}

// answersFor reports whether a failure of the server says something about its pool.
func (v *View) answersFor(s *Server) bool {
	return !s.pool.removed && !v.ownership(s.pool).MayBeANeighbours(&s.Server)
}

// gaveUpOn is called when the autoscaler deletes a server, which may never have come.
func (f *Fleet) gaveUpOn(s *Server, now time.Time) {
	if s.Phase().Pending() && (!s.HadNode() || health.KnownUnready(&s.Server, f.nodes, now)) && f.answersFor(s) {
		s.pool.GivenUp(&s.Server, now)
	}
}

func (p *pool) belowMinimum() bool {
	return !p.removed && p.listed && p.size() < min(p.Spec.MinSize, p.Spec.MaxSize)
}
