package fleet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

const (
	ourUID   = "11111111-1111-1111-1111-111111111111"
	otherUID = "22222222-2222-2222-2222-222222222222"
	scan     = 10 * time.Second
)

var start = time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC)

// scenario is one row of a table: what exists at the start, the events, and all that must follow from them.
type scenario struct {
	// pool holds further keys of the pool web, which has at most three cx23 in fsn1.
	pool    string
	servers []model.Server
	// joined holds the ids of the servers that have a Ready Node.
	joined []int64
	events func(*world)

	effects []string
	// instances and headroom are what the autoscaler is told of the group web at the end.
	instances []string
	headroom  int
}

func run(t *testing.T, table map[string]scenario) {
	t.Helper()
	for name, s := range table {
		t.Run(name, func(t *testing.T) {
			w := begin(t, s)
			if s.events != nil {
				s.events(w)
			}
			w.collect()
			assert.Equal(t, s.effects, w.effects, "effects")
			assert.Equal(t, s.instances, w.instances(), "instances")
			assert.Equal(t, s.headroom, w.headroom("web"), "headroom")
		})
	}
}

// world feeds a fleet the events that its workers and the autoscaler would, and keeps its effects.
type world struct {
	*fleet.Fleet
	*require.Assertions
	now time.Time

	effects []string
	// These come from the latest effect of each kind.
	order   *fleet.Order
	doomed  *fleet.Server
	command *disrupt.Command
}

// begin takes a new fleet through its first listing and its first loop.
func begin(t *testing.T, s scenario) *world {
	t.Helper()
	env := map[string]string{config.EnvConfig: `
imagesForArch: {amd64: debian-13}
defaults: {cloudInit: "#!/bin/sh\njoin", maxSize: 3, serverType: cx23, location: fsn1, keepPaidHour: false}
nodeConfigs: {web: {` + s.pool + "}}"}
	cfg := config.Load(config.Source{Getenv: func(name string) string { return env[name] }})
	names := 0
	around := fleet.Surroundings{Flags: autoscaler.StockFlags(), HasKubernetes: true, HasExpander: true, RandomHex: func() string {
		names++
		return fmt.Sprintf("%016x", names)
	}}
	w := &world{Fleet: fleet.New(cfg, around, start), Assertions: require.New(t), now: start}

	w.AutoscalerStarted(w.now)
	w.LoopCalled(w.now)
	w.Identified(ourUID, w.now)
	w.NodesListed([]model.Node{{Name: "control-plane", Readiness: model.Ready}}, w.now, w.now)
	for _, id := range s.joined {
		w.join(id)
	}
	w.Pods().Listed(nil, w.now)
	w.VolumesListed(nodeview.NewLocalVolumes(nil))
	w.list(s.servers...)
	w.TypesRead(map[string]*model.ServerType{"cx23": {Name: "cx23", Arch: model.AMD64, Cores: 2, MemoryGB: 4, DiskGB: 40}})
	w.False(w.Active())
	w.CatalogRead("", w.now)
	w.True(w.Active())
	w.loop()
	return w
}

// running returns a server of ours that is a day old, after the changes.
func running(id int64, changes ...func(*model.Server)) model.Server {
	s := model.Server{
		ID: id, Name: fmt.Sprint("web-", id), Status: model.Running, CreatedAt: start.Add(-24 * time.Hour),
		Offering: model.Offering{ServerType: "cx23", Location: "fsn1"}, Pool: "web", Cluster: ourUID, Flow: model.PlainFlow,
	}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func booting(s *model.Server) { s.Status, s.CreatedAt = model.Initializing, start.Add(-scan) }

func (w *world) list(servers ...model.Server) {
	listing := w.BeginListing(w.now)
	w.PageListed(listing, servers, w.now)
	w.ListingEnded(listing, 1, w.now)
}

// join has the watch show a Ready Node for the server, after the changes.
func (w *world) join(id int64, changes ...func(*model.Node)) {
	node := model.Node{Name: fmt.Sprint("web-", id), ProviderID: model.ProviderID(id), Readiness: model.Ready, Since: w.now}
	for _, change := range changes {
		change(&node)
	}
	w.NodeChanged(node, w.now)
}

func nodeOf(id int64) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("web-", id)}, Spec: corev1.NodeSpec{ProviderID: model.ProviderID(id)}}
}

// loop begins the autoscaler's next loop, with both watches alive.
func (w *world) loop() {
	w.now = w.now.Add(scan)
	w.WatchAlive(w.now)
	w.Pods().Heard(w.now)
	w.LoopCalled(w.now)
	w.BeginLoop(w.now)
	w.collect()
}

func (w *world) pass(d time.Duration) {
	for range d / scan {
		w.loop()
	}
}

func (w *world) increase(delta int) {
	_, err := w.Increase(w.Group("web"), delta, w.now)
	w.NoError(err)
	w.collect()
}

// create has Hetzner accept the create of the latest order's nth server.
func (w *world) create(n int, id int64) *fleet.Server {
	s := w.order.Servers[n]
	w.True(w.CreateSending(s, w.now))
	w.CreateAccepted(s, running(id, func(created *model.Server) {
		created.Name, created.Status, created.CreatedAt = s.Name, model.Initializing, w.now
		created.Hash, created.Replaces = w.order.Hash, w.order.Replaces
	}), w.now)
	return s
}

// collect words the effects that lead to a request about a server.
func (w *world) collect() {
	for _, effect := range w.TakeEffects() {
		if words := w.take(effect); words != "" {
			w.effects = append(w.effects, words)
		}
	}
}

func (w *world) take(effect fleet.Effect) string {
	switch e := effect.(type) {
	case fleet.Provision:
		w.order = e.Order
		if e.Order.Replaces != 0 {
			return fmt.Sprint("buy a successor of ", e.Order.Replaces)
		}
		return fmt.Sprint("buy ", len(e.Order.Servers))
	case fleet.Resume:
		return fmt.Sprint("resume ", e.Server.ID)
	case fleet.Delete:
		w.doomed = e.Server
		return fmt.Sprint("delete ", e.Server.ID)
	case fleet.Disrupt:
		if drain, ok := e.Action.(disrupt.Drain); ok {
			w.command = drain.Command
		}
		return strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", e.Action), "disrupt."))
	case fleet.Run:
		if e.Job == fleet.ConfirmServers {
			return fmt.Sprint("read ", w.NextDoubted())
		}
	}
	return ""
}

func (w *world) instances() (all []string) {
	states := map[autoscaler.InstanceState]string{autoscaler.InstanceRunning: "running", autoscaler.InstanceCreating: "creating", autoscaler.InstanceDeleting: "deleting"}
	for _, instance := range w.Instances(w.Group("web"), w.now) {
		name, state := "order", states[instance.State]
		if id := model.ParseProviderID(instance.ID); id != 0 {
			name = fmt.Sprint(id)
		}
		if instance.Error != nil {
			state = "failed"
		}
		all = append(all, name+" "+state)
	}
	slices.Sort(all)
	return all
}

func (w *world) headroom(group string) int {
	return w.MaxSize(w.Group(group), w.now) - w.Group(group).Target()
}
