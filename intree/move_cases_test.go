package intree

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

var zones = []string{"fsn1-dc14", "nbg1-dc3", "hel1-dc2"}

// drawMove fills an old node, a new one and some bystanders with the pods that the
// scheduler admits. It also returns the daemons that the new node has yet to get.
func drawMove(d dice, s storage, scheduler scheduler) (move fit.Move, lateDaemons []*corev1.Pod) {
	template, volumeLimit := drawTemplate(d), pick[int32](d, 1, 2, volumesPerServer)
	from := drawNode(d, "old-node", template)
	to := renamed(from.Node, "new-node")
	if d.oneIn(3) {
		to = drawNode(d, "new-node", drawTemplate(d))
	}
	nodes := []*fit.Node{from, to}
	for i := range d.IntN(4) {
		nodes = append(nodes, drawNode(d, fmt.Sprint("bystander-", i), template))
	}
	for _, node := range nodes {
		limit := int32(volumesPerServer)
		if node == to {
			limit = volumeLimit
		}
		scheduler.addNode(node.Node, limit)
	}

	for i := range d.IntN(3) {
		daemon := drawDaemon(d, fmt.Sprint("daemon-", i))
		if scheduler.place(named(daemon, daemon.Name+"-old"), from) != nil {
			continue
		}
		if d.oneIn(2) {
			lateDaemons = append(lateDaemons, daemon)
		} else {
			_ = scheduler.place(daemon, to) // A daemon that is refused takes no room.
		}
	}
	// Replicas share their rules, so most pods are copies of two workloads.
	workloads := []*corev1.Pod{drawWorkload(d), drawWorkload(d)}
	for i := range 3 + d.IntN(8) {
		pod := named(pick(d, workloads[0], workloads[0], workloads[1], drawWorkload(d)), fmt.Sprint("pod-", i))
		if d.oneIn(5) {
			mount(&pod.Spec, pick(d, pick(d, s.varied...), s.plain[i], s.plain[i]))
		}
		_ = scheduler.place(pod, pick(d, from, pick(d, nodes...), pick(d, nodes...))) // A pod that is refused is left out.
	}

	move = fit.Move{From: *from, To: *to, Drivers: map[string]int{csiDriver: int(volumeLimit)}, Volumes: map[types.NamespacedName]*corev1.PersistentVolume{}}
	move.Pods = slices.DeleteFunc(slices.Clone(from.Pods), fit.IsDaemon)
	d.Shuffle(len(move.Pods), func(i, j int) { move.Pods[i], move.Pods[j] = move.Pods[j], move.Pods[i] })
	for _, volume := range slices.Concat(s.varied, s.plain) {
		move.Volumes[types.NamespacedName{Namespace: "shop", Name: volume.Name}] = volume
	}
	for _, node := range nodes {
		move.Cluster = append(move.Cluster, *node)
	}
	return move, lateDaemons
}

func drawNode(d dice, name string, template *corev1.Node) *fit.Node {
	node := renamed(template, name)
	node.Labels[corev1.LabelTopologyZone] = pick(d, zones...)
	if d.oneIn(12) {
		delete(node.Labels, corev1.LabelTopologyZone)
	}
	return node
}

func renamed(node *corev1.Node, name string) *fit.Node {
	node = node.DeepCopy()
	node.Name, node.Labels[corev1.LabelHostname] = name, name
	return &fit.Node{Node: node}
}

func named(pod *corev1.Pod, name string) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Name, pod.UID = name, types.UID(name)
	return pod
}

func drawDaemon(d dice, name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Labels: map[string]string{"app": "daemon"}}, Spec: drawSpec(d)}
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: name, UID: types.UID(name), Controller: new(true)}}
	coredefaults.SetObjectDefaults_Pod(pod)
	return named(pod, name)
}

func drawWorkload(d dice) *corev1.Pod {
	pod := drawPendingPod(d)
	pod.Labels = map[string]string{"app": pick(d, "web", "web", "db"), "revision": pick(d, "1", "1", "2")}
	// A pod that tolerates every taint is never moved, which would leave little to compare.
	pod.Spec.Tolerations = slices.DeleteFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == "" && !d.oneIn(10) })
	if d.oneIn(2) {
		pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}}
	}
	peers := func() *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": pick(d, pod.Labels["app"], pod.Labels["app"], "web", "db")}}
	}
	domain := func() string { return pick(d, corev1.LabelHostname, corev1.LabelTopologyZone) }
	if d.oneIn(6) {
		pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: domain(), LabelSelector: peers()}},
		}
	}
	if d.oneIn(3) {
		policy := func() *corev1.NodeInclusionPolicy {
			return pick(d, nil, nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore))
		}
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: domain(), MaxSkew: pick[int32](d, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: peers(),
			MinDomains: pick(d, nil, nil, new(int32(3))), MatchLabelKeys: pick(d, nil, nil, []string{"revision"}),
			NodeAffinityPolicy: policy(), NodeTaintsPolicy: policy(),
		}}
	}
	return pod
}
