// Package server holds what is known of one server, and the state machine that
// alone moves it from phase to phase.
package server

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// QuickestJoin is the age below which no server is expected to have a Node.
const QuickestJoin = time.Minute

// Origin is why a server is taken for this cluster's. A Node with its provider
// id proves that too, whatever the origin.
type Origin uint8

// The origins.
const (
	// Unknown may be another cluster's.
	Unknown Origin = iota
	// Ordered was created by this process.
	Ordered
	// Labelled carries the cluster's UID, and was still joining when this process began to work.
	Labelled
	// Presumed may be ours by its labels, or a neighbour's. It is counted while it may still join, and is deleted only if its launch failed.
	Presumed
)

// Server is one server, or the order for one.
type Server struct {
	// Server is Hetzner's latest reply. Until there is one, it is what we ordered, with no ID.
	model.Server
	Origin Origin

	// OrderedAt is shared by the servers of one scale-up.
	OrderedAt time.Time
	// KnownAt is when we first had a reply about it, and ReadAt when we last had.
	KnownAt, ReadAt time.Time
	// StartedAt is when we first knew it to have power.
	StartedAt time.Time
	// SlowUntil is the end of a launch that took longer than QuickestJoin.
	SlowUntil             time.Time
	RegisteredAt, ReadyAt time.Time

	// Problem says what holds its create or its delete up.
	Problem string
	// ToldOfTaint is set once its user has heard that a taint keeps pods off its Node.
	ToldOfTaint bool

	Launch     Launch
	Visibility Visibility
	Join       Join
	// Optional marks a successor: no pod waits for it, so its failure closes nothing for pods.
	Optional bool
	// BoughtFor is the number of the newest pod that waited when it was ordered for pods, and otherwise 0.
	BoughtFor int
	// BootedRescue is set if its history shows that its owner has sent it into the rescue system.
	BootedRescue bool

	phase Phase
}

// Order returns a server that is yet to be created.
func Order(wanted model.Server, now time.Time) Server {
	return Server{Server: wanted, Origin: Ordered, OrderedAt: now, Optional: wanted.Replaces != 0, phase: Queued}
}

// Listed returns a server that a listing has shown, and that is not yet claimed.
func Listed(listed model.Server, origin Origin, now time.Time) Server {
	return Server{Server: listed, Origin: origin, OrderedAt: listed.CreatedAt, KnownAt: now, Optional: listed.Replaces != 0, phase: Unclaimed}
}

// Read takes in a reply of Hetzner's about the server.
func (s *Server) Read(reply model.Server, now time.Time) {
	s.Server, s.ReadAt = reply, now
	if s.Status == model.Running && s.StartedAt.IsZero() {
		s.StartedAt = now
	}
}

// Phase returns where the server is in its life.
func (s *Server) Phase() Phase { return s.phase }

// InstanceID is the id by which the autoscaler knows the server.
func (s *Server) InstanceID() string {
	if s.ID == 0 {
		return model.AliasPrefix + s.Name
	}
	return model.ProviderID(s.ID)
}

// HasRun reports whether the server is known to have had power, and so may have joined.
func (s *Server) HasRun() bool { return !s.StartedAt.IsZero() || s.HadNode() }

// HadNode reports whether a Node with the server's provider id has ever been seen.
func (s *Server) HadNode() bool { return !s.RegisteredAt.IsZero() }

// Age counts from the order until Hetzner has dated the server.
func (s *Server) Age(now time.Time) time.Duration {
	if s.ID == 0 {
		return now.Sub(s.OrderedAt)
	}
	return max(0, now.Sub(s.CreatedAt))
}

// Waited is how long the server has had to join. A launch that is slow, or that
// we hold back, says nothing about the user data and has its own timeout.
func (s *Server) Waited(now time.Time) time.Duration {
	switch {
	case s.ID == 0 || (s.phase == Starting && s.Status != model.Running):
		return 0
	case !s.SlowUntil.IsZero():
		return now.Sub(s.SlowUntil)
	case s.Origin == Ordered:
		return now.Sub(s.KnownAt)
	}
	return s.Age(now)
}

// Overdue reports whether the server has had all of its time to join.
// A successor gets twice that, since no pod waits for it.
func (s *Server) Overdue(readyTimeout time.Duration, now time.Time) bool {
	if s.Visibility == Successor {
		readyTimeout *= 2
	}
	return s.Waited(now) >= readyTimeout
}

// Expected reports whether the autoscaler counts on the server for waiting pods.
func (s *Server) Expected(readyTimeout time.Duration, now time.Time) bool {
	return s.phase.Pending() && s.Visibility == Announced && !s.Overdue(readyTimeout, now)
}

// Booting reports whether Hetzner is still at work on a server in the target.
func (s *Server) Booting(creationTimeout time.Duration, now time.Time) bool {
	switch {
	case s.HadNode():
		return false
	case s.ID == 0, s.Status == model.Initializing, s.Status == model.Starting:
		return true
	case s.phase == Starting:
		return s.Origin == Ordered || s.Status != model.Running
	}
	// Off is normal halfway through a create that is not ours.
	return s.Status == model.Off && s.Age(now) < creationTimeout
}
