// Package fit judges whether pods fit a node, and what keeps a pod from being evicted.
// Its rules follow those of the scheduler and the autoscaler, and say no when in doubt.
package fit

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// terminationMargin is how long the autoscaler waits for a pod beyond its grace period.
const terminationMargin = 30 * time.Second

// Ended reports whether all of the pod's containers have stopped for good.
func Ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Overdue reports whether the autoscaler would give up on a stopping pod, as it must
// on a dead node. Until then the pod can keep its node like any other.
func Overdue(pod *corev1.Pod, now time.Time) bool {
	return pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) > Grace(pod)+terminationMargin
}

// Grace is the time that the pod asks for to stop.
func Grace(pod *corev1.Pod) time.Duration {
	if seconds := pod.Spec.TerminationGracePeriodSeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return corev1.DefaultTerminationGracePeriodSeconds * time.Second
}

// IsDaemon is true of the pods that go with their node and need no other.
func IsDaemon(pod *corev1.Pod) bool {
	return pod.Annotations[corev1.MirrorPodAnnotationKey] != "" || ownerKind(pod) == "DaemonSet"
}

// IsJob reports whether the pod belongs to a Job.
func IsJob(pod *corev1.Pod) bool { return ownerKind(pod) == "Job" }

// IsReady reports whether the pod serves.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Owner returns the UID of the pod's controller, or nothing.
func Owner(pod *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.UID
	}
	return ""
}

func ownerKind(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.Kind
	}
	return ""
}

// ReplacedAtOnce reports whether the pod's controller makes its successor while the pod is still stopping.
func ReplacedAtOnce(pod *corev1.Pod) bool { return isReplica(pod) || IsJob(pod) }

// SizeOf is the CPU and the memory that the scheduler sets aside for the pod.
func SizeOf(pod *corev1.Pod) model.Size { return model.SizeOf(requests(pod)) }

// Name words a pod for a message.
func Name(pod *corev1.Pod) string { return "pod " + pod.Namespace + "/" + pod.Name }

// Claims names the claims behind the pod's volumes.
func Claims(pod *corev1.Pod) (claims []types.NamespacedName) {
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			claims = append(claims, types.NamespacedName{Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName})
		} else if v.Ephemeral != nil {
			claims = append(claims, types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name + "-" + v.Name})
		}
	}
	return claims
}

// DependsOnMore reports whether more decides where the pod fits than its selector, tolerations, CPU and memory.
func DependsOnMore(pod *corev1.Pod) bool {
	for name := range requests(pod) {
		if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
			return true
		}
	}
	return len(Claims(pod))+len(pod.Spec.ResourceClaims) > 0 || DependsOnOtherPods(pod)
}

// DependsOnOtherPods reports whether other pods can keep the pod off a node that has room for it.
func DependsOnOtherPods(pod *corev1.Pod) bool {
	return len(antiAffinity(pod))+len(hardSpread(pod))+len(hostPorts(pod)) > 0 || hasPodAffinity(pod)
}

// IsSpreadOverZones reports whether the pod must be spread over any domain that is wider than a node.
func IsSpreadOverZones(pod *corev1.Pod) bool {
	return slices.ContainsFunc(hardSpread(pod), func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey != corev1.LabelHostname })
}

func hardSpread(pod *corev1.Pod) []corev1.TopologySpreadConstraint {
	return slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != corev1.DoNotSchedule
	})
}

func hasPodAffinity(pod *corev1.Pod) bool {
	a := pod.Spec.Affinity
	return a != nil && a.PodAffinity != nil && len(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
}

func antiAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		return a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

func hostPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				ports = append(ports, port)
			}
		}
	}
	return ports
}
