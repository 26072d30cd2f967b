package fleet

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
)

// fillMinimum buys what a schedule asks for, or what a dead node has left
// missing. The autoscaler would do that only with a flag.
func (f *Fleet) fillMinimum(p *Pool, now time.Time) {
	p.scheduled = schedule.Minimum(p.spec.Schedule, now)
	p.refilling = p.refilling && p.size() < p.spec.MinSize
	shortfall := p.minimum() - p.size()
	if shortfall <= 0 || (p.scheduled == 0 && !p.refilling) || !f.countsAll(p, now) {
		return
	}
	if o := f.best(p, func(o *offer) bool { return f.ownLimit(p, o, now).Headroom > 0 }); o != nil {
		servers := f.evenShare(p, o, min(shortfall, f.ownLimit(p, o, now).Headroom), now)
		p.clock.Asked(now)
		f.order(o, servers, unannounced, "for the pool's minimum", now)
	}
}

// minimum is the size below which the pool does not shrink now.
func (p *Pool) minimum() int { return max(p.spec.MinSize, p.scheduled) }
