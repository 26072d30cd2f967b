package server

import (
	"slices"
	"time"
)

// Event is something that has happened to a server.
type Event string

// What comes of a create and a launch.
const (
	CreateSending  Event = "create is sent"
	CreateAccepted Event = "create accepted, or found by name"
	CreateRefused  Event = "no server came of it"
	OutcomeUnknown Event = "outcome unknown"
	LaunchResumed  Event = "launch resumed"
	LaunchEnded    Event = "launch ended"
	LaunchFailed   Event = "launch provably failed"
	StartedLate    Event = "started after its timeout"
)

// What listings and Nodes show.
const (
	Claimed        Event = "claimed by its labels"
	Released       Event = "too old to be presumed ours"
	NodeSeen       Event = "Node seen"
	NodeReady      Event = "Node is Ready"
	ListedDeleting Event = "listed as deleting"
	ListedAlive    Event = "listed as alive"
	Vanished       Event = "deleted or relabelled"
)

// What the autoscaler asks for, and what comes of that.
const (
	OrderCancelled     Event = "order taken back"
	DeleteUnregistered Event = "autoscaler gives it up"
	DeleteDrained      Event = "autoscaler has drained it"
	DeletePromised     Event = "autoscaler is told yes"
	DeleteCancelled    Event = "delete called off"
	// Retired is a server that we have drained ourselves.
	Retired Event = "we have drained it"
	// Reappeared is a drained server whose delete was accepted and then failed.
	Reappeared Event = "drained, and back after its delete"
)

// guard narrows a transition. The empty guard always holds.
type guard string

const (
	always      guard = ""
	withNode    guard = "a Node has its id or name"
	withoutNode guard = "no Node has its id or name"
	neverJoined guard = "it never had a Node"
	ourLaunch   guard = "it has our launch label"
	presumed    guard = "it is only presumed ours"
)

type transition struct {
	from []Phase
	on   Event
	when guard
	to   Phase
}

var (
	ordered  = []Phase{Queued, Creating, Unconfirmed, Cancelled}
	nodeless = []Phase{Inherited, Starting, AwaitingNode}
	joined   = []Phase{Registered, Ready}
	doomed   = []Phase{Discarding, DeleteAsked, Deleting}
	inTarget = slices.Concat(nodeless, joined)
)

// table holds every change of phase. The first row that fits applies.
var table = []transition{
	{[]Phase{Queued}, CreateSending, always, Creating},
	{[]Phase{Queued}, OrderCancelled, always, Gone},
	{[]Phase{Creating, Unconfirmed}, OrderCancelled, always, Cancelled},
	{[]Phase{Creating}, OutcomeUnknown, always, Unconfirmed},
	{ordered, CreateRefused, always, Gone},
	{[]Phase{Cancelled}, CreateAccepted, withoutNode, Discarding},
	{[]Phase{Creating, Unconfirmed, Cancelled}, CreateAccepted, always, Starting},

	{[]Phase{Unclaimed}, Claimed, ourLaunch, Inherited},
	{[]Phase{Unclaimed}, Claimed, always, AwaitingNode},
	{nodeless, Released, presumed, Unclaimed},
	{[]Phase{Inherited}, LaunchResumed, always, Starting},
	{[]Phase{Starting}, LaunchEnded, always, AwaitingNode},
	{[]Phase{Starting}, LaunchFailed, withNode, AwaitingNode},
	{[]Phase{Starting}, LaunchFailed, always, Discarding},
	{[]Phase{Discarding}, StartedLate, neverJoined, Inherited},

	{slices.Concat(nodeless, []Phase{Unclaimed}), NodeSeen, always, Registered},
	{[]Phase{Registered}, NodeReady, always, Ready},

	{nodeless, DeleteUnregistered, presumed, Unclaimed},
	{inTarget, DeleteUnregistered, withoutNode, Discarding},
	{joined, DeleteDrained, always, DeleteAsked},
	{[]Phase{DeleteAsked}, DeletePromised, always, Deleting},
	{[]Phase{Ready}, Retired, always, Deleting},
	{[]Phase{Unclaimed}, Reappeared, always, Deleting},
	{doomed, DeleteCancelled, always, restored},

	{inTarget, ListedDeleting, always, DeletedByOther},
	{[]Phase{DeletedByOther}, ListedAlive, always, restored},
	{slices.Concat(inTarget, doomed, []Phase{Unclaimed, DeletedByOther}), Vanished, always, Gone},
}

// Apply moves the server on, and reports whether the event means anything in its
// phase. hasNode says whether a Node with its provider id or its name exists now.
func (s *Server) Apply(event Event, hasNode bool, now time.Time) bool {
	at := slices.IndexFunc(table, func(t transition) bool {
		return t.on == event && slices.Contains(t.from, s.phase) && s.passes(t.when, hasNode)
	})
	// Nothing claims a trial server, not even its Node.
	if at < 0 || (s.Trial && s.phase == Unclaimed && event != Vanished) {
		return false
	}
	if (event == NodeSeen || event == Reappeared) && !s.HadNode() {
		s.RegisteredAt = now
	} else if event == NodeReady {
		s.ReadyAt = now
	}
	if table[at].to == Unclaimed {
		s.Origin = Unknown
	}
	switch to := table[at].to; {
	case to != restored:
		s.phase = to
	case !s.ReadyAt.IsZero():
		s.phase = Ready
	case s.HadNode():
		s.phase = Registered
	default:
		s.phase = AwaitingNode
	}
	return true
}

func (s *Server) passes(g guard, hasNode bool) bool {
	switch g {
	case withNode:
		return hasNode
	case withoutNode:
		return !hasNode
	case neverJoined:
		return !s.HadNode()
	case ourLaunch:
		return s.Flow.Known()
	case presumed:
		return s.Origin == Presumed
	case always:
	}
	return true
}
