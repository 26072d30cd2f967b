package server

// Visibility is how a server in the target is shown to the autoscaler. From 1.36
// the autoscaler counts a booting server only if that very process asked for it,
// so any other is left out of its answers.
type Visibility uint8

// The values of Visibility.
const (
	// Announced is an ordinary member of its group.
	Announced Visibility = iota
	// Unannounced is announced once its Node is Ready, or when a scale-up adopts it in place of buying.
	Unannounced
	// Successor is announced when the node that it replaces goes, or when a scale-up adopts it.
	Successor
	// SetAside is overdue, and in a group that takes no pods. It is announced if its Node turns Ready after all.
	SetAside
)

// Hidden is true while the autoscaler is not told of the server.
func (v Visibility) Hidden() bool { return v == Unannounced || v == Successor }

// Join is how far the wait for a server's Node has come. It only moves forwards.
type Join uint8

// The values of Join.
const (
	// Unobserved may have had a Ready Node all along.
	Unobserved Join = iota
	// Awaited has been seen without a Ready Node.
	Awaited
	// TimedOut has backed its offering off.
	TimedOut
	// Superseded was built from settings that have changed since, and says nothing about the new ones.
	Superseded
)

// Advance moves the wait on, unless it has come further.
func (j *Join) Advance(to Join) { *j = max(*j, to) }

// SeenJoining reports whether this process knows that the server's Node is new.
func (s *Server) SeenJoining() bool { return s.Join != Unobserved || s.Origin == Ordered }

// Launch says whether a worker follows the actions of the server's launch.
type Launch uint8

// The values of Launch.
const (
	NotFollowed Launch = iota
	Followed
	// Failed has provably failed, and the server is not gone yet.
	Failed
)
