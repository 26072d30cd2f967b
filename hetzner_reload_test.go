package hetzner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

const (
	reloadTime = 15 * time.Second
	withJobs   = baseConfig + "nodeConfigs: {jobs: {maxSize: 3, serverType: cax21, location: hel1}}"
)

func TestPoolsComeAndGoWithTheFile(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		existing := nodeOf(w.addServer(sim.ServerSpec{Labels: inPool("jobs")}))
		w.start()
		w.Empty(w.provider.NodeGroups())
		w.Zero(w.cloud.Counts().Total(), "no pools, nothing to list")

		w.configure(withJobs)
		w.pass(reloadTime, existing)
		w.Equal(2, w.headroom("jobs"))
		nodes := append(w.grow("jobs", 2), existing)
		held := w.group("jobs")

		w.configure(baseConfig)
		w.pass(time.Hour, nodes...)
		w.Empty(w.provider.NodeGroups())
		w.Nil(w.provider.NodeGroupForNode(existing))
		w.Error(held.DeleteNodes(nodes))
		w.Error(held.IncreaseSize(w.t.Context(), 1))
		w.True(w.pool("jobs").Removed)
		w.Len(w.pool("jobs").Servers, 3)
		w.Empty(w.cloud.Deletions())

		w.configure(withJobs)
		w.pass(reloadTime, nodes...)
		w.Equal(3, w.group("jobs").TargetSize())
	})
}

func TestBrokenFileKeepsTheLastGoodConfig(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(withJobs)
		w.start()
		for _, spoil := range []func(){
			func() { w.configure("{ cut off") },
			func() { w.configure("") },
			func() { w.NoError(os.Remove(w.env["HCLOUD_CLUSTER_CONFIG_FILE"])) },
		} {
			before := len(w.logged("Cannot reload"))
			spoil()
			w.pass(time.Minute)
			w.Contains(w.status().ReloadError, "HCLOUD_CLUSTER_CONFIG_FILE")
			w.InDelta(1, w.metric("hcloud_autoscaler_config_reload_failed"), 0)
			w.Len(w.logged("Cannot reload"), before+1)
			w.Equal(3, w.headroom("jobs"))

			w.configure(withJobs)
			w.pass(reloadTime)
			w.Empty(w.status().ReloadError)
		}
	})
}

func TestMountedSecretIsFollowedThroughItsLink(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		dir := w.t.TempDir()
		mount := func(version, token string) {
			w.NoError(os.Mkdir(filepath.Join(dir, version), 0o700))
			w.NoError(os.WriteFile(filepath.Join(dir, version, "token"), []byte(token+"\n"), 0o600))
			w.NoError(os.Symlink(version, filepath.Join(dir, "..next")))
			w.NoError(os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
			w.cloud.RequireToken(token)
		}
		mount("..1", sim.Token)
		w.NoError(os.Symlink("..data/token", filepath.Join(dir, "token")))
		w.env["HCLOUD_TOKEN"], w.env["HCLOUD_TOKEN_FILE"] = "", filepath.Join(dir, "token")
		w.start()

		mount("..2", strings.Repeat("n", 64))
		w.ErrorContains(w.increase("web", 1), "token")
		w.pass(reloadTime)
		w.grow("web", 1)
	}, web)
}

func TestChangedSettingsMarkServersOutdatedAndEndTheRest(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(deadlocking)
		w.start()
		w.NoError(w.increase("web", 1))
		w.pass(11 * time.Minute)
		w.configure(deadlocking + "  labels: {only: simulated}")
		w.pass(reloadTime)
		w.Zero(w.headroom("web"), "nothing that a server is built from has changed")

		w.configure(baseConfig)
		w.pass(reloadTime)
		w.Equal(19, w.headroom("web"))
		w.grow("web", 1)
		servers := w.pool("web").Servers
		w.Equal([]bool{true, false}, []bool{servers[0].Outdated, servers[1].Outdated})
		w.InDelta(1, w.metric("hcloud_autoscaler_pool_outdated_servers"), 0)
	}, web)
}

func TestRemovedFallbackKeepsItsServersApart(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(withFallbacks)
		w.cloud.SetAvailable("cx23", "fsn1", false)
		w.start()
		nodes := w.grow(second, 1)
		w.configure(baseConfig)
		w.pass(reloadTime, nodes...)
		w.Equal([]string{"web"}, w.open())
		w.Equal(second, w.provider.NodeGroupForNode(nodes[0]).ID())
		w.NoError(w.group(second).DeleteNodes(nodes))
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

	env = map[string]string{"HCLOUD_TOKEN": sim.Token, "HCLOUD_ENDPOINT": sim.Endpoint, "HCLOUD_CLUSTER_CONFIG": baseConfig}
	cfg, err := hetzner.LoadClusterConfig(nil, getenv)
	require.NoError(t, err)
	shared := hetzner.Options{Registerer: prometheus.NewRegistry()}
	first, err := hetzner.New(cfg, shared)
	require.NoError(t, err)
	defer first.Cleanup()
	_, err = hetzner.New(cfg, shared)
	require.ErrorContains(t, err, "register metrics")
}
