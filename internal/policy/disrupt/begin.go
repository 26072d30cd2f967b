package disrupt

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	// briefBlock passes unreported: a budget is spent until the last pod that moved is Ready.
	briefBlock = 45 * time.Second
	// After so many nodes have failed within failureWindow, the fault is likely the pool's, and each further attempt would waste a server.
	failingNodes, failureWindow = 3, 6 * time.Hour
)

// candidate is a node that a method wants gone.
type candidate struct {
	Proposal
	*Node
	record  *record
	urgency int
}

// beginCommands goes through the nodes that should go, the most urgent first.
func (s *step) beginCommands() {
	var candidates []candidate
	recentFailures := 0
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if s.now.Sub(n.FailedDrains.Last) < failureWindow {
			recentFailures++
		}
		if s.queue.commandOf(n.ID) != nil {
			continue
		}
		if proposal, urgency, found := propose(s.Pool, n, s.now); found {
			candidates = append(candidates, candidate{proposal, n, s.recordOf(n), urgency})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.urgency, b.urgency), cmp.Compare(a.FailedDrains.Count, b.FailedDrains.Count))
	})

	s.queue.backlog = 0
	var inspections inspections
	for _, c := range candidates {
		if c.record.command != nil { // It has become the second node of a merge.
			continue
		}
		if c.Kind == Expiry {
			s.considerEmpty(c)
			continue
		}
		s.queue.backlog++
		if !c.Urgent {
			c.record.requestedAt = time.Time{}
		} else if c.record.requestedAt.IsZero() {
			c.record.requestedAt = s.now
		}
		blocker, wait := s.consider(c, recentFailures, &inspections)
		s.report(c, blocker, wait)
	}
	inspections.send(s)
}

// considerEmpty leaves a node to the autoscaler whenever we might be unable to remove it.
func (s *step) considerEmpty(c candidate) {
	switch {
	case s.halt != "" || s.doubt != "" || c.keptBy() != "" || s.now.Before(retryAt(c.record.failures(c.Node))):
	case c.Unripe != "" || c.Early != "" || s.Incomplete || !s.mayLose(c.Node) || (c.MakesRoom && !s.mayMakeRoom()):
		s.keep(c.Node, c.record)
	default:
		s.begin(c, nil)
	}
}

// mayMakeRoom counts one more node that goes for a purchase, unless enough have gone for now.
func (s *step) mayMakeRoom() bool {
	// The largest type of a family costs as much as five of the smallest, and the autoscaler needs a while to see the room.
	const nodesPerServer, pause = 5, 3 * time.Minute
	q := s.queue
	if s.now.Sub(q.madeRoomAt) >= pause {
		q.madeRoom, q.madeRoomAt = 0, s.now
	}
	q.madeRoom++
	return q.madeRoom <= nodesPerServer*max(1, s.Project.Pods.Waiting())
}

// consider begins the candidate's command if it can. Otherwise it says what
// blocks the node until its user acts, or else what the node waits for.
func (s *step) consider(c candidate, recentFailures int, inspections *inspections) (blocker, wait string) {
	if blocker := cmp.Or(s.halt, c.keptBy(), c.Refusal); blocker != "" {
		return blocker, ""
	}
	// A failure from before the node died, or before its user asked, says nothing about this attempt.
	failed := c.record.failures(c.Node)
	isNew := c.record.requestedAt.After(failed.Last.Add(time.Second)) || (c.Dead && c.Kube.Since.After(failed.Last))
	if s.now.Before(retryAt(failed)) && !isNew {
		return fmt.Sprintf("%s; the next attempt is at %s, or once the server's label %s is removed",
			cmp.Or(c.record.lastFailure, "the last attempt failed"), text.Moment(retryAt(failed)), model.FailedDrainsLabel), ""
	}
	if s.doubt != "" {
		return "", s.doubt
	}
	needsSuccessor := c.Load.Pods > 0 || !s.mayLose(c.Node)
	wait = cmp.Or(c.Unripe, c.Early)
	if wait == "" && s.Incomplete {
		wait = "all of the pool's servers to be known"
	}
	if !needsSuccessor && c.Kind.evicts() { // It has no pods to inspect, and takes no turn.
		if wait == "" {
			s.begin(c, nil)
		}
		return "", wait
	}

	var offer *offering.Offer
	wait = cmp.Or(s.awaitedWindow(c), wait, s.turn(c, recentFailures))
	if needsSuccessor && wait == "" {
		offer, wait = s.chooseOffer(c)
	}
	fresh := inspections.consider(s, c, wait == "")
	switch blocker = s.blocker(c, needsSuccessor); {
	case blocker != "" || wait != "":
		return blocker, wait
	case !fresh:
		return "", "a check of its pods"
	}
	s.begin(c, offer)
	return "", ""
}

// turn says what must pass before the pool takes on another command of this kind, or is empty.
func (s *step) turn(c candidate, recentFailures int) string {
	switch {
	case c.Kind == Repair && !s.bought && s.repairs < s.Spec.Replace.MaxSurge:
	case c.Kind == Repair, s.bought, s.moves >= s.Spec.Replace.MaxSurge, s.moves > 0 && c.Kind != Replacement:
		return "its turn"
	case s.Expects(nil, s.now), s.Obstructed && c.Kind != Growth:
		return "the pods that wait for a node, which would take the room on a new one"
	case c.Urgent, c.Kind == Growth:
	case recentFailures >= failingNodes:
		return fmt.Sprintf("%s to pass since the last failures, because %d of the pool's nodes could not be drained", text.Duration(failureWindow), recentFailures)
	case s.Cluster.inGap(s.now):
		return "the autoscaler's turn to remove nodes, until " + text.Clock(s.Cluster.gapEndsAt)
	}
	return ""
}

// chooseOffer returns what to buy, or what to wait for. It returns neither for a repair that is to delete first.
func (s *step) chooseOffer(c candidate) (*offering.Offer, string) {
	// A repair or a request is tried as the back-offs allow, or no new node might ever be asked for.
	cautious := c.Kind != Repair && !c.Urgent
	if why := s.Distrust(s.now); why != "" && cautious {
		return nil, why
	}
	surge := 0
	if c.Surge {
		surge = s.Spec.Replace.MaxSurge
	}
	var refusals []offering.Limit
	among := func(offers offering.Offers) *offering.Offer {
		someFit := slices.ContainsFunc(offers, func(o *offering.Offer) bool { return c.record.misfits[o.Offering] == "" })
		return s.Best(func(o *offering.Offer) bool {
			if !slices.Contains(offers, o) || (someFit && c.record.misfits[o.Offering] != "") {
				return false
			}
			limit := s.SuccessorLimit(o, surge, s.Totals, s.now)
			refusals = append(refusals, limit)
			return limit.Headroom > 0
		})
	}
	offer := among(s.offersFor(c.Proposal, c.Node))
	if offer == nil && c.Kind == Repair { // Any node is better than a dead one.
		offer = among(s.Offers)
	}
	switch {
	case offer != nil && cautious && s.Unproven(offer, s.working, s.now):
		return nil, "the first new nodes to stay Ready for a while"
	case offer != nil:
		return offer, ""
	case c.Kind == Repair && slices.ContainsFunc(refusals, func(l offering.Limit) bool { return l.ForLackOfRoom() || l.Reason == status.OutOfStock }):
		// The dead node may hold the last free slot, and its StatefulSets' pods wait for it to go.
		return nil, ""
	}
	return nil, "a server: " + cmp.Or(refusals...).Why()
}

// working yields each server, and whether its Node works.
func (p *Pool) working(yield func(*server.Server, bool) bool) {
	for i := range p.Nodes {
		if n := &p.Nodes[i]; !yield(n.Server, n.works()) {
			return
		}
	}
}

func (p *Pool) offersFor(proposal Proposal, n *Node) offering.Offers {
	if proposal.Offers != nil {
		return proposal.Offers
	}
	if p.Spec.Replace.Consolidate && !proposal.Dead {
		if offers := p.Holding(&n.Server.Server, n.Load); len(offers) > 0 {
			return offers
		}
	}
	return p.Successors(&n.Server.Server)
}

// blocker is what the latest inspection found in the way.
func (s *step) blocker(c candidate, needsSuccessor bool) string {
	found := c.record.inspection
	if found.blocker != "" || !needsSuccessor || len(found.misfits) == 0 {
		return found.blocker
	}
	offers := s.offersFor(c.Proposal, c.Node)
	if slices.ContainsFunc(offers, func(o *offering.Offer) bool { return found.misfits[o.Offering] == "" }) {
		return ""
	}
	return found.misfits[offers[0].Offering]
}

// begin starts a command, with a purchase unless the offer is nil.
func (s *step) begin(c candidate, offer *offering.Offer) {
	command := &Command{Proposal: c.Proposal, Deadline: s.now.Add(Allowance(s.Pool.Pool)), Server: c.ID, Node: c.Kube.Name, buys: offer != nil}
	command.window = s.window
	command.takesOver = autoscaler.DrainAbandoned(c.Kube, s.now)
	c.record.command, c.record.held = command, true
	s.count(command)
	if command.buys {
		command.Stage, s.bought = Buying, true
		s.tell(notice.Replacing, c.Node, c.Because)
		if c.Partner != nil {
			s.beginFollower(command, c.Partner)
		}
		s.do(Buy{Replaces: c.ID, AlsoReplaces: command.follower, Offer: offer, Why: "to replace " + c.Name + ", because " + c.Because})
		return
	}
	command.Stage = Draining
	s.countAsLeaving(c.Node)
	s.tell(notice.Removing, c.Node, c.Because)
	s.do(Drain{command})
}

func (s *step) beginFollower(leader *Command, n *Node) {
	leader.Partner = nil
	follower := *leader
	follower.Server, follower.Node, follower.leader = n.ID, n.Kube.Name, leader.Server
	leader.follower = n.ID
	r := s.recordOf(n)
	r.command, r.held = &follower, true
	s.countAsLeaving(n)
	s.tell(notice.Replacing, n, leader.Because)
}

// report puts the candidate's state into the status, and tells of a blocker that lasts.
func (s *step) report(c candidate, blocker, wait string) {
	r := c.record
	r.note.ReplaceReason, r.note.Replacement = string(c.Reason), "to be replaced, because "+c.Because+"; "
	switch {
	case r.command != nil:
		r.note.Stage = string(r.command.Stage)
		r.note.Replacement += r.command.progress(nil)
	case s.Spec.Disruption.Paused:
		r.note.Replacement += "waits, because " + Paused
		blocker = ""
	case blocker != "":
		r.note.Replacement += "blocked: " + blocker
	default:
		r.note.Replacement += "waits for " + wait
	}
	if blocker == "" {
		r.blockedSince, r.toldOfBlock = time.Time{}, false
		return
	}
	if c.Kind == Saving || c.Kind == Growth {
		if c.Reason != Downsize {
			r.refuse(c.Proposal, s.now)
		}
		return
	}
	r.blockedSince = cmp.Or(r.blockedSince, s.now)
	r.note.Blocked = s.now.Sub(r.blockedSince) >= briefBlock
	if r.note.Blocked && !r.toldOfBlock {
		r.toldOfBlock = true
		topic := notice.ReplacementBlocked
		if c.Dead {
			topic = notice.NodeLeftAlone
		}
		s.tell(topic, c.Node, blocker)
	}
}
