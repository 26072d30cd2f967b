package disrupt

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	// drainTime is how long a drain may take, beyond the time that its last pod has to stop.
	drainTime = 20 * time.Minute
	// liftInterval is the pause between attempts to take our taint off a Node.
	liftInterval = 10 * time.Second
)

// Stage is how far a command has come.
type Stage string

// The stages. A command that needs no new node begins with Draining. Any stage can lead to Undoing.
const (
	// Buying waits until the successor's Node is Ready.
	Buying Stage = "buying"
	// Draining cordons the old Node and evicts its pods.
	Draining Stage = "draining"
	// Deleting waits until the old server is gone.
	Deleting Stage = "deleting"
	// Undoing waits until our taint is off the old Node.
	Undoing Stage = "undoing"
)

// Command is the removal of one node, with the purchase of its successor if it needs one.
type Command struct {
	Proposal
	Stage Stage
	// A command that has not reached Deleting by its Deadline is undone. Only a pause of the pool puts that off.
	Deadline time.Time

	// Server and Node are the old node's. Successor names the new Node from Draining on, and is empty if there is none.
	Server          int64
	Node, Successor string

	buys bool
	// In a merge, each node has a command. That of the second names the first as its leader, which names it as its follower.
	leader, follower int64
	// abandoned is set once the follower has been undone.
	abandoned bool
	// resumedAs is the step of consolidation that a command from before a restart looks like, if any.
	resumedAs Reason
	// takesOver is set if the autoscaler had given up its own deletion of the Node.
	takesOver bool
	// window is the state of the pool's windows in the latest loop.
	window   schedule.State
	liftedAt time.Time
	drain    drain
}

// shrinksPool is true while the old node is in the pool's size, and nothing is to take its place. The receiver may be nil.
func (c *Command) shrinksPool() bool {
	return c != nil && (c.Stage == Buying || c.Stage == Draining) && (!c.buys || c.leader != 0)
}

// Allowance is how long a command of the pool may take.
func Allowance(p *offering.Pool) time.Duration {
	return p.Spec.ReadyTimeout + drainTime + p.Project.Flags.Grace()
}

// advanceCommands moves each command on. It rebuilds those of an earlier process from
// the successors' labels, and undoes what our taint shows to be left of any other.
func (s *step) advanceCommands() {
	successors := map[int64]*Node{}
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Visibility == server.Successor && (n.Phase().InTarget() || n.Phase() == server.Unconfirmed) {
			successors[n.Replaces] = cmp.Or(successors[n.Replaces], n)
			if n.AlsoReplaces != 0 {
				successors[n.AlsoReplaces] = n
			}
		}
	}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		s.protect(n)
		c := s.queue.commandOf(n.ID)
		if c == nil {
			c = s.rebuild(n, successors[n.ID])
		}
		if c != nil {
			r := s.recordOf(n)
			r.command = c
			s.advance(r, n, successors[n.ID])
		}
	}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if n.Visibility != server.Successor || !n.Phase().InTarget() {
			continue
		}
		if c := s.queue.commandOf(n.Replaces); c == nil || c.Stage == Undoing || !s.queue.records[n.Replaces].inUse || successors[n.Replaces] != n {
			s.do(Release{Server: n.Name})
		}
	}
}

func (s *step) rebuild(n, successor *Node) *Command {
	switch {
	case n.ID == 0 || !n.Phase().InTarget():
	case successor != nil && s.now.Sub(successor.OrderedAt) < Allowance(s.Pool.Pool) && !s.leftMerge(n, successor):
		c := &Command{Stage: Buying, Deadline: successor.OrderedAt.Add(Allowance(s.Pool.Pool)), Server: n.ID, buys: true, follower: successor.AlsoReplaces}
		c.resumedAs = s.consolidationBy(successor, n)
		if n.down() && n.Kube.Since.Before(successor.OrderedAt) {
			c.Kind, c.Dead = Repair, true
		}
		if successor.AlsoReplaces == n.ID {
			c.leader, c.follower = successor.Replaces, 0
			s.countAsLeaving(n)
		}
		return c
	case n.Kube.HasTaint(model.DrainTaint):
		return &Command{Stage: Undoing, Server: n.ID}
	}
	return nil
}

// leftMerge is true of the second node of a merge once its own command has been undone.
func (s *step) leftMerge(n, successor *Node) bool {
	leader := s.queue.commandOf(successor.Replaces)
	return successor.AlsoReplaces == n.ID && leader != nil && leader.abandoned
}

func (s *step) advance(r *record, n, successor *Node) {
	c := r.command
	c.Node, c.window = n.Kube.Name, s.window
	switch {
	case c.Stage == Deleting && n.Phase().InTarget():
		s.giveUp(r, n, "its server was not deleted")
	case c.Stage == Deleting, c.Stage == Undoing:
	case !n.Phase().InTarget(): // Someone else deletes it.
		r.command = nil
		return
	default:
		s.pursue(r, n, successor)
	}

	if leader := s.queue.commandOf(c.leader); leader != nil && c.Stage == Undoing {
		leader.abandoned = true
	}
	if c.Stage == Undoing {
		s.lift(r, n)
		if r.command != nil {
			r.note.Stage, r.note.Replacement = string(Undoing), "its replacement was called off; taking the taint "+model.DrainTaint+" off its Node"
		}
		return
	}
	r.held = true
	r.note.ReplaceReason, r.note.Stage = string(c.Reason), string(c.Stage)
	if c.Kind != Expiry {
		r.note.Replacement = "to be replaced, because " + cmp.Or(c.Because, "the provider began to replace it before a restart") + "; " + c.progress(successor)
	}
	if c.Stage != Deleting || n.Problem == "" { // A delete that is stuck holds up no other node.
		s.count(c)
	}
	if c.Kind.evicts() && c.Stage != Deleting && successor != nil && successor.ID != 0 && !s.Spec.Disruption.Paused {
		s.Cluster.holdForMove(s.Project.Flags.UnneededTime, s.now)
	}
}

// pursue holds a command that is buying or draining against what is true now.
func (s *step) pursue(r *record, n, successor *Node) {
	c := r.command
	lost := successor == nil || (successor.Overdue(s.Spec.ReadyTimeout, s.now) && successor.Phase() != server.Ready)
	switch {
	case s.Spec.Disruption.Paused && c.Stage == Buying && !lost && !successor.stoppedWorking(s.now):
		// A paused pool keeps the successor anyway, and a new command would buy a second one.
		c.Deadline, c.drain.waitsFor = s.now.Add(Allowance(s.Pool.Pool)), "waits, because "+Paused
	case s.halt != "" && s.doubt == "", s.Spec.Disruption.Paused:
		s.undo(r, n, s.halt)
	case c.buys && lost:
		s.undo(r, n, "the new node did not join") // The offering is backed off for that.
	case c.drain.failure != "":
		s.giveUp(r, n, c.drain.failure)
	case s.now.After(c.Deadline):
		s.timeOut(r, n, successor)
	case c.Reason != "" && c.needsWindow() && !s.window.Open && n.Load.Pods > 0:
		s.undo(r, n, "its window has closed")
	case s.doubt != "":
	case n.down() && !c.Dead && s.now.Sub(n.Kube.Since) < suspectAfter: // It may be back in a moment.
	case s.stillWanted(c, n):
		s.proceed(r, n, successor)
	case c.buys && n.down() && !c.Dead:
		s.giveUp(r, n, "it stopped being Ready")
	default:
		s.undo(r, n, cmp.Or(n.keptBy(), "the reason to replace it no longer applies"))
	}
}

// proceed takes a command that has bought a successor to its next stage, if it is ready for that.
func (s *step) proceed(r *record, n, successor *Node) {
	c := r.command
	switch {
	case !c.buys:
	case c.abandoned && len(c.drain.evicted) == 0:
		s.undo(r, n, "the node that it was to be merged with stays")
	case c.Stage == Buying && successor.Phase() != server.Ready:
		c.drain.waitsFor = ""
	case s.unfit(successor, n) != "":
		c.drain.waitsFor = s.unfit(successor, n)
	case c.Stage == Buying:
		c.Stage, c.Successor, c.drain.waitsFor = Draining, successor.Kube.Name, ""
		s.do(Drain{c})
	case c.drain.done:
		s.handOver(c, successor)
	}
}

// unfit says why a successor that has joined cannot take the place of the old node, or is empty.
func (s *step) unfit(successor, old *Node) string {
	if !successor.works() {
		return "the new node is not Ready"
	}
	for _, taint := range nodetemplate.ForeignTaints(s.Spec, successor.Kube.Taints) {
		if !nodetemplate.HasTaint(old.Kube.Taints, taint) || taint.Key == corev1.TaintNodeUnschedulable {
			return "the new node has the taint " + taint.ToString()
		}
	}
	return ""
}

// timeOut gives up a command that has passed its deadline. If the successor is at fault, any other would be too.
func (s *step) timeOut(r *record, n, successor *Node) {
	c := r.command
	why := cmp.Or(c.drain.waitsFor, "its drain had not ended")
	if s.doubt != "" {
		why = "there was not " + s.doubt
	}
	if c.buys && s.doubt == "" && (c.drain.podsUnready || s.unfit(successor, n) != "") {
		s.SuccessorUseless(successor.Server, why, s.now)
	}
	s.giveUp(r, n, "at "+text.Clock(c.Deadline)+" it still waited: "+why)
}

// handOver has a drained node deleted. The successor takes the place of a merge's first node, which therefore goes last.
func (s *step) handOver(c *Command, successor *Node) {
	switch {
	case c.leader != 0:
		s.do(c.delete(0))
	case s.queue.commandOf(c.follower).shrinksPool():
		c.drain.waitsFor = "the node that it is merged with is still being drained"
	default:
		s.do(c.delete(successor.ID))
	}
}

// stillWanted asks the methods again, and takes over the terms of the one that answers now.
func (s *step) stillWanted(c *Command, n *Node) bool {
	proposal, _, found := propose(s.Pool, n, s.now)
	if !found || proposal.Refusal != "" || n.keptBy() != "" {
		return false
	}
	if proposal.Kind == Expiry && c.buys { // The node is empty because we have drained it, so it goes for the first reason.
		return c.Kind.evicts()
	}
	// A drain that was meant for a working node is no ground to delete a dead one, nor the other way round.
	if proposal.Unripe != "" || (c.Stage == Draining && proposal.Dead != c.Dead) {
		return false
	}
	c.Proposal, c.Partner = proposal, nil // A Node is a snapshot of one loop.
	return (c.buys && c.leader == 0) || c.Kind == Repair || ((c.buys || n.Load.Pods == 0) && s.mayLose(n))
}

func (c *Command) delete(successor int64) Delete {
	c.Stage = Deleting
	return Delete{Server: c.Server, Successor: successor, Reason: c.Reason, Because: c.Because, Dead: c.Dead}
}

func (c *Command) progress(successor *Node) string {
	switch {
	case c.Stage == Deleting:
		return "deleting it"
	case c.Stage == Draining && c.drain.waitsFor != "":
		return "draining it: " + c.drain.waitsFor
	case c.Stage == Draining:
		return "draining it"
	case successor == nil:
		return "buying the new node"
	}
	return cmp.Or(c.drain.waitsFor, "waits for "+successor.Name+" to be Ready")
}

// giveUp undoes a command that has failed, and backs its node off.
func (s *step) giveUp(r *record, n *Node, why string) {
	r.command.Stage = Undoing
	r.failed = model.FailedDrains{Count: r.failures(n).Count + 1, Last: s.now}
	r.relabelledAt, r.inspection = time.Time{}, inspection{lastFailure: why}
	s.tell(notice.ReplacementFailed, n, why+"; the next attempt is at "+text.Moment(retryAt(r.failed)))
}

func (s *step) undo(r *record, n *Node, why string) {
	r.command.Stage = Undoing
	r.inspection = inspection{}
	s.tell(notice.Undoing, n, why)
}

func (s *step) lift(r *record, n *Node) {
	c := r.command
	switch {
	case !n.Kube.HasTaint(model.DrainTaint) || !n.Phase().InTarget():
		r.command = nil
	case s.now.Sub(c.liftedAt) >= liftInterval:
		c.liftedAt = s.now
		s.do(Lift{Server: n.ID, Node: n.Kube.Name})
	}
}
