package disrupt

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// Downsize is a node whose pods fit a cheaper type.
const Downsize Reason = "downsize"

// quietTime is how long a node that has replaced another must have been too large before it is
// downsized. A daily or hourly peak would otherwise have it upsized and downsized for ever.
const quietTime = 24 * time.Hour

func (s *step) watchPeaks(n *Node) {
	if !s.Spec.Replace.Consolidate || n.Replaces == 0 || n.ID == 0 {
		return
	}
	if r := s.recordOf(n); r.fullAt.IsZero() || len(s.cheaperFor(n, n.Load, s.priceOf(n))) == 0 {
		r.fullAt = s.now
	}
}

func downsize(p *Pool, n *Node, now time.Time) (Proposal, bool) {
	if proposal, ongoing := p.ongoing(n, Downsize, Saving); ongoing || !p.savesNow(n, now) {
		return proposal, ongoing
	}
	offers := p.cheaperFor(n, n.Load, p.priceOf(n))
	if len(offers) == 0 || (n.Replaces != 0 && now.Sub(n.record.fullAt) < quietTime) {
		return Proposal{}, false
	}
	because := fmt.Sprintf("its pods fit a %s, which saves %s", offers[0].ServerType, p.inWords(p.priceOf(n)-p.Price(offers[0]).Monthly))
	return Proposal{Because: because, Kind: Saving, Offers: offers, Surge: true, Caution: fit.NoJobs}, true
}
