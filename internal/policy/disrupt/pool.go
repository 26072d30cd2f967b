package disrupt

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
)

// Pool is one pool at the start of one of the autoscaler's loops.
type Pool struct {
	*offering.Pool
	// Nodes holds its servers, but for those that are not counted.
	Nodes   []Node
	Cluster *Cluster
	// Totals counts the whole cluster, with the servers that are on their way.
	Totals autoscaler.Totals
	// Obstructed is set if the pool needs a server for which there is no room.
	Obstructed bool
	// Stuck holds the pods for which no pool can buy. It is filled in only while a pool that consolidates is obstructed.
	Stuck offering.Stuck
	// RoomNeededAt is the latest time at which it or another pool came to need room that its servers take, or zero.
	RoomNeededAt time.Time
	// Incomplete is set while the pool may have a server that Nodes leaves out.
	Incomplete bool

	timers autoscaler.Timers
	// surplus is how many more nodes may go without a successor.
	surplus int
	// window is the state of its windows. Without any it is always open.
	window schedule.State
	// growth is the one upsize that would help most, once that has been worked out.
	growth *growth
	// backlog is how many replacements waited in the last loop.
	backlog int
}

// Node is a server, with what Kubernetes shows of it.
type Node struct {
	*server.Server
	// Kube is the zero value unless Kubernetes has shown its Node.
	Kube model.Node
	Load podview.Load
	// LocalVolume names a PersistentVolume on its disk.
	LocalVolume string

	// leaving is set if the pool's surplus allows for its loss already.
	leaving bool
	outage  outage
	// record is nil for a node that the queue has not had to remember.
	record *record
}

// works is false for a node that is not Ready, or that the autoscaler drains.
func (n *Node) works() bool { return n.Kube.Readiness == model.Ready && !n.drainedByAutoscaler() }

func (n *Node) drainedByAutoscaler() bool {
	return autoscaler.Draining(n.Kube) && !n.Kube.HasTaint(model.DrainTaint)
}

func (n *Node) down() bool { return n.Phase() == server.Ready && n.Kube.Readiness == model.WasReady }

// stoppedWorking is true of a node that has joined, and whose Node has been down or gone for more than a moment.
func (n *Node) stoppedWorking(now time.Time) bool {
	return n.Phase() == server.Ready && !n.works() && now.Sub(n.Kube.Since) >= suspectAfter
}

// keptBy says which setting of the user's keeps the node, or is empty.
func (n *Node) keptBy() string {
	if n.Kube.ScaleDownDisabled {
		return "the Node has the annotation " + model.ScaleDownDisabledAnnotation
	}
	return deletion.KeepsDisk(n.Server, n.LocalVolume)
}

// mayLose reports whether the pool and the cluster keep their minima without the node.
func (p *Pool) mayLose(n *Node) bool {
	if n.leaving {
		return p.surplus >= 0
	}
	return p.surplus > 0 && !p.Problems.MinimumUnknown && p.Project.Flags.MayLose(p.Totals, n.Kube.Capacity)
}

func (p *Pool) countAsLeaving(n *Node) {
	if !n.leaving {
		n.leaving = true
		p.surplus--
		p.Totals.Size = p.Totals.Minus(n.Kube.Capacity)
	}
}

// halted says why no node of the pool is removed or replaced at all, or is empty.
func (p *Pool) halted() string {
	switch {
	case !p.Project.Flags.ScaleDownEnabled:
		return "the autoscaler runs with --scale-down-enabled=false"
	case p.Spec.Disruption.Paused:
		return Paused
	case p.Unusable.Reason == status.Unlisted:
		return p.Unusable.Message
	}
	return p.Project.Nodes.Problem()
}

// doubt says what is not known well enough to touch a node now, or is empty.
func doubt(project *offering.Project, now time.Time) string {
	const freshFor = 3 * time.Minute
	switch {
	case !project.Nodes.HeardSince(now.Add(-freshFor)):
		return "a current view of the Nodes"
	case !project.PodsKnown(now):
		return "a current view of the pods, which needs permission to list and watch them"
	case project.LocalVolumes == nil:
		return "a list of the PersistentVolumes, which needs permission to list and watch them"
	}
	return ""
}
