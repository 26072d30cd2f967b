package test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	clusterLabel = "hcloud-autoscaler/cluster"
	uidLabel     = "hcloud-autoscaler/cluster-uid"
	launchLabel  = "hcloud-autoscaler/launch"
)

// withAndWithoutKubernetes runs a test with each kind of access.
func withAndWithoutKubernetes(t *testing.T, test func(*harness.World), nodes ...string) {
	t.Helper()
	for _, access := range []bool{true, false} {
		t.Run(fmt.Sprint("kubernetes=", access), func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				if access {
					w.ConnectKubernetes()
				}
				test(w)
			}, nodes...)
		})
	}
}

func TestNeighboursServersAreLeftAlone(t *testing.T) {
	withAndWithoutKubernetes(t, func(w *harness.World) {
		delete(w.Env, "HCLOUD_CLUSTER_NAME")
		for _, labels := range []map[string]string{{}, {launchLabel: "plain"}, {launchLabel: "plain", clusterLabel: "theirs"}} {
			labels[harness.PoolLabel] = "web"
			w.AddServer(sim.ServerSpec{Labels: labels, Age: 24 * time.Hour})
		}
		w.Start()
		a := harness.NewAutoscaler(w)
		a.Pods = 3
		a.Run(time.Hour)
		w.Equal(3, a.NodesIn("web"))
		w.Len(w.Cloud.Created(), 6)
		w.Empty(w.Cloud.Deletions())
		w.Equal(3, w.Pool("web").TargetSize)
		w.Len(w.Status().Unclaimed, 2, "those without an identity may be ours")

		if w.Kubernetes != nil {
			w.Equal(harness.ClusterUID, w.Cloud.Servers()[3].Labels[clusterLabel])
			w.Equal(harness.ClusterUID, w.Status().Identity)
		} else {
			w.NotContains(w.Cloud.Servers()[3].Labels, clusterLabel)
			w.Contains(fmt.Sprint(w.Status().Notes), "HCLOUD_CLUSTER_NAME")
		}
	}, web)
}

func TestNodesClaimTheirServersWhateverTheName(t *testing.T) {
	for _, name := range []string{"", "renamed"} {
		withAndWithoutKubernetes(t, func(w *harness.World) {
			w.Start()
			a := harness.NewAutoscaler(w)
			a.Pods = 3
			a.Run(time.Hour)
			w.Kill()
			w.Env["HCLOUD_CLUSTER_NAME"] = name
			w.Start()
			a.Run(time.Minute)
			w.Equal(3, w.Group("web").TargetSize())
			a.Pods = 0
			a.Run(time.Hour)
			w.Len(w.Cloud.Created(), 3)
			w.Empty(w.Cloud.Servers())
		}, web)
	}
}

func TestYoungServerWithoutIdentityIsCountedAndThenLetGo(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		delete(w.Env, "HCLOUD_CLUSTER_NAME")
		w.UseNetwork(true)
		w.Cloud.SetFate(sim.First(1, "", sim.Fate{Fail: sim.CommandCreate}))
		w.Start()
		w.NoError(w.Increase("web", 3))
		w.Kill()
		w.Start()
		w.Pass(2 * time.Minute)
		w.DismissFailures("web")
		w.Equal(2, w.Group("web").TargetSize())
		w.Len(w.Cloud.Servers(), 2, "the launch that provably failed is gone")
		w.True(w.Cloud.Servers()[0].Healthy())

		w.NoError(w.Group("web").DeleteNodes(harness.One(harness.FakeNode(w.Group("web").Nodes()[0].ID, "unregistered"))))
		w.Equal(1, w.Group("web").TargetSize())
		w.Pass(15 * time.Minute)
		w.Zero(w.Pool("web").TargetSize)
		w.Len(w.Cloud.Servers(), 2)
		w.Len(w.Status().Unclaimed, 2)
	}, web)
}

func TestIdentityIsLearntOnceKubernetesAnswers(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		delete(w.Env, "HCLOUD_CLUSTER_NAME")
		w.ConnectKubernetes().SetOutage(harness.Silent)
		w.AddServer(sim.ServerSpec{Labels: map[string]string{harness.PoolLabel: "web", clusterLabel: harness.ClusterUID}})
		w.Start()
		w.Zero(w.Group("web").TargetSize())
		w.Kubernetes.SetOutage(harness.Working)
		w.Pass(time.Minute)
		w.Equal(1, w.Group("web").TargetSize())
	}, web)
}

func TestServersOfARemovedPoolStayInSightAfterARestart(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 2)
		w.Cloud.SetFate(sim.First(1, "", sim.Fate{Hang: sim.CommandStart}))
		w.NoError(w.Increase("web", 1))
		w.Kill()
		w.Flags = []string{"0:20:cx23:fsn1:renamed"}
		w.Start()
		w.True(w.Pool("web").Removed)
		w.Len(w.Pool("web").Servers, 3)

		w.Pass(time.Hour, nodes...)
		w.Len(w.Cloud.Servers(), 2, "the launch that hung is deleted")
		w.Len(w.Pool("web").Servers, 2)
		w.Nil(w.Provider.NodeGroupForNode(nodes[0]))

		for _, s := range w.Cloud.Servers() {
			w.Cloud.Delete(s.ID)
		}
		w.Pass(20 * time.Minute)
		w.Len(w.Status().Pools, 1)
	}, web)
}

// These are the labels of format version 1, which must open in every release.
func TestServersLabelledInFormatOneAreCurrentMembers(t *testing.T) {
	for _, name := range []string{"", "prod"} {
		withAndWithoutKubernetes(t, func(w *harness.World) {
			network := w.UseNetwork(true)
			w.Env["HCLOUD_CLUSTER_NAME"] = name
			w.Configure(harness.BaseConfig + "  keepPaidHour: false\n  fallbacks: [{location: nbg1}]\ndefaultSubnetIPRange: 10.0.1.0/24\n")
			var nodes []*corev1.Node
			for location, own := range map[string]map[string]string{
				"fsn1": {"hcloud-autoscaler/config-hash": "960702ea4b4f7a2d"},
				"nbg1": {"hcloud-autoscaler/config-hash": "1cec71b381af8c40", "hcloud-autoscaler/fallback": "true"},
			} {
				labels := map[string]string{harness.PoolLabel: "web", launchLabel: "subnet"}
				if maps.Copy(labels, own); name != "" {
					labels[clusterLabel] = name
				}
				nodes = append(nodes, harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: labels, Location: location, Network: network, Age: 24 * time.Hour})))
			}
			w.Start()
			w.Pass(time.Hour, nodes...)
			w.Equal([]int{1, 1}, []int{w.Group("web").TargetSize(), w.Group(second).TargetSize()})
			for _, s := range w.Pool("web").Servers {
				w.False(s.Outdated, s.Group)
			}
			w.Empty(w.Cloud.Deletions())
		}, web)
	}
}

func TestServerNamesSuitHostsWhateverThePoolIsCalled(t *testing.T) {
	for _, pool := range []string{"Shop.Web", "shop_web"} {
		harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
			w.Start()
			w.Grow(pool, 1)
			s := w.Cloud.Servers()[0]
			w.Regexp(`^shop-web-[0-9a-f]{16}$`, s.Name)
			w.Equal(pool, s.Labels[harness.PoolLabel])
			w.Equal(hcloud.ServerStatusRunning, s.Status)
		}, "0:1:cx23:fsn1:"+pool)
	}
}

func TestScheduleBuysNothingBeforeNodesHaveClaimedTheirServers(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "  schedule: [{minSize: 3}]\n")
		var nodes []*corev1.Node
		for range 2 {
			nodes = append(nodes, harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: map[string]string{harness.PoolLabel: "web"}, Age: time.Hour})))
		}
		w.Boot()
		w.Pass(time.Minute, nodes...)
		w.Len(w.Cloud.Servers(), 3)
	}, web)
}

func TestScheduleBuysNothingWhileACreateMayHaveWorked(t *testing.T) {
	harness.Simulate(t, sim.Quirks{ListLag: 30 * time.Second}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "  schedule: [{minSize: 1}]\n")
		w.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Drop: true, Applied: true, Count: 5})
		w.Boot()
		w.Pass(3 * time.Minute)
		w.Len(w.Logged("Create refused"), 1)
		w.Len(w.Cloud.Created(), 1)
	}, web)
}

func TestClustersThatShareANameLoseNoServer(t *testing.T) {
	const otherUID = "7f3e9a52-1c0b-4d6e-8a47-5b2c9d0e1f63"
	for name, c := range map[string]struct {
		labels map[string]string
		age    time.Duration
	}{
		"another UID, booting": {map[string]string{uidLabel: otherUID}, 0},
		"another UID, running": {map[string]string{uidLabel: otherUID}, 24 * time.Hour},
		"no UID, booting":      {map[string]string{}, 0},
		"no UID, running":      {map[string]string{}, 24 * time.Hour},
		"a clone":              {map[string]string{uidLabel: harness.ClusterUID}, time.Hour},
		"an earlier identity":  {map[string]string{clusterLabel: otherUID}, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutKubernetes(t, func(w *harness.World) {
				labels := harness.InPool("web")
				labels[launchLabel] = "plain"
				maps.Copy(labels, c.labels)
				w.AddServer(sim.ServerSpec{Labels: labels, Age: c.age})
				w.AddServer(sim.ServerSpec{Labels: labels, Age: 24 * time.Hour, Status: hcloud.ServerStatusOff})
				w.Start()
				a := harness.NewAutoscaler(w)
				a.Run(time.Hour)
				w.AddServer(sim.ServerSpec{Labels: labels}) // The other cluster scales up.
				a.Pods = 1
				a.Run(12 * time.Minute)
				a.Pods = 3
				a.Run(time.Minute)
				w.Equal(3, a.NodesIn("web"), "its server backs nothing off")
				a.Run(time.Hour)

				w.Empty(w.Cloud.Deletions())
				w.Equal(3, w.Pool("web").TargetSize)
				w.Len(w.Status().Unclaimed, 3)
				w.InDelta(3, w.Metric("hcloud_autoscaler_unclaimed_servers", "web"), 0)
				w.InDelta(3*5.99, w.Metric("hcloud_autoscaler_unclaimed_monthly_cost"), 1e-9)
			}, web)
		})
	}
}

func TestOwnServerThatNeverJoinsIsDeletedAfterARestart(t *testing.T) {
	withPool(t, plainPool+"}", func(a *harness.Autoscaler) {
		a.Register = joiningIf(func(sim.Server) bool { return false })
		pods := a.Submit(2, ordinary)
		a.Run(8 * time.Minute)
		a.Equal(harness.ClusterUID, a.Cloud.Servers()[0].Labels[uidLabel])
		a.Finish(pods...)
		restartProvider(a)
		a.Restart()
		a.Run(30 * time.Minute)
		a.Empty(a.Cloud.Servers())
	})
}

func TestLaunchIsFinishedAfterItsPoolHasLeftTheConfig(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.UseNetwork(true)
		w.Start()
		w.NoError(w.Increase("web", 1))
		w.Kill()
		w.Flags = []string{"0:20:cx23:fsn1:renamed"}
		w.Start()
		w.Pass(5 * time.Minute)
		w.Empty(w.Cloud.Deletions())
		w.True(w.Cloud.Servers()[0].Healthy())
		w.InDelta(1, w.Metric("hcloud_autoscaler_pool_phase", "web", "Removed"), 0)
	}, web)
}
