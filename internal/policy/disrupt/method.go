// Package disrupt decides which nodes go although the autoscaler has not asked for it, and
// what replaces them. Each reason has a file of its own, and a Queue carries them all out:
// it buys the new node, has the old one drained, and has it deleted.
package disrupt

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// Reason is why a node goes.
type Reason string

// method is one reason. It is asked about each node in every loop, also while
// a command for the node is under way, which is undone once no method answers.
type method func(p *Pool, n *Node, now time.Time) (Proposal, bool)

// methods come in the order of their urgency. The first that answers decides.
var methods = []struct {
	reason  Reason
	propose method
}{
	{Requested, requested}, {Dead, dead}, {Abandoned, abandoned}, {Outdated, outdated}, {Aged, aged},
	{Empty, empty}, {Upsize, upsize}, {Fallback, fallback}, {Merge, merge}, {Downsize, downsize},
}

// Removals lists every reason, as that for which a server has gone.
func Removals() (removals []server.Removal) {
	for _, method := range methods {
		removals = append(removals, server.Removal(method.reason))
	}
	return removals
}

// Proposal is a reason to remove one node, and its terms.
type Proposal struct {
	Reason Reason
	// Because words the reason.
	Because string
	Kind    Kind
	// Offers may supply the new node. Nil means those that suit the old node's pods best.
	Offers offering.Offers
	// Surge lets the new node pass the pool's maximum by maxSurge.
	Surge   bool
	Caution fit.Caution
	// Dead is set if the node is down, so its pods cannot be evicted. The node is deleted only while it still is.
	Dead bool
	// Urgent lets the command run outside the pool's windows, and sooner than the pauses after failures allow.
	Urgent bool

	// MakesRoom is set if the node goes only so that a server can be bought.
	MakesRoom bool
	// Partner is a second node that the new one is to replace.
	Partner *Node

	// Refusal says why the node stays until its user acts.
	Refusal string
	// Unripe says what must still pass before the node may be touched.
	Unripe string
	// Early says what a command waits for before it begins. One that has begun goes on.
	Early string
}

// Kind is the sort of command that a proposal leads to.
type Kind uint8

// The kinds.
const (
	// Replacement buys a new node unless the old one is empty and the pool can do without it.
	Replacement Kind = iota
	// Repair is the replacement of a node that does no work. It evicts nothing,
	// waits for no other kind, and deletes first if there is no room to buy.
	Repair
	// Saving is a replacement that only saves money. One runs at a time, and nobody is alerted if it cannot.
	Saving
	// Growth is a replacement for the sake of waiting pods, which any other would wait for.
	Growth
	// Expiry removes an empty node. Until then the node is kept from the autoscaler.
	Expiry
)

// evicts is true of the kinds that move running pods.
func (k Kind) evicts() bool { return k != Repair && k != Expiry }

func propose(p *Pool, n *Node, now time.Time) (proposal Proposal, urgency int, found bool) {
	if n.Phase() != server.Ready || n.Visibility != server.Announced || n.Kube.Name == "" {
		return Proposal{}, 0, false
	}
	for urgency, method := range methods {
		if proposal, found := method.propose(p, n, now); found {
			proposal.Reason = method.reason
			return proposal, urgency, true
		}
	}
	return Proposal{}, 0, false
}
