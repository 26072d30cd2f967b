package e2e_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const newUserData = "#!/bin/sh\njoin --v2\n"

func rolling(userData string) []cluster.Pool {
	return []cluster.Pool{{Name: "work", Max: 3, UserData: userData, KeepPaidHour: true, ReadyTimeout: "40s", More: cluster.Keys{"replace": cluster.Keys{"outdated": true}}}}
}

// changeUserData runs a test on three full nodes under a budget of one, whose user data has changed just after their purchase.
func changeUserData(t *testing.T, userData string, flags []string, test func(*testing.T, scene)) {
	t.Helper()
	allWays(t, cluster.Config{Pools: rolling(""), Flags: flags, RunsPods: true, Evicts: true}, func(t *testing.T, s scene) {
		s.runUnderBudget("work", 3, 1, func(*corev1.PodTemplateSpec) {})
		require.NoError(t, s.SetPools(rolling(userData)))
		test(t, s)
	})
}

// runUnderBudget deploys pods, of which so many may be down, and waits until all are Ready.
func (s scene) runUnderBudget(name string, pods int, mayBeDown int32, shape func(*corev1.PodTemplateSpec)) {
	s.t.Helper()
	s.deployAs(name, pods, shape)
	require.NoError(s.t, s.SetBudget(s.t.Context(), name, mayBeDown))
	s.await(name+" is Ready", func() bool { return s.Ready(name) == pods })
}

// awaitRoll waits until three servers and their pods have been replaced, one at a time.
func (s scene) awaitRoll(name string, meanwhile func()) {
	s.t.Helper()
	s.await("all three replaced", func() bool {
		require.LessOrEqual(s.t, len(s.Servers("")), 4)
		require.GreaterOrEqual(s.t, s.Ready(name), 2)
		meanwhile()
		return !slices.ContainsFunc(s.Servers(""), func(server sim.Server) bool { return server.UserData != newUserData })
	})
	assert.Len(s.t, s.Bought(""), 6)
	assert.Equal(s.t, 3, s.Evictions())
	assert.Equal(s.t, 3, s.Disrupted())
}

func TestThreeFullNodesRollJustAfterAScaleUpUnderStockFlags(t *testing.T) {
	changeUserData(t, newUserData, nil, func(t *testing.T, s scene) {
		changed := time.Now()
		s.awaitRoll("work", func() {})
		assert.Less(t, time.Since(changed), 5*time.Minute)
	})
}

func TestOutdatedNodesAreReplacedThroughARestart(t *testing.T) {
	changeUserData(t, newUserData, cluster.QuickScaleDown(), func(_ *testing.T, s scene) {
		kill := sync.OnceFunc(s.KillProvider)
		s.awaitRoll("work", func() {
			if len(s.Bought("")) == 5 {
				kill()
			}
		})
	})
}

func TestRollStopsWhenTheNewSettingsNeverJoin(t *testing.T) {
	changeUserData(t, newUserData+cluster.BrokenJoin, []string{"--max-node-provision-time=1m"}, func(t *testing.T, s scene) {
		s.await("the new server has gone", func() bool { return len(s.Cloud.Deletions()) > 0 })
		time.Sleep(25 * time.Second)
		assert.Len(t, s.Bought(""), 4)
		assert.Len(t, s.Servers(""), 3)
		assert.Zero(t, s.Disrupted())
	})
}

func TestWorkloadSpreadOverThreeZonesRolls(t *testing.T) {
	pools := func(userData string) []cluster.Pool {
		pools := rolling(userData)
		pools[0].Fallbacks = []cluster.Offering{{Location: "nbg1"}, {Location: "hel1"}}
		return pools
	}
	allWays(t, cluster.Config{Pools: pools(""), RunsPods: true, Evicts: true}, func(t *testing.T, s scene) {
		s.runUnderBudget("spread", 3, 1, cluster.SpreadOverZones)
		require.NoError(t, s.SetPools(pools(newUserData)))
		s.awaitRoll("spread", func() {})
		assert.Equal(t, map[string]int{"cx23/fsn1": 1, "cx23/nbg1": 1, "cx23/hel1": 1}, byOffering(s.Servers("")))
	})
}

func TestNothingIsBoughtOrRemovedWithScaleDownOff(t *testing.T) {
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{aging("aged"), repairing("dead", 1), {Name: "empty", Tainted: true, KeepPaidHour: true}},
		Flags: []string{"--scale-down-enabled=false"},
		Prepare: func(cloud *sim.Cloud) {
			inherit(t, "aged", tooOld)(cloud)
			inherit(t, "dead", time.Hour)(cloud)
			inherit(t, "empty", 57*time.Minute)(cloud)
		},
	}, func(t *testing.T, s scene) {
		s.deploy("aged", 1)
		s.SetReachable(s.Servers("dead")[0].ID, false)
		time.Sleep(80 * time.Second) // The last to be due is the empty node, after a minute.
		assert.Len(t, s.Bought(""), 3)
		assert.Empty(t, s.Cloud.Deletions())
		assert.Contains(t, s.providerStatus("aged"), "--scale-down-enabled=false")
	})
}

func TestDearFallbackIsReplacedBeforeItsNextHour(t *testing.T) {
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{{Name: "work", KeepPaidHour: true, Fallbacks: []cluster.Offering{{ServerType: "cpx22"}}}}, RunsPods: true, Evicts: true,
		Prepare: func(cloud *sim.Cloud) {
			_, err := cloud.AddServer(sim.ServerSpec{ServerType: "cpx22", Age: 49*time.Minute + 15*time.Second, Labels: map[string]string{model.PoolLabel: "work"}})
			assert.NoError(t, err)
		},
	}, func(t *testing.T, s scene) {
		s.deployAs("web", 2, cluster.Requesting("600m"))
		s.await("both pods are Ready", func() bool { return s.Ready("web") == 2 })
		s.await("the expensive server has gone", func() bool {
			require.Positive(t, s.Ready("web"), "saving money took the workload down")
			return len(s.Cloud.Deletions()) == 1
		})
		assert.Equal(t, map[string]int{"cpx22/fsn1": 1, "cx23/fsn1": 1}, byOffering(s.Bought("")))
		assert.Equal(t, 2, s.Evictions())
	})
}
