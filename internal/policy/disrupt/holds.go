package disrupt

import (
	"cmp"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	// longestHold is how long one command after another may keep the autoscaler from removing nodes.
	longestHold = time.Hour
	// longestGap bounds the pause in which it then gets its turn.
	longestGap = 30 * time.Minute
	// betweenMoves covers the loops from the end of one replacement until the next one holds the nodes.
	betweenMoves = time.Minute
)

// Cluster is what the queues of all pools share: whether every node is held. That is
// needed while pods move, or the autoscaler would drain a bystander onto the new node.
type Cluster struct {
	holdsAll bool
	// heldUntil extends a hold if the autoscaler's timers are so short that it could act between two replacements.
	heldUntil time.Time
	// heldSince is the start of the present run of holds, and gapEndsAt when that is over if no other follows.
	heldSince, gapEndsAt time.Time
	// causes holds what each pool knows of its Nodes that are down.
	causes map[string]cause
}

// BeginLoop forgets the holds of the last loop, unless they are extended until the next replacement.
func (c *Cluster) BeginLoop(now time.Time) { c.holdsAll = now.Before(c.heldUntil) }

// HoldsAll reports whether the autoscaler must remove no node in this loop.
func (c *Cluster) HoldsAll() bool { return c.holdsAll }

// holdForMove holds every node. A hold restarts the autoscaler's timers, so only a gap as long as those ends a run.
func (c *Cluster) holdForMove(unneededTime time.Duration, now time.Time) {
	const margin = 2 * time.Minute
	if now.After(c.gapEndsAt) {
		c.heldSince = now
	}
	c.holdsAll, c.heldUntil = true, now.Add(betweenMoves-unneededTime)
	c.gapEndsAt = now.Add(min(unneededTime, longestGap) + margin)
}

func (c *Cluster) inGap(now time.Time) bool {
	return now.Before(c.gapEndsAt) && now.Sub(c.heldSince) > longestHold
}

// keep keeps an empty node from the autoscaler by holding it for one loop now and then, which
// restarts its timer. A node that was held all the time would be a destination for other nodes' pods.
func (s *step) keep(n *Node, r *record) {
	paidUntil := cost.PaidUntil(n.CreatedAt, s.now)
	r.held = s.pulse || !r.keptLastLoop
	r.note.Kept = true
	if s.timers.UnneededTime <= 5*s.Project.Flags.ScanInterval {
		s.Cluster.holdsAll = true // The node is then held in every loop, so no other node's pods may be moved.
	}
	if !paidUntil.Equal(r.toldPaidUntil) && s.now.Sub(later(n.Load.EmptySince, n.ReadyAt)) >= shortestEmpty {
		r.toldPaidUntil = paidUntil
		s.tell(notice.KeptForPaidHour, n, "paid until "+text.Clock(paidUntil))
	}
}

// protect holds the nodes whose disks must not be lost, those that the user's settings keep, and those that an outage has cut off.
func (s *step) protect(n *Node) {
	why := ""
	if n.HadNode() {
		why = deletion.KeepsDisk(n.Server, n.LocalVolume)
	}
	byUser := s.heldByUser(n)
	why = cmp.Or(why, byUser)
	if why == "" && s.Spec.Replace.Consolidate && n.Load.Jobs > 0 && !n.down() {
		why = "it runs a Job, which consolidation never interrupts"
	}
	if why == "" && s.keepsLocation(n) {
		why = "it is the pool's last node in " + n.Offering.Location + ", and consolidation keeps the spread over locations"
	}
	if why == "" && n.outage.lasts { // The hold also makes the autoscaler's own wait begin again when the outage ends.
		why = n.cutOff()
	}
	if why == "" {
		return
	}
	r := s.recordOf(n)
	r.held, r.note.Stays, r.note.StaysWithPool = true, why, why == byUser
}
