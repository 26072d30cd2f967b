package hetzner

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch"
)

const (
	providerIDPrefix = "hcloud://"
	// aliasPrefix makes an instance id from a name, for a server that has no id
	// yet. It stays valid afterwards: the autoscaler may send it back much later.
	aliasPrefix = "hcloud-pending://"
)

// stage is where a server is in its life.
type stage int

const (
	requested stage = iota // The create has not been accepted.
	launching              // Its actions are awaited.
	settled                // Nothing is awaited from Hetzner.
	deleting               // It has left the target, and is not yet gone.
	doubtful               // It has left the target, and its create may have worked.
	gone
)

func (s stage) inTarget() bool { return s <= settled }

// server is our record of one server, or of the order for one.
type server struct {
	name string
	id   int64
	pool *pool
	// group is nil for a server that may be another cluster's.
	group *NodeGroup
	stage stage

	// What Hetzner last said.
	offering                   config.Offering
	status                     hcloud.ServerStatus
	created                    time.Time
	flow                       launch.Flow
	hash                       string
	fallback                   bool
	ipv4, ipv6, privateAddress bool
	// heardAt is when a reply last showed that it exists.
	heardAt time.Time

	// cohort is when it was asked for, which the servers of a batch share.
	cohort time.Time
	// found marks a server that we learnt of from a listing.
	found bool
	// startedAt is set if its launch was so slow that the wait for its Node counts from there.
	startedAt time.Time
	// unexamined marks a found server whose launch may need resuming or cleaning up.
	unexamined bool

	batch *batch
	// sent is set once a create has left, after which the order cannot be recalled.
	sent bool
	// unwanted marks a doubtful order that the autoscaler has deleted.
	unwanted     bool
	cancelLaunch context.CancelFunc
	// deletion is nil unless we are the ones who delete it.
	deletion *deletion
	failed   bool
	// problem says what holds its create or its delete up.
	problem string

	nodeState
}

func (s *server) instanceID() string {
	if s.id == 0 {
		return aliasPrefix + s.name
	}
	return providerIDPrefix + strconv.FormatInt(s.id, 10)
}

func isAlias(instanceID string) bool { return strings.HasPrefix(instanceID, aliasPrefix) }

// parseProviderID accepts only a cloud server's id in the form that the cloud
// controller manager writes. Robot servers share the prefix, as hcloud://bm-1.
func parseProviderID(providerID string) (id int64, ok bool) {
	digits, ok := strings.CutPrefix(providerID, providerIDPrefix)
	if !ok || digits == "" || digits[0] < '1' || digits[0] > '9' {
		return 0, false
	}
	if id, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return id, true
	}
	return 0, false
}

type serverSet map[*server]struct{}

func (set serverSet) put(s *server, member bool) {
	if member {
		set[s] = struct{}{}
	} else {
		delete(set, s)
	}
}

// grave remembers a server that is gone, since a listing may still show it.
type grave struct {
	at      time.Time
	drained bool
}

// serversCache is the one view of our servers that every read is answered from.
type serversCache struct {
	byID map[int64]*server
	// byName is keyed in lower case, as Nodes are named.
	byName map[string]*server
	graves map[int64]grave
}

func newServersCache() serversCache {
	return serversCache{byID: map[int64]*server{}, byName: map[string]*server{}, graves: map[int64]grave{}}
}

func (c *serversCache) named(name string) *server { return c.byName[strings.ToLower(name)] }

func (c *serversCache) byInstanceID(instanceID string) *server {
	if isAlias(instanceID) {
		return c.named(strings.TrimPrefix(instanceID, aliasPrefix))
	}
	id, _ := parseProviderID(instanceID)
	return c.byID[id]
}

// move is the only way in which a server changes stage or group, so that every
// index and every size follows from the same record.
func (c *serversCache) move(s *server, to stage, group *NodeGroup) {
	if s.group != nil {
		delete(s.group.members, s)
		delete(s.group.leaving, s)
	}
	s.stage, s.group = to, group
	if group != nil {
		group.members.put(s, to.inTarget())
		group.leaving.put(s, !to.inTarget() && to != gone)
	}
	s.pool.awaited.put(s, group != nil && to.inTarget() && !s.arrived)

	if to != launching && s.cancelLaunch != nil {
		s.cancelLaunch()
		s.cancelLaunch = nil
	}
	if to == gone {
		c.bury(s)
		return
	}
	c.byName[strings.ToLower(s.name)] = s
	if s.id != 0 {
		c.byID[s.id] = s
	}
}

func (c *serversCache) advance(s *server, to stage) { c.move(s, to, s.group) }

func (c *serversCache) bury(s *server) {
	c.forgetName(s)
	if s.id != 0 {
		delete(c.byID, s.id)
		c.graves[s.id] = grave{at: time.Now(), drained: s.deletion != nil && s.deletion.drained}
	}
}

// release forgets a server that exists and is no longer ours.
func (c *serversCache) release(s *server) {
	c.advance(s, gone)
	delete(c.graves, s.id)
}

func (c *serversCache) forgetName(s *server) {
	if c.named(s.name) == s {
		delete(c.byName, strings.ToLower(s.name))
	}
}

// update copies what a reply says about the server.
func (c *serversCache) update(s *server, from *hcloud.Server) {
	if s.name != from.Name {
		c.forgetName(s)
		s.name = from.Name
		c.byName[strings.ToLower(s.name)] = s
	}
	s.id, s.status, s.heardAt = from.ID, from.Status, time.Now()
	s.flow, s.hash = launch.Flow(from.Labels[config.LaunchLabel]), from.Labels[config.HashLabel]
	s.fallback = from.Labels[config.FallbackLabel] != ""
	s.ipv4, s.ipv6 = !from.PublicNet.IPv4.IsUnspecified(), !from.PublicNet.IPv6.IsUnspecified()
	s.privateAddress = len(from.PrivateNet) > 0
	if from.ServerType != nil && from.Location != nil {
		s.offering = config.Offering{ServerType: from.ServerType.Name, Location: from.Location.Name}
	}
}
