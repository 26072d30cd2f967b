package disrupt

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Dead is a node that has not been Ready for too long.
const Dead Reason = "dead"

const (
	// shortestDeath is the default of replace.notReadyFor, unless the autoscaler is more patient.
	shortestDeath = 20 * time.Minute
	// suspectAfter is when a node is first inspected, so that a server in rescue is found before the autoscaler removes it.
	suspectAfter = 2 * time.Minute
)

func dead(p *Pool, n *Node, now time.Time) (Proposal, bool) {
	patience := max(shortestDeath, p.timers.UnreadyTime)
	if own := p.Spec.Replace.NotReadyFor; own != nil {
		patience = *own
	}
	if !n.down() || patience == 0 || n.outage.lasts || now.Sub(n.Kube.Since) < min(patience, suspectAfter) {
		return Proposal{}, false
	}
	if n.drainedByAutoscaler() && !autoscaler.DrainAbandoned(n.Kube, now) {
		return Proposal{}, false
	}
	proposal := Proposal{Because: "it has not been Ready since " + text.Moment(n.Kube.Since), Kind: Repair, Dead: true}
	if !p.Project.Flags.ScaleDownUnreadyEnabled {
		proposal.Refusal = "the autoscaler runs with --scale-down-unready-enabled=false"
	}
	since := later(n.Kube.Since, n.outage.endedAt)
	if n.beingRepaired() { // The wait ended before the successor was bought, so a restart does not begin it again.
		since = n.Kube.Since
	}
	if due := since.Add(patience); now.Before(due) {
		proposal.Unripe = text.Moment(due) + ", in case it comes back"
	}
	return proposal, true
}

func (n *Node) beingRepaired() bool {
	return n.record != nil && n.record.command != nil && n.record.command.Dead && n.record.command.buys
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
