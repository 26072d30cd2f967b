package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	reloadTime = 15 * time.Second
	withJobs   = harness.BaseConfig + "nodeConfigs: {jobs: {maxSize: 3, serverType: cax21, location: hel1}}"
)

func TestPoolsComeAndGoWithTheFile(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		existing := harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("jobs"), ServerType: "cax21", Location: "hel1"}))
		w.Start()
		w.Empty(w.Provider.NodeGroups())

		w.Configure(withJobs)
		w.Pass(reloadTime, existing)
		w.Equal(2, w.Headroom("jobs"))
		nodes := append(w.Grow("jobs", 2), existing)
		held := w.Group("jobs")

		w.Configure(strings.Replace(withJobs, "jobs", "other", 1))
		w.Pass(time.Hour, nodes...)
		w.Equal([]*hetzner.NodeGroup{w.Group("other")}, w.Provider.NodeGroups())
		w.Nil(w.Provider.NodeGroupForNode(existing))
		w.Error(held.DeleteNodes(nodes))
		w.Error(held.IncreaseSize(w.T.Context(), 1))
		w.True(w.Pool("jobs").Removed)
		w.Len(w.Pool("jobs").Servers, 3)
		w.Empty(w.Cloud.Deletions())

		w.Configure(withJobs)
		w.Pass(reloadTime, nodes...)
		w.Equal(3, w.Group("jobs").TargetSize())
	})
}

func TestBrokenFileKeepsTheLastGoodConfig(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(withJobs)
		w.Start()
		for _, spoil := range []func(){
			func() { w.Configure("{ cut off") },
			func() { w.Configure("") },
			func() { w.NoError(os.Remove(w.Env["HCLOUD_CLUSTER_CONFIG_FILE"])) },
		} {
			spoil()
			w.Pass(time.Minute)
			w.Contains(w.Status().ReloadError, "HCLOUD_CLUSTER_CONFIG_FILE")
			w.InDelta(1, w.Metric("hcloud_autoscaler_config_reload_failed"), 0)
			w.Equal(3, w.Headroom("jobs"))

			w.Configure(withJobs)
			w.Pass(reloadTime)
			w.Empty(w.Status().ReloadError)
		}
	})
}

func TestMountedSecretIsFollowedThroughItsLink(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		dir := w.T.TempDir()
		mount := func(version, token string) {
			w.NoError(os.Mkdir(filepath.Join(dir, version), 0o700))
			w.NoError(os.WriteFile(filepath.Join(dir, version, "token"), []byte(token+"\n"), 0o600))
			w.NoError(os.Symlink(version, filepath.Join(dir, "..next")))
			w.NoError(os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
			w.Cloud.RequireToken(token)
		}
		mount("..1", sim.Token)
		w.NoError(os.Symlink("..data/token", filepath.Join(dir, "token")))
		w.Env["HCLOUD_TOKEN"], w.Env["HCLOUD_TOKEN_FILE"] = "", filepath.Join(dir, "token")
		w.Start()

		mount("..2", strings.Repeat("n", 64))
		w.ErrorContains(w.Increase("web", 1), "token")
		w.Pass(reloadTime)
		w.Grow("web", 1)
	}, web)
}

func TestChangedSettingsMarkServersOutdatedAndEndTheBackoff(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(deadlocking)
		w.Start()
		w.NoError(w.Increase("web", 1))
		w.Pass(11 * time.Minute)
		w.Configure(deadlocking + "  labels: {only: simulated}")
		w.Pass(reloadTime)
		w.Zero(w.Headroom("web"), "nothing that a server is built from has changed")

		w.Configure(harness.BaseConfig)
		w.Pass(reloadTime)
		w.Equal(19, w.Headroom("web"))
		w.Grow("web", 1)
		servers := w.Pool("web").Servers
		w.Equal([]bool{true, false}, []bool{servers[0].Outdated, servers[1].Outdated})
		w.InDelta(1, w.Metric("hcloud_autoscaler_pool_outdated_servers"), 0)
	}, web)
}

func TestRemovedFallbackKeepsItsServersApart(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(withFallbacks)
		w.Cloud.SetStock("cx23", "fsn1", 0)
		w.Start()
		w.NoError(w.Increase("web", 1))
		nodes := w.Grow(second, 1)
		w.Configure(harness.BaseConfig)
		w.Pass(3*time.Minute, nodes...)
		w.Equal([]string{"web"}, w.Open())
		w.Equal(second, w.Provider.NodeGroupForNode(nodes[0]).ID())
		w.NoError(w.Group(second).DeleteNodes(nodes))
	}, web)
}

func TestBadInputIsAnErrorThatNamesEveryCause(t *testing.T) {
	env := map[string]string{"HCLOUD_CLUSTER_CONFIG": "%%%", "HCLOUD_PUBLIC_IPV4": "perhaps"}
	getenv := func(key string) string { return env[key] }
	_, err := hetzner.LoadClusterConfig([]string{web}, getenv)
	for _, name := range []string{"HCLOUD_TOKEN", "HCLOUD_CLUSTER_CONFIG", "HCLOUD_PUBLIC_IPV4"} {
		require.ErrorContains(t, err, name)
	}
	_, err = hetzner.New(nil, hetzner.Options{})
	require.ErrorContains(t, err, "LoadClusterConfig")

	env = map[string]string{"HCLOUD_TOKEN": sim.Token, "HCLOUD_ENDPOINT": sim.Endpoint, "HCLOUD_CLUSTER_CONFIG": harness.BaseConfig}
	cfg, err := hetzner.LoadClusterConfig(nil, getenv)
	require.NoError(t, err)
	shared := hetzner.Options{Registerer: prometheus.NewRegistry()}
	first, err := hetzner.New(cfg, shared)
	require.NoError(t, err)
	defer first.Cleanup()
	_, err = hetzner.New(cfg, shared)
	require.ErrorContains(t, err, "register metrics")
}
