package server

// Phase is where a server is in its life.
type Phase uint8

// The phases.
const (
	// Queued is an order whose create has not been sent.
	Queued Phase = iota
	// Creating awaits the answer to its create.
	Creating
	// Unconfirmed is an order that we gave up, although its create may have worked.
	Unconfirmed
	// Cancelled is an order that the autoscaler took back after its create was sent.
	Cancelled
	// Unclaimed exists, and is not known to be ours.
	Unclaimed
	// Inherited was launched by an earlier process, with an outcome that we have yet to read.
	Inherited
	// Starting awaits the actions of its launch.
	Starting
	// AwaitingNode needs nothing more from Hetzner.
	AwaitingNode
	// Registered has a Node that has not been Ready yet.
	Registered
	// Ready has a Node that has been Ready.
	Ready
	// Discarding is being deleted without a drain. Any Node calls that off.
	Discarding
	// DeleteAsked was drained, and the autoscaler awaits our answer.
	DeleteAsked
	// Deleting was drained and will go: the autoscaler was told so, or we drained it.
	Deleting
	// DeletedByOther is being deleted by someone else.
	DeletedByOther
	// Gone no longer exists, or never did.
	Gone

	// restored is the table's shorthand for AwaitingNode, Registered or Ready, as far as the server had come.
	restored
)

var phaseNames = [...]string{
	"Queued", "Creating", "Unconfirmed", "Cancelled", "Unclaimed", "Inherited", "Starting", "AwaitingNode",
	"Registered", "Ready", "Discarding", "DeleteAsked", "Deleting", "DeletedByOther", "Gone", "Restored",
}

func (p Phase) String() string { return phaseNames[p] }

// InTarget is true if the server counts in its group's target size.
func (p Phase) InTarget() bool { return p.Ordering() || (p >= Inherited && p <= Ready) }

// Counted is true if the server counts against its pool's maximum.
func (p Phase) Counted() bool { return p != Unclaimed && p != Gone }

// Ordering is true of an order in the target that has no server yet.
func (p Phase) Ordering() bool { return p == Queued || p == Creating }

// Pending is true while the pool waits for the server's Node to be Ready.
func (p Phase) Pending() bool { return p.InTarget() && p != Ready }

// Doomed is true while we are the ones who delete the server.
func (p Phase) Doomed() bool { return p == Discarding || p == DeleteAsked || p == Deleting }

// Leaving is true while anyone deletes the server.
func (p Phase) Leaving() bool { return p.Doomed() || p == DeletedByOther }
