package fit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

const (
	safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeVolumes = safeToEvict + "-local-volumes"
	allowIt     = `; the annotation ` + safeToEvict + `: "true" lets it go`
)

// Caution is how much harm a move may do, beyond what the autoscaler's rules allow.
type Caution uint8

// The degrees of caution.
const (
	// AutoscalerRules adds nothing.
	AutoscalerRules Caution = iota
	// NoJobs evicts no Job's pod.
	NoJobs
	// NoOutage does not evict a workload's only Ready pod either.
	NoOutage
)

// Rules decide which pods may be evicted.
type Rules struct {
	autoscaler.Eviction
	Caution Caution
	Budgets []policyv1.PodDisruptionBudget
	// Workloads holds the counts of each pod's controller.
	Workloads map[types.UID]podview.Workload
}

// Blocker says why one of a node's pods keeps it, or is empty.
func (r Rules) Blocker(pods []*corev1.Pod, now time.Time) string {
	for _, pod := range pods {
		if Ended(pod) || IsDaemon(pod) || Overdue(pod, now) {
			continue
		}
		if blocker := cmp.Or(r.Forbids(pod, now), r.Delays(pod)); blocker != "" {
			return blocker
		}
	}
	return ""
}

// Forbids says what about the pod itself rules its eviction out, or is empty.
func (r Rules) Forbids(pod *corev1.Pod, now time.Time) string {
	name, annotation, owner := Name(pod), pod.Annotations[safeToEvict], metav1.GetControllerOfNoCopy(pod)
	safe, budgets := annotation == "true", r.budgetsOf(pod)
	switch {
	case annotation == "false" || annotation == "on-completion":
		return fmt.Sprintf("%s has the annotation %s: %q", name, safeToEvict, annotation)
	case len(budgets) > 1:
		return fmt.Sprintf("%s is under the two disruption budgets %s and %s, so Kubernetes refuses its eviction", name, budgets[0].Name, budgets[1].Name)
	case r.Caution >= NoJobs && IsJob(pod):
		return name + " belongs to a Job, which is never interrupted to save money; the node can move once the Job has ended"
	case r.SkipCustomControllerPods && owner != nil && isCustom(owner, safe):
		return fmt.Sprintf("%s has a custom controller, a %s (--skip-nodes-with-custom-controller-pods)%s", name, owner.Kind, allowIt)
	case r.MinReplicas > 0 && isReplica(pod) && r.Workloads[owner.UID].Pods < r.MinReplicas:
		return fmt.Sprintf("%s has fewer replicas than --min-replica-count=%d", name, r.MinReplicas)
	case safe:
		return ""
	case owner == nil:
		return name + " has no controller" + allowIt
	case r.SkipLocalStorage && localStorage(pod) != "":
		return fmt.Sprintf("%s has local storage, the volume %s (--skip-nodes-with-local-storage)%s", name, localStorage(pod), allowIt)
	case r.SkipSystemPods && pod.Namespace == metav1.NamespaceSystem && len(budgets) == 0 && now.Sub(pod.CreationTimestamp.Time) <= r.SystemPodTimeout:
		return name + " has no disruption budget (--skip-nodes-with-system-pods)" + allowIt
	}
	return ""
}

// Delays says why the pod's workload cannot spare it now, or is empty.
func (r Rules) Delays(pod *corev1.Pod) string {
	// The autoscaler would try a pod that is safe to evict, but the eviction would fail.
	for _, budget := range r.budgetsOf(pod) {
		if budget.Status.DisruptionsAllowed < 1 {
			return fmt.Sprintf("the disruption budget %s/%s allows no eviction of %s", budget.Namespace, budget.Name, Name(pod))
		}
	}
	serves := IsReady(pod) && pod.DeletionTimestamp == nil
	if r.Caution == NoOutage && serves && pod.Annotations[safeToEvict] != "true" && r.Workloads[Owner(pod)].Ready <= 1 {
		return Name(pod) + " is its workload's only Ready pod, which is not evicted to save money; a second replica, replace.consolidate or " + strings.TrimPrefix(allowIt, "; ")
	}
	return ""
}

func (r Rules) budgetsOf(pod *corev1.Pod) (budgets []*policyv1.PodDisruptionBudget) {
	for i := range r.Budgets {
		budget := &r.Budgets[i]
		if budget.Namespace != pod.Namespace {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			budgets = append(budgets, budget)
		}
	}
	return budgets
}

// isCustom reports whether --skip-nodes-with-custom-controller-pods keeps this controller's pod.
func isCustom(owner *metav1.OwnerReference, safe bool) bool {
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

func isReplica(pod *corev1.Pod) bool {
	return ownerKind(pod) == "ReplicaSet" || ownerKind(pod) == "ReplicationController"
}

// localStorage names a volume whose data would go with the node, or is empty.
func localStorage(pod *corev1.Pod) string {
	safe := strings.Split(pod.Annotations[safeVolumes], ",")
	for _, v := range pod.Spec.Volumes {
		if !slices.Contains(safe, v.Name) && (v.HostPath != nil || (v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory)) {
			return v.Name
		}
	}
	return ""
}
