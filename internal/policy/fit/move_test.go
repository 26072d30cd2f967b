package fit_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// node returns a Node with room for two replicas.
func node(name, zone string, pods ...*corev1.Pod) fit.Node {
	return fit.Node{Pods: pods, Node: &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone, corev1.LabelInstanceTypeStable: "cx23"}},
		Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1900m"), corev1.ResourcePods: resource.MustParse("110")}},
	}}
}

// In each row the pod a moves from a node in fsn1 to an empty one there, but for the changes.
func TestObstacleToAMove(t *testing.T) {
	type change func(a *corev1.Pod, m *fit.Move)
	daemon := replica("agent")
	daemon.OwnerReferences[0].Kind = "DaemonSet"

	neighbour := func(_ *corev1.Pod, m *fit.Move) { m.To.Pods = append(m.To.Pods, replica("b")) }
	oldDaemon := func(_ *corev1.Pod, m *fit.Move) { m.From.Pods = append(m.From.Pods, daemon) }
	newDaemon := func(_ *corev1.Pod, m *fit.Move) { m.To.Pods = append(m.To.Pods, daemon) }
	elsewhere := func(_ *corev1.Pod, m *fit.Move) { m.To.Labels[corev1.LabelTopologyZone] = "nbg1" }
	tainted := func(_ *corev1.Pod, m *fit.Move) {
		m.To.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	}
	tolerates := func(key string) change {
		return func(a *corev1.Pod, _ *fit.Move) {
			a.Spec.Tolerations = []corev1.Toleration{{Key: key, Operator: corev1.TolerationOpExists}}
		}
	}
	hostPort := func(a *corev1.Pod, m *fit.Move) {
		a.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 443}}
		m.To.Pods[0].Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 443, Protocol: corev1.ProtocolTCP}}
	}
	apartBy := func(key string) change {
		return func(a *corev1.Pod, _ *fit.Move) {
			terms := []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: webPods}}
			a.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
		}
	}
	overThreeZones := func(a *corev1.Pod, m *fit.Move) {
		a.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: webPods}}
		m.Cluster = []fit.Node{m.From, node("second", "nbg1", replica("b")), node("third", "hel1", replica("c"))}
	}
	volume := func(drivers map[string]int) change {
		return func(a *corev1.Pod, m *fit.Move) {
			a.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
			inFsn1 := []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"fsn1"}}}
			v := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv"}}
			v.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "csi.hetzner.cloud"}
			v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: inFsn1}}}}
			m.Volumes, m.Drivers = map[types.NamespacedName]*corev1.PersistentVolume{{Namespace: "shop", Name: "data"}: v}, drivers
		}
	}
	attachable := volume(map[string]int{"csi.hetzner.cloud": 16})

	for name, c := range map[string]struct {
		changes []change
		want    string
	}{
		"room beside another pod":       {[]change{neighbour}, ""},
		"no room":                       {[]change{neighbour, neighbour}, "pod shop/a would not fit the new cx23: with the other pods, it needs"},
		"a daemon that has yet to come": {[]change{neighbour, oldDaemon}, "more than that node has"},
		"a daemon counts once":          {[]change{oldDaemon, newDaemon}, ""},

		"a taint":               {[]change{tainted}, "does not tolerate the taint gpu"},
		"a tolerated taint":     {[]change{tainted, tolerates("gpu")}, ""},
		"every taint tolerated": {[]change{tolerates("")}, "could return to the old node"},
		"a cordon":              {[]change{func(_ *corev1.Pod, m *fit.Move) { m.To.Spec.Unschedulable = true }}, "cordoned"},
		"a selector":            {[]change{func(a *corev1.Pod, _ *fit.Move) { a.Spec.NodeSelector = map[string]string{"disk": "fast"} }}, "disk"},
		"another scheduler":     {[]change{func(a *corev1.Pod, _ *fit.Move) { a.Spec.SchedulerName = "volcano" }}, "scheduler of its own"},
		"a host port":           {[]change{neighbour, hostPort}, "pod shop/b uses the host port 443"},

		"anti-affinity, alone":         {[]change{apartBy(corev1.LabelHostname)}, ""},
		"anti-affinity, beside a peer": {[]change{apartBy(corev1.LabelHostname), neighbour}, "apart from pod shop/b"},
		"anti-affinity, another zone":  {[]change{apartBy(corev1.LabelTopologyZone), elsewhere}, "the two nodes differ"},
		"three zones, the same one":    {[]change{overThreeZones}, ""},
		"three zones, another one":     {[]change{overThreeZones, elsewhere}, "allows a skew of 1, and there it would be 2"},

		"a volume":                     {[]change{attachable}, ""},
		"a volume in another location": {[]change{attachable, elsewhere}, "the volume pv is in"},
		"a volume without its driver":  {[]change{volume(nil)}, "does not run on that node"},
		"a volume beyond the limit":    {[]change{volume(map[string]int{"csi.hetzner.cloud": 0})}, "attaches only 0 volumes"},
		"an unbound claim":             {[]change{attachable, func(_ *corev1.Pod, m *fit.Move) { clear(m.Volumes) }}, "its claim data has no volume"},
	} {
		a := replica("a")
		move := fit.Move{From: node("old", "fsn1", a), To: node("new", "fsn1"), Pods: []*corev1.Pod{a}}
		for _, change := range c.changes {
			change(a, &move)
		}
		assertSays(t, c.want, move.Obstacle(), name)
	}
}
