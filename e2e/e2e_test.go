// Package e2e_test runs the provider under a real cluster-autoscaler and a real
// Kubernetes control plane. Only Hetzner and, in most tests, the kubelet are simulated.
//
// etcd, kube-apiserver, kube-scheduler and kube-controller-manager must be on PATH. E2E_AUTOSCALER
// names a stock cluster-autoscaler, E2E_AUTOSCALER_INTREE one with intree/ linked in,
// and HCLOUD_OPENAPI Hetzner's OpenAPI document. Real kubelets need root, and
// containerd in E2E_NODE_TOOLS. A test that lacks one of these skips.
// The tests mostly wait, so raise go test's -parallel and -timeout.
package e2e_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/controlplane"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
)

var buildProvider func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "hcloud-autoscaler-e2e-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	buildProvider = sync.OnceValues(func() (string, error) { return process.BuildProvider(context.Background(), dir) })
	m.Run()
}

// providerBinary returns the path of hcloud-autoscaler, which is built once.
func providerBinary(t *testing.T) string {
	t.Helper()
	path, err := buildProvider()
	require.NoError(t, err)
	return path
}

// binaryFromEnv returns the path in a variable, or skips the test.
func binaryFromEnv(t *testing.T, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		t.Skipf("%s does not name a cluster-autoscaler binary", variable)
	}
	return path
}

// scene is a cluster with a running autoscaler, in one test.
type scene struct {
	*cluster.Cluster
	t        *testing.T
	overGRPC bool
	// besideServe is set if the provider has a container of its own.
	besideServe bool
}

// allWays runs a test beside `serve`, in the drop-in mode and compiled in, each in a cluster of its own.
func allWays(t *testing.T, cfg cluster.Config, test func(*testing.T, scene)) {
	t.Parallel()
	t.Run("grpc", func(t *testing.T) {
		runScenario(t, cfg, cluster.Autoscaler{Path: binaryFromEnv(t, "E2E_AUTOSCALER"), Provider: providerBinary(t), Expander: true}, test)
	})
	t.Run("dropin", func(t *testing.T) {
		runScenario(t, cfg, cluster.Autoscaler{Path: binaryFromEnv(t, "E2E_AUTOSCALER"), Provider: providerBinary(t), DropIn: true}, test)
	})
	t.Run("intree", func(t *testing.T) {
		runScenario(t, cfg, cluster.Autoscaler{Path: binaryFromEnv(t, "E2E_AUTOSCALER_INTREE")}, test)
	})
}

func runScenario(t *testing.T, cfg cluster.Config, autoscaler cluster.Autoscaler, test func(*testing.T, scene)) {
	t.Parallel()
	if err := controlplane.Missing(); err != nil {
		t.Skip(err)
	}
	c, err := cluster.Start(t.Context(), t.TempDir(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.Describe())
		}
		c.Stop()
	})
	require.NoError(t, c.RunAutoscaler(t.Context(), autoscaler))
	require.NoError(t, c.AwaitAutoscaler(t.Context()))

	overGRPC := autoscaler.Provider != ""
	test(t, scene{Cluster: c, t: t, overGRPC: overGRPC, besideServe: overGRPC && !autoscaler.DropIn})

	require.Zero(t, c.Exits(), "exits")
	require.True(t, cfg.Evicts || c.Disrupted() == 0, "pods were disrupted")
}

// await fails the test unless done becomes true. The limit is far above what any step needs.
func (s scene) await(what string, done func() bool) {
	s.t.Helper()
	start := time.Now()
	require.True(s.t, cluster.Await(s.t.Context(), 7*time.Minute, done), "never saw: %s", what)
	s.t.Logf("%s after %.0f s and %d requests in all", what, time.Since(start).Seconds(), s.Cloud.Counts().Total())
}

func (s scene) deploy(pool string, pods int) {
	s.t.Helper()
	require.NoError(s.t, s.Deploy(s.t.Context(), pool, pods))
}

// place deploys pods, and waits for their Nodes and for one more scan, in which a surplus would be bought.
func (s scene) place(pool string, pods int) {
	s.t.Helper()
	s.deploy(pool, pods)
	s.await(fmt.Sprintf("%d pods placed", pods), func() bool { return s.Placed(pool) == pods })
	time.Sleep(12 * time.Second)
}
