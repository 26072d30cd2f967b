package disrupt

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Requested is a node that its user has asked to have replaced.
const Requested Reason = "requested"

// requestPatience is how long a node must have been down before a request deletes it without a drain.
const requestPatience = 5 * time.Minute

func requested(_ *Pool, n *Node, now time.Time) (Proposal, bool) {
	proposal := Proposal{Because: "it has the annotation " + model.ReplaceAnnotation, Surge: true, Urgent: true}
	if n.down() {
		// A request from before the node went down asked for a drain. Whether the node is dead is then judged as for any other.
		if n.Kube.Request != model.DeclaredDead {
			return Proposal{}, false
		}
		proposal.Kind, proposal.Dead = Repair, true
		if due := n.Kube.Since.Add(requestPatience); now.Before(due) {
			proposal.Unripe = text.Moment(due) + ", in case it comes back"
		}
	}
	return proposal, n.Kube.Request != model.NotRequested && !n.drainedByAutoscaler()
}
