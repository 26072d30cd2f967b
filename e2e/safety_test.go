package e2e_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestNeighboursServersAreLeftAlone(t *testing.T) {
	cfg := cluster.Config{
		Pools: []cluster.Pool{{Name: "work"}},
		Flags: []string{"--max-node-provision-time=45s"},
		Prepare: func(cloud *sim.Cloud) {
			for range 3 {
				_, err := cloud.AddServer(sim.ServerSpec{Age: 24 * time.Hour, Labels: map[string]string{model.PoolLabel: "work", cluster.Neighbours: "true"}})
				assert.NoError(t, err)
			}
		},
	}
	allWays(t, cfg, func(t *testing.T, s scene) {
		s.place("work", 3)
		time.Sleep(30 * time.Second) // Past the time at which the autoscaler would delete them.
		assert.Empty(t, s.Cloud.Deletions())
		require.Len(t, s.Bought("work"), 3)
		assert.Len(t, s.Bought("work")[0].Labels[model.ClusterLabel], 36, "the UID of kube-system")
	})
}

func TestMistypedFirewallBuysNothingUntilItExists(t *testing.T) {
	cfg := cluster.Config{
		Pools: []cluster.Pool{{Name: "work"}}, Env: []string{"HCLOUD_FIREWALL=ndoes"},
		Prepare: func(cloud *sim.Cloud) { cloud.AddFirewall("nodes") },
	}
	allWays(t, cfg, func(t *testing.T, s scene) {
		s.deploy("work", 2)
		time.Sleep(25 * time.Second)
		require.Empty(t, s.Bought(""))
		assert.Contains(t, s.ProviderLog(), "did you mean")

		firewall := s.Cloud.AddFirewall("ndoes")
		s.place("work", 2)
		for _, server := range s.Bought("") {
			assert.Equal(t, []int64{firewall}, server.Firewalls)
		}
	})
}

func TestTypingErrorOnReloadShrinksNoPool(t *testing.T) {
	pool := func(minSize string) []cluster.Pool {
		return []cluster.Pool{{Name: "work", InFile: true, More: cluster.Keys{"minSize": minSize}}}
	}
	cfg := cluster.Config{Pools: pool("4"), Flags: append(cluster.QuickScaleDown(), "--enforce-node-group-min-size")}
	allWays(t, cfg, func(t *testing.T, s scene) {
		s.await("4 Nodes", func() bool { return s.Nodes() == 4 })
		require.NoError(t, s.SetPools(pool("4O")))
		time.Sleep(time.Minute)
		require.Empty(t, s.Cloud.Deletions())

		require.NoError(t, s.SetPools(pool("1")))
		s.await("the pool shrinks once that is meant", func() bool { return s.Nodes() == 1 })
	})
}

func TestPassingFaultOfAnAttachCostsNoServer(t *testing.T) {
	pool := cluster.Pool{Name: "work", More: cluster.Keys{"subnetIPRange": "10.0.0.0/16"}}
	allWays(t, cluster.Config{Pools: []cluster.Pool{pool}}, func(t *testing.T, s scene) {
		s.Cloud.Inject(sim.Fault{Route: sim.AttachToNetwork, Count: 3, Refusal: sim.ServiceError})
		s.place("work", 10)
		assert.Equal(t, 13, s.Cloud.Counts().Route(sim.AttachToNetwork))
		assert.Len(t, s.Bought(""), 10)
		assert.Empty(t, s.Cloud.Deletions())
	})
}

func TestFalseSoldOutFlagBuysNoFallback(t *testing.T) {
	cfg := cluster.Config{
		Pools:   []cluster.Pool{{Name: "work", Fallbacks: []cluster.Offering{{ServerType: "cpx22"}}}},
		Prepare: func(cloud *sim.Cloud) { cloud.SetAvailable("cx23", "fsn1", false) },
	}
	allWays(t, cfg, func(t *testing.T, s scene) {
		s.place("work", 10)
		assert.Equal(t, map[string]int{"cx23/fsn1": 10}, byOffering(s.Bought("")))
	})
}

func selecting(key, value string) func(*corev1.PodTemplateSpec) {
	return func(pod *corev1.PodTemplateSpec) { pod.Spec.NodeSelector = map[string]string{key: value} }
}

func TestPodThatWaitsForASoldOutLocationStopsNoScaleDown(t *testing.T) {
	cfg := cluster.Config{
		Pools: []cluster.Pool{
			{Name: "work", Fallbacks: []cluster.Offering{{Location: "nbg1"}}},
			{Name: "other", Tainted: true, Offering: cluster.Offering{Location: "hel1"}},
		},
		// Longer than the three minutes after which a sold-out offering is tried again.
		Flags: append(cluster.QuickScaleDown(), "--scale-down-delay-after-add=200s", "--scale-down-delay-after-failure=10s"),
	}
	allWays(t, cfg, func(t *testing.T, s scene) {
		s.Cloud.SetStock("cx23", "fsn1", 0)
		s.place("other", 1)
		require.NoError(t, s.DeployAs(t.Context(), "volume", 1, selecting("csi.hetzner.cloud/location", "fsn1")))
		s.deploy("other", 0)
		s.await("the idle node has gone", func() bool { return len(s.Servers("")) == 0 })
		assert.Empty(t, s.Bought("work"))
	})
}

func TestClusterOfTheSameNameLosesNoServer(t *testing.T) {
	neighbour := func(cloud *sim.Cloud, age time.Duration, uid string) {
		labels := map[string]string{model.PoolLabel: "work", model.ClusterLabel: "prod", model.LaunchLabel: "plain", cluster.Neighbours: "true"}
		if uid != "" {
			labels[model.ClusterUIDLabel] = uid
		}
		_, err := cloud.AddServer(sim.ServerSpec{Age: age, Labels: labels})
		assert.NoError(t, err)
	}
	const otherUID = "7f3e9a52-1c0b-4d6e-8a47-5b2c9d0e1f63"
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{{Name: "work"}}, Env: []string{"HCLOUD_CLUSTER_NAME=prod"}, Flags: []string{"--max-node-provision-time=45s"},
		Prepare: func(cloud *sim.Cloud) {
			neighbour(cloud, 24*time.Hour, "") // An earlier release wrote no UID.
			neighbour(cloud, 24*time.Hour, otherUID)
			neighbour(cloud, 0, otherUID)
		},
	}, func(t *testing.T, s scene) {
		s.place("work", 3)
		time.Sleep(75 * time.Second) // Past the time at which the autoscaler would delete them.
		assert.Empty(t, s.Cloud.Deletions())
		assert.Len(t, s.Bought("work"), 3)
		assert.Contains(t, s.command("status", "--address", s.StatusAddress()), "from another cluster")
	})
}
