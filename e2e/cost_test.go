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

func inherit(t *testing.T, pool string, ages ...time.Duration) func(*sim.Cloud) {
	t.Helper()
	return func(cloud *sim.Cloud) {
		for _, age := range ages {
			_, err := cloud.AddServer(sim.ServerSpec{Age: age, Labels: map[string]string{model.PoolLabel: pool}})
			assert.NoError(t, err)
		}
	}
}

func keepsPaidHours(t *testing.T, flags []string, left time.Duration) {
	t.Helper()
	const m = time.Minute
	near := time.Hour - left
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{{Name: "work", KeepPaidHour: true}}, Flags: flags,
		Prepare: inherit(t, "work", m, 5*m, 10*m, 70*m, 1450*m, near, near, near+2*time.Hour),
	}, func(t *testing.T, s scene) {
		require.True(t, cluster.Await(t.Context(), left, func() bool { return len(s.Servers("")) <= 5 }), "a new hour has begun")
		time.Sleep(25 * time.Second)
		require.Len(t, s.Cloud.Deletions(), 3)
		for _, d := range s.Cloud.Deletions() {
			used := d.Time.Sub(d.Server.Created) % time.Hour
			assert.Greater(t, used, 54*m)
			t.Logf("deleted after %s of its hour", used.Round(time.Second))
		}
		assert.Contains(t, strings.Join(s.events("HetznerPaidHour"), "\n"), "paid until")
	})
}

func TestPaidHoursAreKeptUnderShortTimers(t *testing.T) {
	keepsPaidHours(t, cluster.QuickScaleDown(), 6*time.Minute)
}

func TestPaidHoursAreKeptUnderDefaultTimers(t *testing.T) { keepsPaidHours(t, nil, 13*time.Minute) }

func TestPoolsHaveTheirOwnOptions(t *testing.T) {
	quick := cluster.Keys{"autoscalingOptions": cluster.Keys{"scaleDownUnneededTime": "20s"}}
	allWays(t, cluster.Config{
		Pools:   []cluster.Pool{{Name: "quick", More: quick}, {Name: "slow"}, {Name: "unready", More: quick}, {Name: "tainted", More: quick}},
		Flags:   []string{"--scale-down-delay-after-add=10s"},
		Prepare: func(cloud *sim.Cloud) { inherit(t, "quick", 0)(cloud); inherit(t, "slow", 0)(cloud) },
		Kubelet: func(s sim.Server, node *corev1.Node) {
			switch pool := s.Labels[model.PoolLabel]; {
			case time.Since(s.RunningSince) > 48*time.Second:
			case pool == "unready":
				cluster.SetNotReady(node)
			case pool == "tainted":
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "startup-taint.cluster-autoscaler.kubernetes.io/cni", Effect: corev1.TaintEffectNoSchedule})
			}
		},
	}, func(t *testing.T, s scene) {
		s.await("the quick pool's node has gone", func() bool { return len(s.Servers("quick")) == 0 })
		s.deploy("unready", 3)
		s.place("tainted", 3)
		assert.Equal(t, 3, s.Placed("unready"))
		assert.Len(t, slices.Concat(s.Bought("unready"), s.Bought("tainted")), 6)
		assert.Len(t, s.Servers("slow"), 1)
	})
}

func TestCapAndScheduleNeedNoFlag(t *testing.T) {
	allWays(t, cluster.Config{Flags: cluster.QuickScaleDown(), Pools: []cluster.Pool{
		{Name: "capped", Offering: cluster.Offering{ServerType: "cx33"}, Fallbacks: []cluster.Offering{{ServerType: "cx23"}}, More: cluster.Keys{"maxMonthlyCost": 24}},
		{Name: "office", More: cluster.Keys{"schedule": []cluster.Keys{{"minSize": 3}}}},
	}}, func(t *testing.T, s scene) {
		s.deploy("capped", 20)
		s.await("6 Nodes", func() bool { return s.Nodes() == 6 })
		time.Sleep(40 * time.Second)
		assert.Equal(t, map[string]int{"cx33/fsn1": 2, "cx23/fsn1": 1}, byOffering(s.Bought("capped")))
		assert.Len(t, s.Bought("office"), 3)
		assert.Empty(t, s.Cloud.Deletions())
		assert.Len(t, s.events("HetznerCostCapReached"), 1)
	})
}

func TestScaleDownAtTheEndOfAnHourLeavesTheAutoscalerAbleToDrain(t *testing.T) {
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{{Name: "work", KeepPaidHour: true}, {Name: "later", Tainted: true}}, Flags: cluster.QuickScaleDown(), Evicts: true,
		Prepare: inherit(t, "work", slices.Repeat([]time.Duration{54 * time.Minute}, 30)...),
	}, func(t *testing.T, s scene) {
		s.placeAs("small", 2, cluster.Requesting("100m"))
		s.await("one node is left", func() bool { return len(s.Servers("work")) == 1 })

		// A lost drain slot would keep the second of these nodes for good.
		s.place("later", 2)
		s.placeAs("rest", 2, inPool("later", func(pod *corev1.PodTemplateSpec) {
			cluster.Requesting("100m")(pod)
			selecting("example.com/pool", "later")(pod)
		}))
		s.deploy("later", 0)
		s.await("a later drain", func() bool { return len(s.Servers("later")) == 1 })
		assert.Equal(t, 2, s.Disrupted())
		assert.NotContains(t, s.AutoscalerLog(), "NodeDeletionTracker wasn't found")
	})
}
