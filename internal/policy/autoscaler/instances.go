package autoscaler

import (
	"slices"
	"time"
)

// together is how close failures must be to be reported as one event.
const together = time.Second

// Instance is a server, or an order for one, as the autoscaler sees it.
type Instance struct {
	// ID equals the provider id of the server's Node, once the server exists.
	ID    string
	State InstanceState
	// Error is set on a failed instance, which stays until the autoscaler deletes it.
	Error *InstanceError
}

// InstanceState has the values of the autoscaler's type of that name.
type InstanceState int

// The states of an Instance.
const (
	InstanceRunning InstanceState = iota + 1
	InstanceCreating
	InstanceDeleting
)

// InstanceError says why an instance failed.
type InstanceError struct {
	// OutOfResources is true for a lack of stock, quota or room.
	OutOfResources bool
	Code, Message  string
}

// Unreported holds a group's latest failures that the autoscaler has not heard of. From 1.36
// it stops counting the booting servers of a group that it has backed off, and buys them
// again elsewhere. So it hears of failures only when no other server is on its way.
type Unreported []unreported

type unreported struct {
	Instance
	at time.Time
}

// Add records a failure, and forgets those that are too old to be part of the same event.
func (u *Unreported) Add(id string, failure InstanceError, now time.Time) {
	*u = slices.DeleteFunc(*u, func(old unreported) bool { return now.Sub(old.at) > together })
	*u = append(*u, unreported{Instance{ID: id, State: InstanceCreating, Error: &failure}, now})
}

// Remove takes back the failure of an instance.
func (u *Unreported) Remove(id string) {
	*u = slices.DeleteFunc(*u, func(old unreported) bool { return old.ID == id })
}

// Take returns the failed instances, which are now to be reported.
func (u *Unreported) Take() (failed []Instance) {
	for _, failure := range *u {
		failed = append(failed, failure.Instance)
	}
	*u = nil
	return failed
}
