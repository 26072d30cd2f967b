package disrupt

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

// Abandoned is a node that the autoscaler has drained, and whose delete a restart has lost.
const Abandoned Reason = "abandoned"

// abandoned finishes that delete. The Node keeps the autoscaler's taint, so at
// its minimum a pool would keep a node that takes no pods for good.
func abandoned(_ *Pool, n *Node, now time.Time) (Proposal, bool) {
	found := n.Kube.Readiness == model.Ready && n.Load.Pods == 0 && autoscaler.DrainAbandoned(n.Kube, now)
	return Proposal{Because: "the autoscaler has drained it and not deleted it", Kind: Repair}, found
}
