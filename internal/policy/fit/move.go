package fit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Node is a Node with the pods that are bound to it and have not ended.
type Node struct {
	*corev1.Node
	Pods []*corev1.Pod
}

// Move asks whether pods that leave one node all fit on another, whatever else has room.
type Move struct {
	From, To Node
	// Pods are those of From that need a place.
	Pods []*corev1.Pod
	// Volumes holds the volume of each of their claims that is bound.
	Volumes map[types.NamespacedName]*corev1.PersistentVolume
	// Drivers holds how many volumes each storage driver of To attaches.
	Drivers map[string]int
	// Cluster holds all Nodes with the pods that bear on the move. Only a move to another location, or of a pod that IsSpreadOverZones, needs it.
	Cluster []Node
}

// Obstacle names a pod that would have nowhere to go and the reason, or is empty.
func (m Move) Obstacle() string {
	placed := slices.Concat(m.To.Pods, m.missingDaemons())
	used := corev1.ResourceList{}
	for _, pod := range placed {
		add(used, pod)
	}
	for i, pod := range m.Pods {
		add(used, pod)
		// The scheduler may take the pods in any order, so each is judged as the last.
		others := slices.Concat(placed, m.Pods[:i], m.Pods[i+1:])
		why := cmp.Or(m.unsupported(pod), m.keptOff(pod), m.lacksRoom(pod, used), m.volumeProblem(pod, others),
			portConflict(pod, others), m.repelled(pod, others), m.skewed(pod, others))
		if why != "" {
			return fmt.Sprintf("%s would not fit the new %s: %s", Name(pod), m.To.Labels[corev1.LabelInstanceTypeStable], why)
		}
	}
	return ""
}

// missingDaemons returns the daemons of the old node that the new one has yet to get.
func (m Move) missingDaemons() (missing []*corev1.Pod) {
	identity := func(pod *corev1.Pod) string {
		if ownerKind(pod) == "DaemonSet" {
			return string(Owner(pod))
		}
		return strings.TrimSuffix(pod.Name, pod.Spec.NodeName) // A mirror pod is named after its node.
	}
	for _, daemon := range m.From.Pods {
		if !IsDaemon(daemon) || slices.ContainsFunc(m.To.Pods, func(pod *corev1.Pod) bool { return IsDaemon(pod) && identity(pod) == identity(daemon) }) {
			continue
		}
		// Its affinity names the old node, so only its selector tells where else it runs.
		if selects(&corev1.Pod{Spec: corev1.PodSpec{NodeSelector: daemon.Spec.NodeSelector}}, m.To.Node) {
			missing = append(missing, daemon)
		}
	}
	return missing
}

// unsupported names what makes the place of the pod's successor impossible to foretell.
func (m Move) unsupported(pod *corev1.Pod) string {
	tolerates := func(key string) bool {
		return scheduling.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, &corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}, false)
	}
	switch {
	case tolerates(model.DrainTaint) && tolerates(corev1.TaintNodeUnschedulable):
		return "it tolerates every taint, so it could return to the old node"
	case hasPodAffinity(pod):
		return "it has a required affinity to other pods, which the provider cannot check"
	case len(pod.Spec.ResourceClaims) > 0:
		return "it has resource claims, which the provider cannot check"
	case cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName:
		return "it has a scheduler of its own, " + pod.Spec.SchedulerName
	case m.To.Spec.Unschedulable:
		return "that node is cordoned"
	}
	return ""
}

func (m Move) keptOff(pod *corev1.Pod) string {
	needs := Pod{Pod: pod}
	for _, claim := range Claims(pod) {
		if m.Volumes[claim] == nil {
			return "its claim " + claim.Name + " has no volume"
		}
		needs.Volumes = append(needs.Volumes, m.Volumes[claim])
	}
	return needs.keptOff(m.To.Node).Text
}

func add(sum corev1.ResourceList, pod *corev1.Pod) {
	wanted := requests(pod)
	wanted[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	for name, quantity := range wanted {
		total := sum[name].DeepCopy()
		total.Add(quantity)
		sum[name] = total
	}
}

func (m Move) lacksRoom(pod *corev1.Pod, used corev1.ResourceList) string {
	for _, name := range append(slices.Sorted(maps.Keys(requests(pod))), corev1.ResourcePods) {
		over := used[name].DeepCopy()
		over.Sub(m.To.Status.Allocatable[name])
		if over.Sign() > 0 {
			return "with the other pods, it needs " + amount(name, over) + " more than that node has"
		}
	}
	return ""
}

// volumeProblem counts every claim on the node against each driver's limit, since only the moving pods' volumes are read.
func (m Move) volumeProblem(pod *corev1.Pod, others []*corev1.Pod) string {
	for _, claim := range Claims(pod) {
		volume := m.Volumes[claim]
		if volume == nil || volume.Spec.CSI == nil { // keptOff reports a claim without a volume.
			continue
		}
		csi := volume.Spec.CSI
		limit, runs := m.Drivers[csi.Driver]
		if !runs {
			return "the storage driver " + csi.Driver + " does not run on that node"
		}
		claims := sets.New(Claims(pod)...)
		for _, other := range others {
			claims.Insert(Claims(other)...)
		}
		if len(claims) > limit {
			return fmt.Sprintf("that node attaches only %d volumes", limit)
		}
	}
	return ""
}

func portConflict(pod *corev1.Pod, others []*corev1.Pod) string {
	for _, port := range hostPorts(pod) {
		same := func(other corev1.ContainerPort) bool {
			return other.HostPort == port.HostPort && cmp.Or(other.Protocol, corev1.ProtocolTCP) == cmp.Or(port.Protocol, corev1.ProtocolTCP)
		}
		for _, other := range others {
			if slices.ContainsFunc(hostPorts(other), same) {
				return fmt.Sprintf("%s uses the host port %d too", Name(other), port.HostPort)
			}
		}
	}
	return ""
}

// LocalNodes names the Nodes on whose disks a volume may hold data. A claim's volume
// does while it is bound, and afterwards if it is to be retained.
func LocalNodes(v *corev1.PersistentVolume) (names []string) {
	retained := v.Status.Phase == corev1.VolumeReleased && v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain
	if (v.Status.Phase != corev1.VolumeBound && !retained) || v.Spec.NodeAffinity == nil || v.Spec.NodeAffinity.Required == nil {
		return nil
	}
	// Each driver of local volumes has a key of its own, so any value may be a Node's name.
	for _, term := range v.Spec.NodeAffinity.Required.NodeSelectorTerms {
		for _, e := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if e.Operator == corev1.NodeSelectorOpIn {
				names = append(names, e.Values...)
			}
		}
	}
	return names
}
