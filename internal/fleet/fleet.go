// Package fleet is the provider's state, and decides what follows from each
// event. Events go in through the methods of Fleet, and effects come out for the
// workers to carry out. It has no clock, lock, logger or client.
package fleet

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// View is the state. None of its methods writes.
type View struct {
	cfg           *model.Config
	reloadProblem string
	identity      model.Identity
	hasKubernetes bool

	pools  []*Pool
	byPool map[string]*Pool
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

	spending spending
	backoffs backoff.Table
	nodes    nodeview.View

	autoscalerState
	activity
	catalog
}

// autoscalerState is what we know of the autoscaler.
type autoscalerState struct {
	caller autoscaler.Presence
	// startedAt is when its present process first called, if we saw that.
	startedAt time.Time
	// readopting lasts from then until it has had a loop with nothing to ask for.
	readopting bool
	// unneededTime is its own setting, once it has told us.
	unneededTime time.Duration
	// askedForOptions is set once it has, and takesAllOptions unless its client is lossy.
	askedForOptions, takesAllOptions bool
	// marksIdleNodes is set once a Node has shown its taint for an unneeded one.
	marksIdleNodes bool

	loop   autoscaler.Loop
	survey autoscaler.Survey
	pause  autoscaler.Pause
	demand autoscaler.Demand
	batch  autoscaler.Batch

	expander expanderState
	// chosen holds what our expander has agreed to in this loop.
	chosen map[*Group]offering.Choice
}

// Fleet is the state, with the methods that change it.
type Fleet struct {
	View
	// randomHex gives 16 digits for a server's name.
	randomHex func() string
	effects   []Effect
	logged    map[model.Finding]bool
}

// New returns a fleet on standby.
func New(cfg *model.Config, hasKubernetes bool, randomHex func() string, now time.Time) *Fleet {
	f := &Fleet{randomHex: randomHex, logged: map[model.Finding]bool{}, View: View{
		identity: model.Identity{Name: cfg.ClusterName}, hasKubernetes: hasKubernetes, byPool: map[string]*Pool{}, groups: map[string]*Group{},
		byID: map[int64]*Server{}, byName: map[string]*Server{}, tombstones: map[int64]tombstone{}, failed: map[string]*Group{}, awaitingMove: serverSet{},
		autoscalerState: autoscalerState{chosen: map[*Group]offering.Choice{}},
		nodes:           nodeview.New(""), catalog: catalog{typesInUse: map[string]*model.ServerType{}},
	}}
	if !hasKubernetes {
		f.nodes.ListFailed("there is no access to Kubernetes")
	}
	f.configure(cfg, now)
	return f
}

// Config returns the configuration in use.
func (v *View) Config() *model.Config { return v.cfg }

// TakeEffects returns what has to be done since the last call.
func (f *Fleet) TakeEffects() []Effect {
	effects := f.effects
	f.effects = nil
	return effects
}

func (f *Fleet) emit(e Effect) { f.effects = append(f.effects, e) }
