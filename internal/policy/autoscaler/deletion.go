package autoscaler

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// longestDeletion adds up the defaults of the autoscaler's timeouts for evicting, stopping and deleting.
	longestDeletion = 15 * time.Minute
	// watchLag is how far a working watch may be behind the API server.
	watchLag = time.Second
)

// Deletion tells whether the autoscaler may be deleting one Node.
//
// The autoscaler counts a deletion under the id of the Node's group, and looks that
// id up again at the end. If the two differ it never frees its only drain slot, and
// drains no node in the cluster until it restarts. Were that to be fixed, Nodes
// would only change their groups a little later than they could.
type Deletion struct {
	// removable is set once this loop has shown the Node as one that may be removed.
	removable bool
	// removableUntil is the end of the latest loop that did.
	removableUntil time.Time
	// group is the id that the autoscaler has been told since groupSince.
	group      string
	groupSince time.Time
}

// Shown records an answer about the Node.
func (d *Deletion) Shown(group string, removable bool, now time.Time) {
	if d.removable = d.removable || removable; group != d.group {
		d.group, d.groupSince = group, now
	}
}

// BeginLoop records that a loop has ended. Each deletion that it began has tainted its Node by then.
func (d *Deletion) BeginLoop(now time.Time) {
	if d.removable {
		d.removable, d.removableUntil = false, now
	}
}

// RuledOut reports whether no deletion can be under way. The Node is what Kubernetes
// showed at seenAt, which is zero without access.
func (d *Deletion) RuledOut(node model.Node, seenAt, now time.Time) bool {
	overByNow := func(began time.Time) bool { return now.Sub(began) > longestDeletion }
	switch {
	case d.removable:
		return false
	case Draining(node):
		return overByNow(d.removableUntil) && overByNow(taintedAt(node, DeletionTaint))
	}
	return overByNow(d.removableUntil) || seenAt.After(d.removableUntil.Add(watchLag))
}

// DrainAbandoned reports whether the autoscaler tainted the Node so long ago that its deletion is over. It does not lift the taint.
func DrainAbandoned(node model.Node, now time.Time) bool {
	return Draining(node) && now.Sub(taintedAt(node, DeletionTaint)) > longestDeletion
}

// BeganElsewhere reports whether the Node was tainted before this process first named its
// present group. An error is then the safe answer, since it ends the deletion under the old id.
func (d *Deletion) BeganElsewhere(node model.Node) bool {
	return Draining(node) && taintedAt(node, DeletionTaint).Before(d.groupSince.Truncate(time.Second))
}
