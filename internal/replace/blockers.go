package replace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
)

// Drain foretells what the autoscaler will make of a node, so that no server is
// bought for one that cannot go. The autoscaler still has the last word.
type Drain struct {
	// Pods counts those that need another node.
	Pods int
	// Blocker is what surely keeps the node, and Doubt what does under the default flags.
	Blocker, Doubt string
}

// Judge looks at a Node, its pods and the cluster's disruption budgets.
func Judge(node *corev1.Node, pods []corev1.Pod, budgets []policyv1.PodDisruptionBudget) (d Drain) {
	if node.Annotations[disabled] == "true" {
		d.Blocker = "the Node has the annotation " + disabled
	}
	for i := range pods {
		pod := &pods[i]
		owner := metav1.GetControllerOf(pod)
		ended := pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if ended || pod.Annotations[corev1.MirrorPodAnnotationKey] != "" || (owner != nil && owner.Kind == "DaemonSet") {
			continue
		}
		d.Pods++
		name, safe := "pod "+pod.Namespace+"/"+pod.Name, pod.Annotations[safeToEvict]
		covering := slices.DeleteFunc(slices.Clone(budgets), func(b policyv1.PodDisruptionBudget) bool { return !covers(&b, pod) })
		spent := slices.IndexFunc(covering, func(b policyv1.PodDisruptionBudget) bool { return b.Status.DisruptionsAllowed < 1 })
		switch {
		case safe == "false":
			d.Blocker = cmp.Or(d.Blocker, name+` has the annotation safe-to-evict: "false"`)
		case spent >= 0:
			d.Blocker = cmp.Or(d.Blocker, fmt.Sprintf("the disruption budget %s/%s allows no eviction of %s", pod.Namespace, covering[spent].Name, name))
		case safe == "true":
		case owner == nil:
			d.Blocker = cmp.Or(d.Blocker, name+" has no controller")
		case hasLocalStorage(pod):
			d.Doubt = cmp.Or(d.Doubt, name+" has local storage (--skip-nodes-with-local-storage)")
		case pod.Namespace == metav1.NamespaceSystem && len(covering) == 0:
			d.Doubt = cmp.Or(d.Doubt, name+" has no disruption budget (--skip-nodes-with-system-pods)")
		}
	}
	return d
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
