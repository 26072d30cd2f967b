package e2e_test

import (
	"slices"
	"strings"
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

// changeUserData runs a test on three full nodes whose user data has just changed.
func changeUserData(t *testing.T, mayBeDown int32, test func(*testing.T, scene), flags ...string) {
	t.Helper()
	flags = append([]string{"--scale-down-delay-after-add=10s", "--max-node-provision-time=1m"}, flags...)
	allWays(t, cluster.Config{Pools: rolling(""), Flags: flags, Evicts: true}, func(t *testing.T, s scene) {
		s.place("work", 3)
		require.NoError(t, s.SetBudget(t.Context(), "work", mayBeDown))
		require.NoError(t, s.SetPools(rolling(newUserData)))
		test(t, s)
	})
}

func TestOutdatedNodesAreReplacedThroughARestart(t *testing.T) {
	changeUserData(t, 1, func(t *testing.T, s scene) {
		killed := false
		s.await("all three replaced", func() bool {
			require.LessOrEqual(t, len(s.Servers("")), 4)
			require.GreaterOrEqual(t, s.Placed("work"), 2)
			if !killed && len(s.Bought("")) == 5 {
				killed = true
				s.KillProvider()
			}
			return !slices.ContainsFunc(s.Servers(""), func(server sim.Server) bool { return server.UserData != newUserData })
		})
		assert.Len(t, s.Bought(""), 6)
		assert.Equal(t, 3, s.Disrupted())
	})
}

func TestBudgetThatAllowsNoEvictionKeepsEveryNode(t *testing.T) {
	changeUserData(t, 0, func(t *testing.T, s scene) {
		s.await("an Event", func() bool { return len(s.events("HetznerReplacementBlocked")) > 0 })
		assert.Contains(t, s.events("HetznerReplacementBlocked")[0], "disruption budget default/work")
		assert.Len(t, s.Bought(""), 3)
		assert.Empty(t, s.Cloud.Deletions())
	})
}

func TestRollStopsWhenTheNewSettingsNeverJoin(t *testing.T) {
	changeUserData(t, 1, func(t *testing.T, s scene) {
		require.NoError(t, s.SetPools(rolling(newUserData+cluster.BrokenJoin)))
		s.await("the spare has gone", func() bool { return len(s.Cloud.Deletions()) > 0 })
		time.Sleep(25 * time.Second)
		assert.Len(t, s.Bought(""), 4)
		assert.Len(t, s.Servers(""), 3)
		assert.Zero(t, s.Disrupted())
	})
}

func TestNoSpareIsBoughtDuringThePauseOfScaleDown(t *testing.T) {
	changeUserData(t, 1, func(t *testing.T, s scene) {
		time.Sleep(40 * time.Second)
		assert.Len(t, s.Bought(""), 3)
		if s.overGRPC {
			report, err := s.ProviderStatus(t.Context())
			require.NoError(t, err)
			assert.Contains(t, strings.Join(report.Pools[0].Notes, "\n"), "--scale-down-delay-after-add")
		}
		s.await("a spare", func() bool { return len(s.Bought("")) == 4 })
	}, "--scale-down-delay-after-add=100s")
}

func TestDeadAndDearNodesAreReplaced(t *testing.T) {
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{
			{Name: "dead", InFile: true, Max: 1, More: cluster.Keys{"minSize": 1, "replace": cluster.Keys{"notReadyFor": "30s"}}},
			{Name: "dear", KeepPaidHour: true, Fallbacks: []cluster.Offering{{ServerType: "cpx22"}}},
		},
		Evicts: true, Flags: []string{"--scale-down-delay-after-add=10s"},
		Prepare: func(cloud *sim.Cloud) {
			inherit(t, "dead", time.Hour)(cloud)
			_, err := cloud.AddServer(sim.ServerSpec{ServerType: "cpx22", Age: 49 * time.Minute, Labels: map[string]string{model.PoolLabel: "dear"}})
			assert.NoError(t, err)
		},
		Kubelet: func(s sim.Server, node *corev1.Node) {
			if s.ByHand && s.Labels[model.PoolLabel] == "dead" && time.Since(s.Created) > time.Hour+45*time.Second {
				node.Status.Conditions[0].Status = corev1.ConditionUnknown
			}
		},
	}, func(t *testing.T, s scene) {
		s.deploy("dear", 1)
		// Autoscaler 1.34 takes an unready Node for a starting one during its first 15 minutes.
		require.True(t, cluster.Await(t.Context(), 20*time.Minute, func() bool {
			require.LessOrEqual(t, len(s.Servers("dead")), 1, "the pool's maximum")
			return len(s.Cloud.Deletions()) == 2 && len(s.Servers("")) == 2 && s.Nodes() == 2 && s.Placed("dear") == 1
		}), "both are replaced")
		assert.Equal(t, map[string]int{"cx23/fsn1": 2}, byOffering(s.Servers("")))
	})
}
