package hetzner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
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
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	joinToken = "K10-secret-join-token-4711"
	poolLabel = "hcloud/node-group"
	// baseConfig lets any pool of --nodes work. A test appends further keys of `defaults`, or its own.
	baseConfig = `
imagesForArch: {amd64: ubuntu-24.04, arm64: ubuntu-24.04}
defaults:
  cloudInit: "#cloud-config\nruncmd: [/opt/join ` + joinToken + `]\n"
`
)

// world is a simulated project and a provider that runs against it.
type world struct {
	*require.Assertions
	t     testing.TB
	cloud *sim.Cloud

	// What the next start uses.
	nodes     []string
	env       map[string]string
	transport http.RoundTripper
	coreV1    rest.Interface

	provider *hetzner.CloudProvider
	registry *prometheus.Registry

	mu   sync.Mutex
	logs []string
}

func newWorld(t testing.TB, opts sim.Options, nodes ...string) *world {
	w := &world{Assertions: require.New(t), t: t, cloud: sim.New(opts), nodes: nodes, env: map[string]string{
		"HCLOUD_TOKEN":               sim.Token,
		"HCLOUD_ENDPOINT":            sim.Endpoint,
		"HCLOUD_CLUSTER_CONFIG_FILE": filepath.Join(t.TempDir(), "config.yaml"),
	}}
	w.transport = w.cloud
	w.configure(baseConfig)
	t.Cleanup(func() {
		w.kill()
		for _, secret := range []string{sim.Token[:16], joinToken, sim.RootPassword} {
			w.Empty(w.logged(secret), "a secret reached the log")
		}
		if t.Failed() {
			t.Log("\n" + strings.Join(w.logs, "\n"))
		}
	})
	return w
}

// simulate runs a test in virtual time, with requests about as slow as real ones.
func simulate(t *testing.T, quirks sim.Quirks, test func(w *world), nodes ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(newWorld(t, sim.Options{Jitter: 0.2, ReadLatency: 50 * time.Millisecond, WriteLatency: 300 * time.Millisecond, Quirks: quirks}, nodes...))
	})
}

// bothWays runs a test under each of the two sets of behaviours that Hetzner may have.
func bothWays(t *testing.T, test func(w *world), nodes ...string) {
	t.Helper()
	t.Run("regular", func(t *testing.T) { simulate(t, sim.Quirks{}, test, nodes...) })
	t.Run("quirky", func(t *testing.T) {
		simulate(t, sim.Quirks{
			Locks: true, LatePrivateNet: true, ListLag: 5 * time.Second, DeletedLinger: 5 * time.Second, LateRelease: true,
			StockOut: sim.StockOutPlacementError, StartWaitsForAll: true, StartListedFirst: true,
			Counts429: true, TokenIn429: true, OldErrors: true,
		}, test, nodes...)
	})
}

// configure swaps the config file in one step, as Kubernetes does.
func (w *world) configure(text string) {
	path := w.env["HCLOUD_CLUSTER_CONFIG_FILE"]
	w.NoError(os.WriteFile(path+".new", []byte(text), 0o600))
	w.NoError(os.Rename(path+".new", path))
}

// useNetwork puts servers on a private network, through the subnet flow if asked to.
func (w *world) useNetwork(subnetFlow bool) int64 {
	id, err := w.cloud.AddNetwork(sim.Network{Name: "private", Subnets: []string{"10.0.1.0/24", "10.0.2.0/24"}})
	w.NoError(err)
	w.env["HCLOUD_NETWORK"] = "private"
	if subnetFlow {
		w.configure(baseConfig + "defaultSubnetIPRange: 10.0.1.0/24\n")
	}
	return id
}

// boot starts a provider that nobody has called yet.
func (w *world) boot() {
	env := maps.Clone(w.env)
	cfg, err := hetzner.LoadClusterConfig(w.nodes, func(key string) string { return env[key] })
	w.NoError(err)
	w.registry = prometheus.NewPedanticRegistry()
	w.provider, err = hetzner.New(cfg, hetzner.Options{
		Transport: w.transport, CoreV1: w.coreV1, Registerer: w.registry,
		Logger: funcr.New(func(_, line string) { w.note(line) }, funcr.Options{}),
	})
	w.NoError(err)
}

func (w *world) start() {
	w.boot()
	w.NoError(w.provider.Refresh(w.t.Context()))
}

// kill is as good as SIGKILL, since Cleanup sends nothing and stores nothing.
func (w *world) kill() {
	if w.provider != nil {
		w.provider.Cleanup()
	}
}

func (w *world) note(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.logs = append(w.logs, time.Now().Format("15:04:05.00 ")+line)
}

func (w *world) logged(text string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.logs), func(line string) bool { return !strings.Contains(line, text) })
}

func (w *world) group(id string) *hetzner.NodeGroup {
	g := w.provider.NodeGroup(id)
	w.NotNil(g, "group %s", id)
	return g
}

func (w *world) increase(id string, delta int) error {
	return w.group(id).IncreaseSize(context.Background(), delta)
}

func (w *world) headroom(id string) int { return w.group(id).MaxSize() - w.group(id).TargetSize() }

// pass lets time go by under an autoscaler that only refreshes and shows the given Nodes.
func (w *world) pass(d time.Duration, nodes ...*corev1.Node) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		w.NoError(w.provider.Refresh(w.t.Context()))
		for _, node := range nodes {
			w.provider.NodeGroupForNode(node)
		}
		time.Sleep(min(10*time.Second, time.Until(end)))
	}
	synctest.Wait()
}

// grow buys servers, waits for them to start, and has their Nodes join.
func (w *world) grow(id string, n int) []*corev1.Node {
	before := len(w.cloud.Created())
	w.NoError(w.increase(id, n))
	w.pass(time.Minute)
	var nodes []*corev1.Node
	for _, s := range w.cloud.Created()[before:] {
		nodes = append(nodes, nodeOf(s))
		w.NotNil(w.provider.NodeGroupForNode(nodeOf(s)))
	}
	w.Len(nodes, n)
	return nodes
}

func (w *world) addServer(spec sim.ServerSpec) sim.Server {
	s, err := w.cloud.AddServer(spec)
	w.NoError(err)
	return s
}

func (w *world) failedInstances(id string) []hetzner.Instance {
	return slices.DeleteFunc(w.group(id).Nodes(), func(i hetzner.Instance) bool { return i.Error == nil })
}

func (w *world) status() (report status.Report) {
	reply := httptest.NewRecorder()
	w.provider.StatusHandler().ServeHTTP(reply, httptest.NewRequestWithContext(w.t.Context(), http.MethodGet, "/status", nil))
	w.NotContains(reply.Body.String(), joinToken)
	w.NotContains(reply.Body.String(), sim.Token[:16])
	w.NoError(json.Unmarshal(reply.Body.Bytes(), &report))
	return report
}

func (w *world) pool(name string) status.Pool {
	pools := w.status().Pools
	at := slices.IndexFunc(pools, func(p status.Pool) bool { return p.Name == name })
	w.GreaterOrEqual(at, 0, "pool %s", name)
	return pools[at]
}

// metric sums the samples of a metric that have the given label values.
func (w *world) metric(name string, values ...string) (sum float64) {
	families, err := w.registry.Gather()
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

func providerID(id int64) string { return fmt.Sprintf("hcloud://%d", id) }

func nodeOf(s sim.Server) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: strings.ToLower(s.Name)}, Spec: corev1.NodeSpec{ProviderID: providerID(s.ID)}}
}

// fakeNode is what the autoscaler makes of an instance that has no Node.
func fakeNode(instanceID, reason string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: instanceID, Annotations: map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": reason}},
		Spec:       corev1.NodeSpec{ProviderID: instanceID},
	}
}

func inPool(name string) map[string]string { return map[string]string{poolLabel: name} }

func one(node *corev1.Node) []*corev1.Node { return []*corev1.Node{node} }
