package fit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// Pod is a pod with what else decides where it fits.
type Pod struct {
	Pod     *corev1.Pod
	Volumes []*corev1.PersistentVolume
	// DaemonSets holds a pod of each.
	DaemonSets []*corev1.Pod
	// Unknown names what could not be read or is not settled.
	Unknown []string
}

// Obstacle is why a pod does not fit a node. The zero value is none.
type Obstacle struct {
	// stage counts the checks that the pod has reached.
	stage int
	// missing compares two nodes that are too small.
	missing float64
	Text    string
}

// None reports whether the pod fits.
func (o Obstacle) None() bool { return o.stage == 0 }

// Closer reports whether the pod came closer to fitting than with the other obstacle, which may be none.
func (o Obstacle) Closer(other Obstacle) bool {
	return o.stage > other.stage || (o.stage == other.stage && o.missing < other.missing)
}

// ObstacleIn says why the pod does not fit a new node of the template.
func (p Pod) ObstacleIn(template status.Node) Obstacle {
	node := NewNode(template)
	if obstacle := p.keptOff(node); !obstacle.None() {
		return obstacle
	}
	return p.tooLarge(node, template.Allocatable)
}

// NewNode returns the Node that a template describes, as it will be once it is running.
func NewNode(template status.Node) *corev1.Node {
	return &corev1.Node{
		// A Node without a name would match every term that asks for one.
		ObjectMeta: metav1.ObjectMeta{Name: "new-node", Labels: template.Labels},
		Spec:       corev1.NodeSpec{Taints: slices.DeleteFunc(slices.Clone(template.Taints), isTransient)},
		Status:     corev1.NodeStatus{Allocatable: template.Allocatable},
	}
}

// MayFit reports whether pods with these needs may fit an empty node. It errs towards yes.
func MayFit(needs *podview.Needs, node *corev1.Node) bool {
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: needs.Selector, Tolerations: needs.Tolerations, Affinity: &corev1.Affinity{NodeAffinity: needs.Affinity}}}
	_, keptOff := untolerated(pod, node)
	return !keptOff && model.SizeOf(node.Status.Allocatable).Holds(needs.Requests) && selects(pod, node)
}

// keptOff judges all that depends on the Node's taints and labels alone.
func (p Pod) keptOff(node *corev1.Node) Obstacle {
	if taint, found := untolerated(p.Pod, node); found {
		return Obstacle{1, 0, "the pod does not tolerate the taint " + taint.ToString() + "; add a toleration if it belongs here"}
	}
	if !selects(p.Pod, node) {
		return Obstacle{2, 0, selectorProblem(p.Pod, node) + "; change the pod, or give the pool that label, server type or location"}
	}
	for _, v := range p.Volumes {
		for _, place := range placesOf(v) {
			if matches, _ := scheduling.MatchNodeSelectorTerms(node, place); !matches { // A faulty term matches nothing.
				return Obstacle{3, 0, fmt.Sprintf("the volume %s is in %s; add that location to the pool", v.Name, terms(place, false))}
			}
		}
	}
	return Obstacle{}
}

// isTransient is true of the taints that the autoscaler takes off a template, since a working node lacks them.
func isTransient(taint corev1.Taint) bool {
	switch prefix, _, _ := strings.Cut(taint.Key, "/"); prefix {
	case "ignore-taint.cluster-autoscaler.kubernetes.io", "startup-taint.cluster-autoscaler.kubernetes.io", "status-taint.cluster-autoscaler.kubernetes.io":
		return true
	}
	return slices.Contains([]string{
		corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeNetworkUnavailable,
		corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
		"node.cloudprovider.kubernetes.io/uninitialized", "node.cloudprovider.kubernetes.io/shutdown",
	}, taint.Key)
}

// untolerated leaves the operators Gt and Lt out, as the autoscaler does without a feature gate.
func untolerated(pod *corev1.Pod, node *corev1.Node) (corev1.Taint, bool) {
	return scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, false)
}

func selects(pod *corev1.Pod, node *corev1.Node) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node) // A term that cannot be parsed matches nothing.
	return matches
}

func selectorProblem(pod *corev1.Pod, node *corev1.Node) string {
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		if has, set := node.Labels[key]; !set || has != pod.Spec.NodeSelector[key] {
			return fmt.Sprintf("the pod's node selector wants %s=%s, which its nodes lack", key, pod.Spec.NodeSelector[key])
		}
	}
	return "its nodes do not match the pod's required node affinity (" + terms(pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, true) + ")"
}

// placesOf returns what a node must match to reach a volume. It does without the
// helper for volumes, which would link every Kubernetes API into the binary.
func placesOf(v *corev1.PersistentVolume) (places []*corev1.NodeSelector) {
	if v.Spec.NodeAffinity != nil && v.Spec.NodeAffinity.Required != nil {
		places = append(places, v.Spec.NodeAffinity.Required)
	}
	// The scheduler also heeds these labels, in which __ separates several values.
	for _, key := range []string{corev1.LabelTopologyRegion, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelFailureDomainBetaZone} {
		if value, set := v.Labels[key]; set {
			in := []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: strings.Split(value, "__")}}
			places = append(places, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: in}}})
		}
	}
	return places
}

func terms(selector *corev1.NodeSelector, withKeys bool) string {
	var parts []string
	for _, term := range selector.NodeSelectorTerms {
		for _, e := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			part := strings.Join(e.Values, " or ")
			if withKeys {
				part = strings.TrimSpace(fmt.Sprintf("%s %s %s", e.Key, e.Operator, part))
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}

func (p Pod) tooLarge(node *corev1.Node, allocatable corev1.ResourceList) Obstacle {
	var daemons []corev1.ResourceList
	for _, daemon := range p.DaemonSets {
		if _, keptOff := untolerated(daemon, node); !keptOff && selects(daemon, node) {
			daemons = append(daemons, requests(withDefaultRequests(daemon)))
		}
	}
	if int64(len(daemons)) >= allocatable.Pods().Value() {
		return Obstacle{4, 0, fmt.Sprintf("DaemonSets take all %s pods that a node allows; raise maxPods", allocatable.Pods())}
	}
	found, wanted := Obstacle{stage: 4}, requests(p.Pod)
	var excess []string
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		over := wanted[name].DeepCopy()
		over.Sub(allocatable[name])
		for _, daemon := range daemons {
			over.Add(daemon[name])
		}
		if want := wanted[name]; over.Sign() > 0 && want.Sign() > 0 {
			excess, found.missing = append(excess, amount(name, over)), found.missing+over.AsApproximateFloat64()/want.AsApproximateFloat64()
		}
	}
	if len(excess) == 0 {
		return Obstacle{}
	}
	found.Text = fmt.Sprintf("the pod is too large for a %s by %s; lower its requests, or add a larger type", node.Labels[corev1.LabelInstanceTypeStable], strings.Join(excess, " and "))
	return found
}

func requests(pod *corev1.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// withDefaultRequests lets a limit stand in for a missing request. The API server
// does so for a pod, but not for a DaemonSet's template.
func withDefaultRequests(pod *corev1.Pod) *corev1.Pod {
	fill := func(r *corev1.ResourceRequirements) {
		filled := corev1.ResourceList{}
		maps.Copy(filled, r.Limits)
		maps.Copy(filled, r.Requests)
		r.Requests = filled
	}
	pod = pod.DeepCopy()
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			fill(&containers[i].Resources)
		}
	}
	if pod.Spec.Resources != nil {
		fill(pod.Spec.Resources)
	}
	return pod
}

func amount(name corev1.ResourceName, q resource.Quantity) string {
	if name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage {
		return fmt.Sprintf("%dMi of %s", (q.Value()+1<<20-1)>>20, name)
	}
	return fmt.Sprintf("%s of %s", q.String(), name)
}
