package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"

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
	// Spread is set if it must be spread over zones, or any other domain that is wider than a node.
	Spread bool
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
	summary.Spread = slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule && c.TopologyKey != corev1.LabelHostname
	})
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

// HasWorkload reports whether a Node has a pod other than those that every Node gets.
func HasWorkload(ctx context.Context, client rest.Interface, node string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var pods corev1.PodList
	onNode := fields.OneTermEqualSelector("spec.nodeName", node).String()
	if err := client.Get().Resource("pods").Param("fieldSelector", onNode).Param("resourceVersion", "0").Do(ctx).Into(&pods); err != nil {
		return false, fmt.Errorf("list the pods of Node %s: %w", node, err)
	}
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return pod.Annotations[corev1.MirrorPodAnnotationKey] == "" && (owner == nil || owner.Kind != "DaemonSet")
	}), nil
}
