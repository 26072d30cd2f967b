// Package fleet is the provider's state: its pools, their groups and their servers. Events
// go in through the methods of Fleet, which asks the policies what follows from them, and
// effects come out for the workers to carry out. It has no clock, lock, logger or client.
package fleet

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// View is the state. None of its methods changes it.
type View struct {
	// project holds the state that the policies read too. The next three fields point into it.
	project  *offering.Project
	nodes    *nodeview.View
	pods     *podview.View
	backoffs *backoff.Table

	reloadProblem string
	identity      model.Identity
	hasKubernetes bool
	// catalogFailing keeps an outage to one line in the log.
	catalogFailing bool

	pools  []*pool
	byPool map[string]*pool
	// groups also holds those that were dropped in this loop.
	groups map[string]*Group

	byID map[int64]*Server
	// byName is keyed in lower case.
	byName     map[string]*Server
	tombstones map[int64]tombstone
	// failed holds the group of each failed instance that the autoscaler has yet to delete.
	failed map[string]*Group
	// awaitingMove holds the servers that could not change their group in this loop.
	awaitingMove serverSet
	disruption   disrupt.Cluster

	autoscalerState
	activity
}

// autoscalerState is what we know of the autoscaler.
type autoscalerState struct {
	caller   autoscaler.Presence
	client   autoscaler.Client
	expander offering.Expander
	// chosen holds what our expander has agreed to in this loop.
	chosen map[*Group]offering.Choice
	// startedAt is when its present process first called, if we saw that.
	startedAt time.Time
	// readopting lasts from then until a loop in which it has not asked for servers.
	readopting, asked bool
}

// Fleet is the state, with the methods that change it.
type Fleet struct {
	View
	// randomHex gives 16 digits for a server's name.
	randomHex func() string
	// records counts the servers that have had one, which gives them their order.
	records int
	// snapshots is reused for each pool in each loop.
	snapshots []disrupt.Node
	effects   []Effect
	logged    map[model.Finding]bool
}

// Surroundings is what a fleet is told of the world at its start.
type Surroundings struct {
	Flags                      autoscaler.Flags
	HasKubernetes, HasExpander bool
	RandomHex                  func() string
}

// New returns a fleet on standby.
func New(cfg *model.Config, around Surroundings, now time.Time) *Fleet {
	project := &offering.Project{Flags: around.Flags, Nodes: nodeview.New(""), Pods: podview.New(), Catalog: cost.Catalog{InUse: map[string]*model.ServerType{}}}
	f := &Fleet{randomHex: around.RandomHex, logged: map[model.Finding]bool{}, View: View{
		project: project, nodes: &project.Nodes, pods: project.Pods, backoffs: &project.Backoffs,
		identity: model.Identity{Name: cfg.ClusterName}, hasKubernetes: around.HasKubernetes,
		byPool: map[string]*pool{}, groups: map[string]*Group{}, failed: map[string]*Group{},
		byID: map[int64]*Server{}, byName: map[string]*Server{}, tombstones: map[int64]tombstone{},
		autoscalerState: autoscalerState{
			caller: autoscaler.Presence{ScanInterval: around.Flags.ScanInterval}, expander: offering.Expander{Expected: around.HasExpander}, chosen: map[*Group]offering.Choice{},
		},
	}}
	if !around.HasKubernetes {
		f.nodes.ListFailed("there is no access to Kubernetes")
	}
	f.configure(cfg, now)
	return f
}

// Config returns the configuration in use.
func (v *View) Config() *model.Config { return v.project.Config }
