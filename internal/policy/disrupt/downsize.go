package disrupt

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// Downsize is a node whose pods fit a cheaper type.
const Downsize Reason = "downsize"

func downsize(p *Pool, n *Node, now time.Time) (Proposal, bool) {
	if proposal, ongoing := p.ongoing(n, Downsize, Saving); ongoing || !p.savesNow(n, now) {
		return proposal, ongoing
	}
	offers := p.cheaperFor(n, n.Load, p.priceOf(n))
	if len(offers) == 0 {
		return Proposal{}, false
	}
	because := fmt.Sprintf("its pods fit a %s, which saves %s", offers[0].ServerType, p.inWords(p.priceOf(n)-p.Price(offers[0]).Monthly))
	return Proposal{Because: because, Kind: Saving, Offers: offers, Surge: true, Caution: fit.NoJobs}, true
}
