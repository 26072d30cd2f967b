package e2e_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// inPool shapes a pod that runs only in a tainted pool.
func inPool(pool string, shape func(*corev1.PodTemplateSpec)) func(*corev1.PodTemplateSpec) {
	return func(pod *corev1.PodTemplateSpec) {
		shape(pod)
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "example.com/pool", Value: pool}}
	}
}

func TestOnePodBuysOneServerWhateverKeepsItOffTheNode(t *testing.T) {
	noNetwork := corev1.Taint{Key: "node.cilium.io/agent-not-ready", Effect: corev1.TaintEffectNoSchedule}
	cases := map[string]struct {
		node         func(*corev1.Node)
		pod          func(*corev1.PodTemplateSpec)
		event, cause string
	}{
		"uninitialized": {
			func(node *corev1.Node) { node.Spec.Taints = append(node.Spec.Taints, cluster.Uninitialized) },
			cluster.Requesting("1"), "HetznerNodeUnused", cluster.Uninitialized.Key,
		},
		"smaller": {
			func(node *corev1.Node) { node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("1950m") },
			cluster.Requesting("2"), "HetznerNodeDiffers", "50m of CPU",
		},
		"zoneless": {
			func(node *corev1.Node) { delete(node.Labels, corev1.LabelTopologyZone) },
			selecting(corev1.LabelTopologyZone, "fsn1-dc14"), "HetznerNodeDiffers", "lacks the label " + corev1.LabelTopologyZone,
		},
		"offline": {
			func(node *corev1.Node) { node.Spec.Taints = append(node.Spec.Taints, noNetwork) },
			cluster.Requesting("1"), "HetznerNodeUnused", noNetwork.Key,
		},
	}
	cfg := cluster.Config{Kubelet: func(s sim.Server, node *corev1.Node) {
		if c, found := cases[s.Labels[model.PoolLabel]]; found {
			c.node(node)
		}
	}}
	for pool := range cases {
		cfg.Pools = append(cfg.Pools, cluster.Pool{Name: pool, Max: 8, Tainted: true})
	}
	allWays(t, cfg, func(t *testing.T, s scene) {
		for pool, c := range cases {
			s.deployAs(pool, 1, inPool(pool, c.pod))
		}
		time.Sleep(3 * time.Minute) // After a minute the autoscaler takes a Node for its template.
		for pool, c := range cases {
			assert.Len(t, s.Bought(pool), 1, pool)
			assert.Contains(t, strings.Join(s.events(c.event), "\n"), c.cause)
			assert.Contains(t, s.command("status", pool, "--address", s.StatusAddress()), c.cause)
			assert.Contains(t, s.command("explain", "default/work-"+pool+"-1", "--address", s.StatusAddress()), c.cause)
		}
	})
}

func TestPodsThatNeedTheFallbackBuyNoServerTwice(t *testing.T) {
	const joinDelay = 90 * time.Second
	cfg := cluster.Config{Pools: []cluster.Pool{{Name: "work", Fallbacks: []cluster.Offering{{Location: "hel1"}}}}, JoinDelay: joinDelay}
	// If a Node in hel1 were Ready first, the scheduler would give it an ordinary pod, and a sixth server would really be needed.
	cfg.Kubelet = func(s sim.Server, node *corev1.Node) {
		if s.Location == "hel1" && time.Since(s.RunningSince) < joinDelay+30*time.Second {
			cluster.SetNotReady(node)
		}
	}
	allWays(t, cfg, func(t *testing.T, s scene) {
		s.deploy(cluster.AnyPool, 3)
		s.deployAs("volume", 2, selecting("csi.hetzner.cloud/location", "hel1"))
		s.await("all five placed", func() bool { return s.Placed(cluster.AnyPool)+s.Placed("volume") == 5 })
		time.Sleep(25 * time.Second)
		assert.Equal(t, map[string]int{"cx23/fsn1": 3, "cx23/hel1": 2}, byOffering(s.Bought("")))
	})
}

func TestPodsLeaveALocationThatNeverJoins(t *testing.T) {
	allWays(t, cluster.Config{
		Pools:  []cluster.Pool{{Name: "work", ReadyTimeout: "90s", Fallbacks: []cluster.Offering{{Location: "nbg1"}}}},
		CutOff: "fsn1", Flags: []string{"--max-node-provision-time=3m"},
	}, func(t *testing.T, s scene) {
		s.place("work", 5)
		s.await("the servers that never joined have gone", func() bool { return len(s.Servers("")) == 5 })
		assert.Equal(t, map[string]int{"cx23/fsn1": 5, "cx23/nbg1": 5}, byOffering(s.Bought("")))
		assert.Empty(t, s.events("HetznerPoolUnhealthy"))
		report, err := s.ProviderStatus(t.Context())
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(report.Pools[0].Groups, func(g status.Group) bool { return g.Gate.Reason == status.NotJoining }))
	})
}
