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

// keepsPaidHours has two empty nodes near the end of their hour, three far from it, and one with a light pod.
func keepsPaidHours(t *testing.T, flags ...string) {
	t.Helper()
	const m, near = time.Minute, 55*time.Minute + 30*time.Second
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{{Name: "work", KeepPaidHour: true}, {Name: "other", Tainted: true}}, Flags: flags,
		Prepare: func(cloud *sim.Cloud) {
			inherit(t, "work", m, 70*m, 1450*m, near, near+2*time.Hour)(cloud)
			_, err := cloud.AddServer(sim.ServerSpec{Name: "busy", Age: 5 * m, Labels: map[string]string{model.PoolLabel: "work"}})
			assert.NoError(t, err)
		},
	}, func(t *testing.T, s scene) {
		s.placeAs("light", 1, lightOn("busy"))
		s.place("other", 1) // A scale-up pauses the autoscaler's own scale-down.
		s.await("two nodes have gone", func() bool { return len(s.Cloud.Deletions()) >= 2 })
		time.Sleep(25 * time.Second)
		assert.Zero(t, s.Disrupted(), "the light pod was moved onto a kept node")
		require.Len(t, s.Cloud.Deletions(), 2)
		for _, d := range s.Cloud.Deletions() {
			used := d.Time.Sub(d.Server.Created) % time.Hour
			assert.Greater(t, used, 56*m)
			t.Logf("deleted after %s of its hour", used.Round(time.Second))
		}
		assert.Contains(t, strings.Join(s.events("HetznerPaidHour"), "\n"), "paid until")
	})
}

// lightOn shapes a small pod that prefers one node, and could run on any.
func lightOn(node string) func(*corev1.PodTemplateSpec) {
	return func(pod *corev1.PodTemplateSpec) {
		cluster.Requesting("100m")(pod)
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: onHost(node)}},
		}}
	}
}

func onHost(name string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{name}},
	}}
}

func TestPaidHoursAreKeptUnderStockFlags(t *testing.T) { keepsPaidHours(t) }

func TestPaidHoursAreKeptUnderAnUnneededTimeOfOneScan(t *testing.T) {
	keepsPaidHours(t, cluster.QuickScaleDown()...)
}

func TestPaidHoursAreKeptUnderAnUnneededTimeOfFourScans(t *testing.T) {
	keepsPaidHours(t, append(cluster.QuickScaleDown(), "--scale-down-unneeded-time=40s")...)
}

func TestPaidHoursAreKeptUnderAnUnneededTimeOfManyScans(t *testing.T) {
	keepsPaidHours(t, append(cluster.QuickScaleDown(), "--scale-down-unneeded-time=40s", "--scan-interval=2s")...)
}

func TestKeptNodeGoesAtOnceAtTheClustersLimit(t *testing.T) {
	allWays(t, cluster.Config{
		Pools:   []cluster.Pool{{Name: "kept", KeepPaidHour: true}, {Name: "wanted", Tainted: true}},
		Flags:   []string{"--max-nodes-total=3"}, // The control plane counts.
		Prepare: inherit(t, "kept", 5*time.Minute, 5*time.Minute),
	}, func(t *testing.T, s scene) {
		s.deploy("wanted", 1)
		// That is far less than the 55 minutes that are paid, and than the autoscaler's own ten.
		s.await("the pod is placed", func() bool {
			require.LessOrEqual(t, len(s.Servers("")), 2)
			return s.Placed("wanted") == 1
		})
		assert.Len(t, s.Bought("wanted"), 1)
		t.Logf("%d of 2 kept nodes are left", len(s.Servers("kept")))
	})
}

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
		Prepare: inherit(t, "work", slices.Repeat([]time.Duration{56 * time.Minute}, 30)...),
	}, func(t *testing.T, s scene) {
		s.placeAs("small", 2, cluster.Requesting("100m"))
		s.await("one node is left", func() bool { return len(s.Servers("work")) == 1 })

		// Had our deletions cost the autoscaler its one drain slot, it would keep the second of these nodes for good.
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
