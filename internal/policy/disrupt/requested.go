package disrupt

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Requested is a node that its user has asked to have replaced.
const Requested Reason = "requested"

func requested(_ *Pool, n *Node, _ time.Time) (Proposal, bool) {
	proposal := Proposal{Because: "it has the annotation " + model.ReplaceAnnotation, Surge: true, Urgent: true}
	if n.down() {
		proposal.Kind, proposal.Dead = Repair, true
	}
	return proposal, n.Kube.ReplaceRequested && !n.drainedByAutoscaler()
}
