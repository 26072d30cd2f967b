package disrupt

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Aged is a node that is older than replace.maxAge.
const Aged Reason = "aged"

func aged(p *Pool, n *Node, now time.Time) (Proposal, bool) {
	maxAge := p.Spec.Replace.MaxAge
	if maxAge == 0 || n.Age(now) < maxAge || !n.works() {
		return Proposal{}, false
	}
	return Proposal{Because: "it is older than " + text.Duration(maxAge), Surge: true}, true
}
