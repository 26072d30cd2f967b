package kube

import (
	"context"
	"encoding/json"
	"hash/fnv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Pod is the little that the provider keeps of a pod with no node.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	Unschedulable   bool
	// Needs is equal for pods that fit the same nodes.
	Needs uint64
}

// Reference is for an Event about the pod.
func (p Pod) Reference() *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID}
}

// WatchWaitingPods feeds the handler with the pods that have no node, until ctx ends.
func WatchWaitingPods(ctx context.Context, client rest.Interface, handler Handler[Pod]) {
	waiting := fields.SelectorFromSet(fields.Set{"spec.nodeName": "", "status.phase": string(corev1.PodPending)})
	source := cache.NewListWatchFromClient(client, "pods", metav1.NamespaceAll, waiting)
	follow(ctx, source, &corev1.Pod{}, store[*corev1.Pod, Pod]{handler, trimPod, summarizePod})
}

func trimPod(pod *corev1.Pod) {
	pod.ManagedFields, pod.Annotations = nil, nil
	for i, c := range pod.Spec.Containers {
		pod.Spec.Containers[i] = corev1.Container{Resources: c.Resources}
	}
}

func summarizePod(pod *corev1.Pod) Pod {
	summary := Pod{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
	for _, c := range pod.Status.Conditions {
		summary.Unschedulable = summary.Unschedulable || (c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable)
	}
	spec := pod.Spec
	needs := corev1.PodSpec{NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, Resources: spec.Resources}
	for _, c := range spec.Containers {
		needs.Containers = append(needs.Containers, corev1.Container{Resources: c.Resources})
	}
	for _, volume := range spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			needs.Volumes, needs.Subdomain = append(needs.Volumes, volume), pod.Namespace
		}
	}
	if len(spec.TopologySpreadConstraints) > 0 || (spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil) {
		needs.Hostname = string(pod.UID) // Each may need another zone.
	}
	hash := fnv.New64()
	_ = json.NewEncoder(hash).Encode(needs) // Neither can fail.
	summary.Needs = hash.Sum64()
	return summary
}
