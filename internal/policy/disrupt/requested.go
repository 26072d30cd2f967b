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
		if n.record == nil || !n.record.unrequestedSince.Equal(n.Kube.Since) {
			return Proposal{}, false
		}
		proposal.Kind, proposal.Dead = Repair, true
		if due := n.Kube.Since.Add(requestPatience); now.Before(due) {
			proposal.Unripe = text.Moment(due) + ", in case it comes back"
		}
	}
	return proposal, n.Kube.ReplaceRequested && !n.drainedByAutoscaler()
}

// watchRequest remembers a node that is down without a request, so that a later one is known to mean the dead node.
func (s *step) watchRequest(n *Node) {
	if n.down() && !n.Kube.ReplaceRequested {
		s.recordOf(n).unrequestedSince = n.Kube.Since
	}
}
