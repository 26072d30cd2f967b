package disrupt

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
)

// Empty is a node without pods whose paid hour ends, or whose room is needed.
const Empty Reason = "empty"

const (
	// shortestEmpty lets the pods that a node was bought for arrive.
	shortestEmpty = time.Minute
	// An empty node goes so long before its next hour. Each further node of the pool adds to that, since requests are limited.
	hourLead, leadPerNode = 3 * time.Minute, 500 * time.Millisecond
	// tooLate is when a delete may no longer land within the hour.
	tooLate = 15 * time.Second
)

func empty(p *Pool, n *Node, now time.Time) (Proposal, bool) {
	// A threshold of zero is how users switch scale-down off for one pool.
	if !p.Spec.KeepPaidHour || p.timers.UtilizationThreshold <= 0 || n.Load.Pods > 0 || !n.works() || !p.mayLose(n) {
		return Proposal{}, false
	}
	patience := shortestEmpty
	if p.timers.UnneededTime > autoscaler.StockFlags().UnneededTime {
		patience = p.timers.UnneededTime
	}
	lead := max(hourLead, 2*p.Project.Flags.ScanInterval) + time.Duration(len(p.Nodes))*leadPerNode
	left := cost.PaidUntil(n.CreatedAt, now).Sub(now)

	proposal := Proposal{Because: "it is empty, and its paid hour ends", Kind: Expiry}
	switch {
	case now.Sub(later(n.Load.EmptySince, n.ReadyAt)) < patience:
		proposal.Unripe = "pods that may still come"
	case left <= lead && left >= tooLate:
	case n.CreatedAt.Before(p.RoomNeededAt):
		proposal.MakesRoom = true
		proposal.Because = "it is empty, and a limit prevents a needed purchase while it exists"
	default:
		proposal.Early = "the end of its paid hour"
	}
	return proposal, true
}
