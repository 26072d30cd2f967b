package replace

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	annotationPrefix = "cluster-autoscaler.kubernetes.io/"
	safeToEvict      = annotationPrefix + "safe-to-evict"
	safeVolumes      = annotationPrefix + "safe-to-evict-local-volumes"
	disabled         = annotationPrefix + "scale-down-disabled"

	// terminationMargin is how long the autoscaler waits for a pod beyond its grace period.
	terminationMargin = 30 * time.Second
)

// Drain foretells what the autoscaler will make of a node, so that no server is
// bought for one that cannot go. The autoscaler still has the last word.
type Drain struct {
	// Pods counts those that need another node.
	Pods int
	// Blocker is what surely keeps the node, and Doubt what does under the default flags.
	Blocker, Doubt string
}

// Skips are the autoscaler's --skip-nodes-with-* flags, each of which keeps more nodes.
type Skips struct{ LocalStorage, SystemPods, CustomControllerPods bool }

// Judge looks at a Node, its pods and the cluster's disruption budgets. The caller
// leaves out the pods that are [Overdue].
func Judge(node *corev1.Node, pods []corev1.Pod, budgets []policyv1.PodDisruptionBudget) (d Drain) {
	for i := range pods {
		if pod := &pods[i]; isActive(pod) && pod.DeletionTimestamp == nil && !belongsToNode(pod) {
			d.Pods++
		}
	}
	if d.Blocker = (Skips{}).Blocker(node, pods, budgets); d.Blocker == "" {
		d.Doubt = Skips{LocalStorage: true, SystemPods: true, CustomControllerPods: true}.Blocker(node, pods, budgets)
	}
	return d
}

// Overdue reports whether the autoscaler has given up on a terminating pod, as it must
// on a dead node. Until then the pod can keep its node like any other.
func Overdue(pod *corev1.Pod, now time.Time) bool {
	grace := corev1.DefaultTerminationGracePeriodSeconds * time.Second
	if seconds := pod.Spec.TerminationGracePeriodSeconds; seconds != nil {
		grace = time.Duration(*seconds) * time.Second
	}
	return pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) > grace+terminationMargin
}

// Blocker says what keeps the node under these flags, or is empty.
func (s Skips) Blocker(node *corev1.Node, pods []corev1.Pod, budgets []policyv1.PodDisruptionBudget) string {
	if node.Annotations[disabled] == "true" {
		return "the Node has the annotation " + disabled
	}
	for i := range pods {
		if pod := &pods[i]; isActive(pod) && !belongsToNode(pod) {
			if blocker := s.podBlocker(pod, budgets); blocker != "" {
				return blocker
			}
		}
	}
	return ""
}

func (s Skips) podBlocker(pod *corev1.Pod, budgets []policyv1.PodDisruptionBudget) string {
	name, safe, owner := "pod "+pod.Namespace+"/"+pod.Name, pod.Annotations[safeToEvict], metav1.GetControllerOf(pod)
	covering := slices.DeleteFunc(slices.Clone(budgets), func(b policyv1.PodDisruptionBudget) bool { return !covers(&b, pod) })
	spent := slices.IndexFunc(covering, func(b policyv1.PodDisruptionBudget) bool { return b.Status.DisruptionsAllowed < 1 })
	switch {
	case safe == "false" || safe == "on-completion":
		return fmt.Sprintf("%s has the annotation safe-to-evict: %q", name, safe)
	case spent >= 0:
		// The autoscaler would try a pod that is safe to evict, but the eviction would fail.
		return fmt.Sprintf("the disruption budget %s/%s allows no eviction of %s", pod.Namespace, covering[spent].Name, name)
	case s.CustomControllerPods && owner != nil && isRefused(owner, safe == "true"):
		return fmt.Sprintf("%s has a custom controller, a %s (--skip-nodes-with-custom-controller-pods)", name, owner.Kind)
	case safe == "true":
		return ""
	case owner == nil:
		return name + " has no controller"
	case s.LocalStorage && hasLocalStorage(pod):
		return name + " has local storage (--skip-nodes-with-local-storage)"
	case s.SystemPods && pod.Namespace == metav1.NamespaceSystem && len(covering) == 0:
		return name + " has no disruption budget (--skip-nodes-with-system-pods)"
	}
	return ""
}

func isActive(pod *corev1.Pod) bool {
	return pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// belongsToNode is true of the pods that go with their node and need no other.
func belongsToNode(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return pod.Annotations[corev1.MirrorPodAnnotationKey] != "" || (owner != nil && owner.Kind == "DaemonSet")
}

// isRefused reports whether --skip-nodes-with-custom-controller-pods keeps this controller's pod.
func isRefused(owner *metav1.OwnerReference, safe bool) bool {
	switch owner.Kind {
	case "StatefulSet":
		return false
	case "ReplicaSet", "ReplicationController", "Job":
		// The autoscaler looks a namesake, such as Volcano's Job, up among the built-in objects
		// and fails, whatever the pod says. Only the group of a custom resource has a dot.
		return strings.Contains(owner.APIVersion, ".")
	default:
		return !safe
	}
}

func covers(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	if budget.Namespace != pod.Namespace {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

func hasLocalStorage(pod *corev1.Pod) bool {
	safe := strings.Split(pod.Annotations[safeVolumes], ",")
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return !slices.Contains(safe, v.Name) && (v.HostPath != nil || (v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory))
	})
}
