package disrupt_test

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

const scan = 10 * time.Second

// start is noon on a Monday. The servers of that time are two days old, and half of their paid hour is left.
var start = time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC)

// world is one pool with its queue. It carries out no action by itself.
type world struct {
	*require.Assertions
	pool    *offering.Pool
	nodes   []*disrupt.Node
	queue   disrupt.Queue
	cluster disrupt.Cluster
	now     time.Time
	// obstructed is set while pods wait for a server that has no room.
	obstructed bool

	// actions words all that the queue has asked for, but for inspections and news.
	actions []string
	// command is that of the latest Drain.
	command *disrupt.Command
}

// newWorld configures a pool of at most three servers in fsn1, with these further keys.
func newWorld(t *testing.T, keys string) *world {
	t.Helper()
	env := map[string]string{config.EnvConfig: `
imagesForArch: {amd64: debian-13}
defaults: {cloudInit: "#!/bin/sh\njoin", maxSize: 3, location: fsn1}
nodeConfigs: {web: {` + keys + "}}"}
	cfg := config.Load(config.Source{Getenv: func(name string) string { return env[name] }})
	catalog := cost.Catalog{Types: map[string]*model.ServerType{}, Prices: model.PriceList{Currency: "EUR", IPv4: map[string]model.Price{"fsn1": {}}}}
	for _, sold := range []struct {
		name    string
		cores   int
		monthly model.Money
	}{{"cx23", 2, 6}, {"cx33", 4, 9}, {"cx43", 8, 16}, {"cpx22", 2, 20}} {
		catalog.Types[sold.name] = &model.ServerType{
			Name: sold.name, Arch: model.AMD64, Cores: sold.cores, MemoryGB: float64(2 * sold.cores), DiskGB: 40,
			Prices: map[string]model.Price{"fsn1": {Monthly: sold.monthly * model.Unit}},
		}
	}
	w := &world{Assertions: require.New(t), now: start}
	w.pool = &offering.Pool{Servers: w, Project: &offering.Project{
		Config: cfg, Flags: autoscaler.StockFlags(), Catalog: catalog, Nodes: nodeview.New(""), Pods: podview.New(), LocalVolumes: nodeview.NewLocalVolumes(nil),
	}}
	w.pool.Project.Pods.Listed(nil, start)
	w.Len(cfg.Pools, 1)
	w.pool.Configure(cfg.Pools[0])
	w.Empty(w.pool.Problems.Errors)
	return w
}

func (w *world) Room() int                         { return w.pool.Spec.MaxSize - len(w.nodes) }
func (w *world) Shortfall() int                    { return w.pool.Spec.MinSize - w.In("fsn1") }
func (w *world) Cores() int                        { return 0 }
func (w *world) Pending() iter.Seq[*server.Server] { return slices.Values([]*server.Server{}) }

func (w *world) In(string) (n int) {
	for _, node := range w.nodes {
		if node.Visibility == server.Announced {
			n++
		}
	}
	return n
}

// add gives the pool a current server that has no Node yet.
func (w *world) add(serverType string, created time.Time) *disrupt.Node {
	id, o := int64(len(w.nodes)+1), w.pool.Offers.Of(model.Offering{ServerType: serverType, Location: "fsn1"})
	facts := model.Server{ID: id, Name: fmt.Sprint("web-", id), Status: model.Running, CreatedAt: created, Offering: o.Offering, Hash: o.Hash, Digests: o.Digests}
	n := &disrupt.Node{Server: new(server.Listed(facts, server.Labelled, w.now))}
	n.Apply(server.Claimed, false, w.now)
	w.nodes = append(w.nodes, n)
	return n
}

func (w *world) join(n *disrupt.Node) {
	n.Apply(server.NodeSeen, true, w.now)
	n.Apply(server.NodeReady, true, w.now)
	n.Kube = model.Node{Name: n.Name, ProviderID: n.InstanceID(), Readiness: model.Ready, Since: w.now, Allocatable: w.pool.Allocatable(w.pool.Offers.Of(n.Offering))}
}

// addWorking gives the pool a Ready node with one pod of that size.
func (w *world) addWorking(serverType string, millicores int64) *disrupt.Node {
	n := w.add(serverType, start.Add(-48*time.Hour-30*time.Minute))
	w.join(n)
	n.Load = podview.Load{Pods: 1, All: 1, Requested: model.Size{Millicores: millicores}, Used: true}
	return n
}

// step is one of the autoscaler's loops, with both watches alive.
func (w *world) step() {
	w.now = w.now.Add(scan)
	pool := &disrupt.Pool{Pool: w.pool, Cluster: &w.cluster, Obstructed: w.obstructed}
	if w.obstructed {
		pool.RoomNeededAt = w.now
		pool.Stuck = offering.StuckKinds([]*offering.Pool{w.pool}, pool.Totals, w.now)
	}
	for _, n := range w.nodes {
		pool.Nodes = append(pool.Nodes, *n)
		w.pool.Project.Nodes.Changed(n.Kube, w.now)
	}
	w.pool.Project.Nodes.Heard(w.now)
	w.pool.Project.Pods.Heard(w.now)
	w.cluster.BeginLoop(w.now)
	w.record(w.queue.Step(pool, w.now))
}

func (w *world) pass(d time.Duration) {
	for range d / scan {
		w.step()
	}
}

func (w *world) record(actions []disrupt.Action) {
	for _, action := range actions {
		switch a := action.(type) {
		case disrupt.Inspect, disrupt.Tell:
		case disrupt.Buy:
			w.actions = append(w.actions, "buy "+a.Offer.ServerType)
		case disrupt.Drain:
			w.actions, w.command = append(w.actions, "drain"), a.Command
		case disrupt.Delete:
			w.actions = append(w.actions, fmt.Sprintf("delete %d for %d", a.Server, a.Successor))
		default:
			w.actions = append(w.actions, strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", a), "disrupt.")))
		}
	}
}

// inspect answers the inspection of the first node, and lets the queue act on that.
func (w *world) inspect(pods ...*corev1.Pod) {
	w.step()
	w.queue.Inspected(&disrupt.Pool{Pool: w.pool}, w.nodes[0], w.contents(pods...), nil, w.now)
	w.step()
}

// contents is a read of the first node with these pods, and of an empty new one.
func (w *world) contents(pods ...*corev1.Pod) disrupt.Contents {
	from := &corev1.Node{Spec: corev1.NodeSpec{Taints: w.nodes[0].Kube.Taints}}
	return disrupt.Contents{Move: fit.Move{From: fit.Node{Node: from, Pods: pods}, To: fit.Node{Node: w.pool.Template(w.nodes[0].Offering)}}}
}

// buy asks for the first node to be replaced, and returns the booting successor.
func (w *world) buy() *disrupt.Node {
	w.nodes[0].Kube.Request = model.DrainRequested
	w.inspect(replica("a"))
	successor := w.add("cx23", w.now)
	successor.Replaces, successor.Visibility, successor.Optional = 1, server.Successor, true
	w.step()
	return successor
}

// beginDrain takes the replacement of the first node as far as its drain.
func (w *world) beginDrain() {
	w.join(w.buy())
	w.step()
}

func (w *world) cordon() { w.nodes[0].Kube.Taints = []corev1.Taint{{Key: model.DrainTaint}} }

// next returns the drain's next step while these pods are on the first node.
func (w *world) next(pods ...*corev1.Pod) disrupt.DrainStep {
	return w.nextFor(w.contents(pods...))
}

func (w *world) nextFor(contents disrupt.Contents) disrupt.DrainStep {
	step, actions := w.queue.NextStep(w.command, w.pool.Project, contents, w.now)
	w.record(actions)
	return step
}

func replica(name string) *corev1.Pod {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("900m")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name, UID: types.UID(name),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", UID: "web", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}
}

func withEmptyDir(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.Volumes = []corev1.Volume{{Name: "cache", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	return pod
}
