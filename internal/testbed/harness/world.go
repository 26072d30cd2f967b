// Package harness runs the provider in tests: against the simulator, in virtual
// time, under a model of the autoscaler and an API server in memory.
package harness

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	// JoinToken is in all user data, and must reach no log.
	JoinToken = "K10-secret-join-token-4711"
	// PoolLabel names the pool on a server and on its Node.
	PoolLabel = "hcloud/node-group"
	// ClusterName is the cluster's identity, unless a test unsets it.
	ClusterName = "ours"
	// BaseConfig lets any pool of --nodes work. A test appends further keys of `defaults`, or its own.
	BaseConfig = `
imagesForArch: {amd64: ubuntu-24.04, arm64: ubuntu-24.04}
defaults:
  cloudInit: "#cloud-config\nruncmd: [/opt/join ` + JoinToken + `]\n"
`
)

// World is a simulated project and a provider that runs against it.
type World struct {
	*require.Assertions
	T     testing.TB
	Cloud *sim.Cloud

	// What the next start uses.
	Flags     []string
	Env       map[string]string
	Transport http.RoundTripper
	CoreV1    rest.Interface
	// Expander wires the provider's expander in.
	Expander bool
	// AutoscalerFlags is what the provider is told of the autoscaler. Nil means its defaults.
	AutoscalerFlags *hetzner.AutoscalerFlags
	// Kubernetes is nil until it is connected.
	Kubernetes *Kubernetes

	Provider *hetzner.CloudProvider
	Registry *prometheus.Registry

	// seeds gives each provider its own sequence of names.
	seeds *rand.Rand

	mu   sync.Mutex
	logs []string
}

// NewWorld takes --nodes values. When the test ends, it checks that no secret was logged.
func NewWorld(t testing.TB, opts sim.Options, nodes ...string) *World {
	w := &World{Assertions: require.New(t), T: t, Cloud: sim.New(opts), Flags: nodes, Env: map[string]string{
		"HCLOUD_TOKEN":               sim.Token,
		"HCLOUD_CLUSTER_NAME":        ClusterName,
		"HCLOUD_ENDPOINT":            sim.Endpoint,
		"HCLOUD_CLUSTER_CONFIG_FILE": filepath.Join(t.TempDir(), "config.yaml"),
	}}
	w.Transport, w.seeds = w.Cloud, rand.New(rand.NewPCG(opts.Seed, 2))
	w.Configure(BaseConfig)
	t.Cleanup(func() {
		w.Kill()
		for _, secret := range []string{sim.Token[:16], JoinToken, sim.RootPassword} {
			w.Empty(w.Logged(secret), "a secret reached the log")
		}
		if t.Failed() {
			t.Log("\n" + strings.Join(w.logs, "\n"))
		}
	})
	return w
}

// SkipOldPrices moves virtual time on to 2027. It starts in 2000, when any server may be
// on an older price, and so is never replaced to save money. Call it before NewWorld.
func SkipOldPrices() { time.Sleep(time.Until(time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC))) }

// Simulate runs a test in virtual time, with requests about as slow as real ones.
func Simulate(t *testing.T, quirks sim.Quirks, test func(w *World), nodes ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(NewWorld(t, sim.Options{Jitter: 0.2, ReadLatency: 50 * time.Millisecond, WriteLatency: 300 * time.Millisecond, Quirks: quirks}, nodes...))
	})
}

// BothWays runs a test under each of the two sets of behaviours that Hetzner may have.
func BothWays(t *testing.T, test func(w *World), nodes ...string) {
	t.Helper()
	t.Run("regular", func(t *testing.T) { Simulate(t, sim.Quirks{}, test, nodes...) })
	t.Run("quirky", func(t *testing.T) {
		Simulate(t, sim.Quirks{
			Locks: true, LatePrivateNet: true, ListLag: 5 * time.Second, DeletedLinger: 5 * time.Second, LateRelease: true,
			StockOut: sim.StockOutPlacementError, StartWaitsForAll: true, StartListedFirst: true,
			Counts429: true, TokenIn429: true, OldErrors: true,
		}, test, nodes...)
	})
}

// Configure swaps the config file in one step, as Kubernetes does.
func (w *World) Configure(text string) {
	path := w.Env["HCLOUD_CLUSTER_CONFIG_FILE"]
	w.NoError(os.WriteFile(path+".new", []byte(text), 0o600))
	w.NoError(os.Rename(path+".new", path))
}

// UseNetwork puts servers on a private network, through the subnet flow if asked to.
func (w *World) UseNetwork(subnetFlow bool) int64 {
	id, err := w.Cloud.AddNetwork(sim.Network{Name: "private", Subnets: []string{"10.0.1.0/24", "10.0.2.0/24"}})
	w.NoError(err)
	w.Env["HCLOUD_NETWORK"] = "private"
	if subnetFlow {
		w.Configure(BaseConfig + "defaultSubnetIPRange: 10.0.1.0/24\n")
	}
	return id
}

// Boot starts a provider that nobody has called yet.
func (w *World) Boot() {
	w.Registry = prometheus.NewPedanticRegistry()
	w.Provider = w.newProvider(w.Registry)
}

// NewProvider starts a further provider, which the caller must clean up.
func (w *World) NewProvider() *hetzner.CloudProvider { return w.newProvider(nil) }

func (w *World) newProvider(registry prometheus.Registerer) *hetzner.CloudProvider {
	env := maps.Clone(w.Env)
	cfg, err := hetzner.LoadClusterConfig(w.Flags, func(key string) string { return env[key] })
	w.NoError(err)
	var seed [32]byte
	binary.BigEndian.PutUint64(seed[:], w.seeds.Uint64())
	provider, err := hetzner.New(cfg, hetzner.Options{
		Transport: w.Transport, CoreV1: w.CoreV1, Registerer: registry, Expander: w.Expander,
		AutoscalerFlags: w.AutoscalerFlags, Random: rand.NewChaCha8(seed),
		Logger: funcr.New(func(_, line string) { w.Note(line) }, funcr.Options{}),
	})
	w.NoError(err)
	return provider
}

// Start boots the provider and activates it.
func (w *World) Start() {
	w.Boot()
	w.NoError(w.Provider.Refresh(w.T.Context()))
}

// Kill is as good as SIGKILL, since Cleanup sends nothing and stores nothing.
func (w *World) Kill() {
	if w.Provider != nil {
		w.Provider.Cleanup()
	}
}

// Note adds a line to the log that a failed test prints.
func (w *World) Note(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.logs = append(w.logs, time.Now().Format("15:04:05.00 ")+line)
}

// Logged returns the lines that hold the text.
func (w *World) Logged(text string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.logs), func(line string) bool { return !strings.Contains(line, text) })
}

// Group fails the test if there is none with that id.
func (w *World) Group(id string) *hetzner.NodeGroup {
	g := w.Provider.NodeGroup(id)
	w.NotNil(g, "group %s", id)
	return g
}

// Increase scales a group up.
func (w *World) Increase(id string, delta int) error {
	return w.Group(id).IncreaseSize(context.Background(), delta)
}

// Headroom is how far a group may grow.
func (w *World) Headroom(id string) int { return w.Group(id).MaxSize() - w.Group(id).TargetSize() }

// Pass lets time go by under an autoscaler that only refreshes and shows the given Nodes.
func (w *World) Pass(d time.Duration, nodes ...*corev1.Node) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		for _, node := range nodes {
			if w.Kubernetes != nil && w.Kubernetes.ready(node.Name) {
				w.Kubernetes.Put(node, corev1.ConditionTrue)
			}
		}
		w.NoError(w.Provider.Refresh(w.T.Context()))
		for _, node := range nodes {
			w.Provider.NodeGroupForNode(node)
		}
		time.Sleep(min(10*time.Second, time.Until(end)))
	}
	synctest.Wait()
}

// Grow buys servers, waits for them to start, and has their Nodes join.
func (w *World) Grow(id string, n int) []*corev1.Node {
	before := len(w.Cloud.Created())
	w.NoError(w.Increase(id, n))
	w.Pass(time.Minute)
	var nodes []*corev1.Node
	for _, s := range w.Cloud.Created()[before:] {
		nodes = append(nodes, NodeOf(s))
		w.NotNil(w.Provider.NodeGroupForNode(NodeOf(s)))
	}
	w.Len(nodes, n)
	return nodes
}

// AddServer creates one by hand.
func (w *World) AddServer(spec sim.ServerSpec) sim.Server {
	s, err := w.Cloud.AddServer(spec)
	w.NoError(err)
	return s
}

// FailedInstances returns those of a group that carry an error.
func (w *World) FailedInstances(id string) []hetzner.Instance {
	return slices.DeleteFunc(w.Group(id).Nodes(), func(i hetzner.Instance) bool { return i.Error == nil })
}

// Status reads /status, and checks that it holds no secret.
func (w *World) Status() (report status.Report) {
	reply := httptest.NewRecorder()
	w.Provider.StatusHandler().ServeHTTP(reply, httptest.NewRequestWithContext(w.T.Context(), http.MethodGet, "/status", nil))
	w.NotContains(reply.Body.String(), JoinToken)
	w.NotContains(reply.Body.String(), sim.Token[:16])
	w.NoError(json.Unmarshal(reply.Body.Bytes(), &report))
	return report
}

// Pool returns one pool's status.
func (w *World) Pool(name string) status.Pool {
	pools := w.Status().Pools
	at := slices.IndexFunc(pools, func(p status.Pool) bool { return p.Name == name })
	w.GreaterOrEqual(at, 0, "pool %s", name)
	return pools[at]
}

// Metric sums the samples of a metric that have the given label values.
func (w *World) Metric(name string, values ...string) (sum float64) {
	families, err := w.Registry.Gather()
	w.NoError(err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			wanted := slices.Clone(values)
			for _, label := range m.GetLabel() {
				wanted = slices.DeleteFunc(wanted, func(v string) bool { return v == label.GetValue() })
			}
			if family.GetName() == name && len(wanted) == 0 {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return sum
}

// ProviderID is that of a server's Node.
func ProviderID(id int64) string { return fmt.Sprintf("hcloud://%d", id) }

// NodeOf returns the Node that a server would register.
func NodeOf(s sim.Server) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: strings.ToLower(s.Name), Labels: map[string]string{PoolLabel: s.Labels[PoolLabel]}}, Spec: corev1.NodeSpec{ProviderID: ProviderID(s.ID)}}
}

// FakeNode is what the autoscaler makes of an instance that has no Node.
func FakeNode(instanceID, reason string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: instanceID, Annotations: map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": reason}},
		Spec:       corev1.NodeSpec{ProviderID: instanceID},
	}
}

// InPool gives the labels of a server of this cluster that someone else made.
func InPool(name string) map[string]string {
	return map[string]string{PoolLabel: name, "hcloud-autoscaler/cluster": ClusterName}
}

// ControlPlane is a Node that is in no pool.
var ControlPlane = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "control-plane"}, Spec: corev1.NodeSpec{ProviderID: "hcloud://1"}}

// Drain returns the Nodes with the taint that the autoscaler sets before it deletes them.
func (w *World) Drain(nodes ...*corev1.Node) (drained []*corev1.Node) {
	for _, node := range nodes {
		node = node.DeepCopy()
		node.Spec.Taints = append(node.Spec.Taints, drainTaint(time.Now()))
		if drained = append(drained, node); w.Kubernetes != nil {
			w.Kubernetes.Put(node, corev1.ConditionTrue)
		}
	}
	return drained
}

// One wraps a node for DeleteNodes.
func One(node *corev1.Node) []*corev1.Node { return []*corev1.Node{node} }

// Open lists the groups that have headroom.
func (w *World) Open() (ids []string) {
	for _, g := range w.Provider.NodeGroups() {
		w.LessOrEqual(g.MinSize(), g.MaxSize())
		if g.MaxSize() > g.TargetSize() {
			ids = append(ids, g.ID())
		}
	}
	return ids
}

// Gate says what limits a pool's first group.
func (w *World) Gate(pool string) status.Gate { return w.Pool(pool).Groups[0].Gate }

// DismissFailures deletes a group's failed instances, as the autoscaler does.
func (w *World) DismissFailures(id string) {
	for _, instance := range w.FailedInstances(id) {
		w.NoError(w.Group(id).DeleteNodes(One(FakeNode(instance.ID, "create-error"))))
	}
}

// Minima returns the minimum of each group.
func (w *World) Minima() (sizes []int) {
	for _, g := range w.Provider.NodeGroups() {
		sizes = append(sizes, g.MinSize())
	}
	return sizes
}

// DeleteUnregistered gives up the servers of a pool that have no Node.
func (w *World) DeleteUnregistered(pool string) {
	for _, g := range w.Provider.NodeGroups() {
		if g.ID() == pool || strings.HasPrefix(g.ID(), pool+"/overdue/") {
			for _, instance := range g.Nodes() {
				w.NoError(g.DeleteNodes(One(FakeNode(instance.ID, "unregistered"))))
			}
		}
	}
}

// Template returns a group's template Node.
func (w *World) Template(id string) *corev1.Node {
	node, err := w.Group(id).TemplateNode()
	w.NoError(err)
	return node
}
