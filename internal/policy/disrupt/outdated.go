package disrupt

import (
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Outdated is a node that was built from other settings or an older image.
const Outdated Reason = "outdated"

func outdated(p *Pool, n *Node, _ time.Time) (Proposal, bool) {
	drift := p.drift(n)
	if len(drift) == 0 || changesInPlace(drift) || !n.works() {
		return Proposal{}, false
	}
	return Proposal{Because: "it is out of date (" + strings.Join(drift, ", ") + ")", Surge: true}, true
}

// drift is empty unless the user wants the pool's nodes kept up to date, and its settings can be trusted.
func (p *Pool) drift(n *Node) []string {
	if !p.Spec.Replace.Outdated || p.Problems.Errors != "" {
		return nil
	}
	return p.Offers.Drift(&n.Server.Server)
}

// changesInPlace reports whether a running server can take all of these changes.
func changesInPlace(drift []string) bool { return slices.Equal(drift, []string{model.LabelsSetting}) }
