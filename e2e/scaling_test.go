package e2e_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

var rankedPools = []cluster.Pool{{Name: "first"}, {Name: "second", Offering: cluster.Offering{ServerType: "cax11", Location: "hel1"}}}

func TestFiftyNodesUpAndDown(t *testing.T) {
	cfg := cluster.Config{Pools: []cluster.Pool{{Name: "work", Max: 60, Tainted: true}}, Flags: cluster.QuickScaleDown()}
	allWays(t, cfg, func(t *testing.T, s scene) {
		s.place("work", 50)
		require.Equal(t, 50, s.Nodes())
		for _, server := range s.Servers("work") {
			require.Len(t, server.Networks, 1)
		}
		require.Empty(t, s.Cloud.Deletions())

		s.deploy("work", 0)
		s.await("no server and no Node", func() bool { return len(s.Servers("")) == 0 && s.Nodes() == 0 })
		assert.Len(t, s.Bought(""), 50)
		assert.Len(t, s.Cloud.Servers(), 1, "the control plane's server stays")
	})
}

func TestFailedLaunchesAreDeletedAndThePodsPlaced(t *testing.T) {
	allWays(t, cluster.Config{Pools: []cluster.Pool{{Name: "work"}}}, func(t *testing.T, s scene) {
		fates := []sim.Fate{{Fail: sim.CommandStart}, {}, {Fail: sim.CommandAttach}, {Fail: sim.CommandStart}, {Fail: sim.CommandAttach}}
		s.Cloud.SetFate(func(sim.Order) (fate sim.Fate) {
			if len(fates) > 0 {
				fate, fates = fates[0], fates[1:]
			}
			return fate
		})

		s.place(cluster.AnyPool, 10)

		assert.Len(t, s.Bought(""), 14)
		assert.Len(t, s.Servers(""), 10)
		assert.Len(t, s.Cloud.Deletions(), 4)
		assert.Zero(t, s.HealthyDeleted())
	})
}

func TestPoolInWhichNothingStartsIsBackedOff(t *testing.T) {
	allWays(t, cluster.Config{Pools: rankedPools, Ranked: true}, func(t *testing.T, s scene) {
		s.Cloud.SetFate(sim.First(100, "first-", sim.Fate{Fail: sim.CommandCreate, BootTime: 20 * time.Second}))

		s.place(cluster.AnyPool, 5)

		assert.Contains(t, s.AutoscalerStatus(), "status: Backoff")
		assert.Len(t, s.Bought("first"), 5)
		assert.Empty(t, s.Servers("first"))
		assert.Len(t, s.Bought("second"), 5)
	})
}

func TestSoldOutPoolIsBackedOffAndTheNextUsed(t *testing.T) {
	allWays(t, cluster.Config{Pools: rankedPools, Ranked: true}, func(t *testing.T, s scene) {
		s.Cloud.SetStock("cx23", "fsn1", 0)

		s.place(cluster.AnyPool, 10)

		assert.Equal(t, 1, s.Cloud.Counts().Status(http.StatusPreconditionFailed))
		assert.Contains(t, s.AutoscalerStatus(), "status: Backoff")
		assert.Empty(t, s.Bought("first"))
		require.Len(t, s.Bought("second"), 10)
		assert.Equal(t, hcloud.ArchitectureARM, s.Servers("second")[0].Architecture)
	})
}
