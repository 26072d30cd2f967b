package server

// Removal is why a server has gone, in one word. A command of the provider's gives its own reason.
type Removal string

// The removals that no command has asked for.
const (
	ScaledDown     Removal = "scale-down"
	NeverJoined    Removal = "not-joined"
	FailedLaunch   Removal = "failed-launch"
	OrderWithdrawn Removal = "order-cancelled"
	ByOthers       Removal = "deleted-by-others"
)

// RemovalBy says why an event has a server deleted, in one word and for people.
func RemovalBy(event Event) (Removal, string) {
	switch event { //nolint:exhaustive // Few events delete a server.
	case DeleteUnregistered:
		return NeverJoined, "it never joined the cluster"
	case LaunchFailed:
		return FailedLaunch, "its launch failed"
	case CreateAccepted:
		return OrderWithdrawn, "its order was taken back"
	case Vanished:
		return ByOthers, "someone else deleted it"
	}
	return ScaledDown, "the autoscaler drained it"
}
