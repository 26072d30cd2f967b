package test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestTemplateHasTheLabelsAndTaintsOfARealNode(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + `  labels: {tier: web}` + "\n" + `  taints: ["tier=web:NoSchedule"]`)
		w.Start()
		node := w.Template("arm")
		w.Subset(node.Labels, map[string]string{
			"kubernetes.io/os": "linux", "kubernetes.io/arch": "arm64", "node.kubernetes.io/instance-type": "cax21",
			"topology.kubernetes.io/region": "hel1", "topology.kubernetes.io/zone": "hel1-dc2", "csi.hetzner.cloud/location": "hel1",
			"instance.hetzner.cloud/provided-by": "cloud", "hcloud/node-group": "arm", "tier": "web",
		})
		w.Equal([]corev1.Taint{{Key: "tier", Value: "web", Effect: corev1.TaintEffectNoSchedule}}, node.Spec.Taints)

		w.Kill()
		w.Env["HCLOUD_INSTANCES_ZONE_LABEL_ENABLED"] = "false"
		w.Start()
		w.NotContains(w.Template("arm").Labels, corev1.LabelTopologyZone)
		w.NotContains(w.Template("arm").Labels, corev1.LabelFailureDomainBetaZone)
	}, "0:1:cax21:hel1:arm")
}

func TestTemplateMemoryStaysJustBelowThatOfRealNodes(t *testing.T) {
	for serverType, kibibytes := range map[string]int64{"cpx22": 3905948, "cpx32": 7931612, "cx33": 7937224, "cx43": 15988560, "cx53": 32089152} {
		harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
			w.Start()
			below := kibibytes<<10 - w.Template("web").Status.Capacity.Memory().Value()
			w.Positive(below, serverType)
			w.Less(below, int64(100<<20), serverType)
		}, "0:1:"+serverType+":fsn1:web")
	}
}

func TestAllocatableLeavesOutEvictionThresholdsAndReservations(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + `
reserved: {cpu: 300m}
nodeConfigs:
  tuned: {maxPods: 250, reserved: {memory: 600Mi, ephemeralStorage: 1G}}
  overdone: {reserved: {memory: 1Ti}}`)
		w.Start()
		sizes := func(id string) []int64 {
			list := w.Template(id).Status.Allocatable
			return []int64{list.Cpu().MilliValue(), list.Memory().Value() >> 20, list.StorageEphemeral().Value() / 1e6, list.Pods().Value()}
		}
		w.Equal([]int64{1700, 3700, 34920, 110}, sizes("plain"))
		w.Equal([]int64{1700, 3100, 33920, 250}, sizes("tuned"))
		w.Zero(sizes("overdone")[1])
		w.Equal([]int64{0, 0, 0, 0}, sizes("unknown"))
	}, "0:1:cx23:fsn1:plain", "0:1:cx23:fsn1:tuned", "0:1:cx23:fsn1:overdone", "0:1:cx99:fsn1:unknown")
}
