package sim

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// Server is a copy of a server's state at one moment.
type Server struct {
	ID                         int64
	Name, ServerType, Location string
	Architecture               hcloud.Architecture
	// Cores, MemoryGB and DiskGB are the advertised sizes.
	Cores, MemoryGB, DiskGB int
	Status                  hcloud.ServerStatus
	Labels                  map[string]string
	UserData                string
	ImageID                 int64
	// ImageName is empty for a snapshot.
	ImageName string
	// Networks holds only the attaches that have ended well.
	Networks           []Attachment
	Firewalls, SSHKeys []int64
	PlacementGroup     int64
	// PrimaryIPs holds the ids of the addresses that the user owns.
	PrimaryIPs []int64
	IPv4, IPv6 bool
	Protected  bool
	// ByHand marks a server from AddServer.
	ByHand  bool
	Created time.Time
	// RunningSince is when the server last got power, and zero if it never did.
	RunningSince time.Time
	// Failed means that an action of the launch failed, or that a step of it was refused for good.
	Failed bool
	// Stuck means that an action has begun that will never end.
	Stuck bool
	// Busy means that an action runs.
	Busy bool
	Gone bool
}

// Healthy reports whether the server runs after a launch in which nothing went wrong.
func (s Server) Healthy() bool {
	return s.Status == hcloud.ServerStatusRunning && !s.Failed && !s.Stuck && !s.Gone
}

// Attachment is a server's address in a network.
type Attachment struct {
	Network int64
	IP      netip.Addr
}

// Actor is who deleted a server.
type Actor string

// The actors.
const (
	ByAPI  Actor = "api"
	ByHand Actor = "hand"
	// ByHetzner is the work of Quirks.FailedCreateVanishes.
	ByHetzner Actor = "hetzner"
)

// Deletion is an accepted delete.
type Deletion struct {
	Time time.Time
	By   Actor
	// Server is the state just before.
	Server Server
	// Undone means that the delete action fails and the server comes back.
	Undone bool
}

// Servers returns the living servers, oldest first, whatever lists show.
func (c *Cloud) Servers() []Server { return c.snapshots(false) }

// Created returns every server that the project ever had, oldest first.
func (c *Cloud) Created() []Server { return c.snapshots(true) }

// Server returns a living server.
func (c *Cloud) Server(id int64) (found Server, ok bool) {
	ok = c.withServer(id, func(s *server) { found = s.snapshot() })
	return found, ok
}

// Deletions returns every accepted delete, oldest first.
func (c *Cloud) Deletions() []Deletion {
	defer c.enter().Unlock()
	return slices.Clone(c.fleet.deletions)
}

func (c *Cloud) snapshots(withGone bool) (servers []Server) {
	defer c.enter().Unlock()
	for _, s := range c.fleet.all {
		if withGone || !s.gone {
			servers = append(servers, s.snapshot())
		}
	}
	return servers
}

func (s *server) snapshot() Server {
	spec := s.serverType.spec
	out := Server{
		ID: s.ID, Name: s.Name, ServerType: spec.name, Location: s.location.Name,
		Architecture: s.serverType.architecture(), Cores: spec.cores, MemoryGB: spec.memory, DiskGB: spec.disk,
		Status: s.status, Labels: maps.Clone(s.Labels), UserData: s.userData, ImageID: s.image.ID, ImageName: s.image.Name,
		SSHKeys: slices.Clone(s.sshKeys), IPv4: s.ipv4, IPv6: s.ipv6, Protected: s.protected, ByHand: s.byHand,
		Created: s.accepted, RunningSince: s.runningSince, Failed: s.failed, Stuck: s.stuck, Busy: s.busy(), Gone: s.gone,
	}
	for _, a := range s.attachments {
		if a.done {
			out.Networks = append(out.Networks, Attachment{a.network.ID, a.ip})
		}
	}
	for _, f := range s.firewalls {
		out.Firewalls = append(out.Firewalls, f.ID)
	}
	for _, ip := range s.addresses {
		out.PrimaryIPs = append(out.PrimaryIPs, ip.ID)
	}
	if s.placementGroup != nil {
		out.PlacementGroup = s.placementGroup.ID
	}
	return out
}
