package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/fnv"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// NotEnded is a field selector for the pods that take room, or wait for it.
const NotEnded = "status.phase!=Succeeded,status.phase!=Failed"

// WatchPods feeds the handler with all pods that have not ended, until ctx ends.
func WatchPods(ctx context.Context, client rest.Interface, handler Handler[*podview.Pod]) {
	follow(ctx, client, Query{Resource: "pods", Fields: NotEnded, PerPage: 500}, new(podSummarizer).summarize, handler)
}

// PodReference is for an Event about the pod.
func PodReference(pod *podview.Waiting) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}

// podSummarizer lets neighbours in a list share their needs, since the pods of a workload are named alike.
type podSummarizer struct{ last *podview.Needs }

func (s *podSummarizer) summarize(pod *corev1.Pod) *podview.Pod {
	summary := &podview.Pod{
		UID: pod.UID, Owner: fit.Owner(pod), Node: pod.Spec.NodeName, State: stateOf(pod), Daemon: fit.IsDaemon(pod), Job: fit.IsJob(pod),
		Requests: fit.SizeOf(pod),
	}
	// No server is bought for a DaemonSet's pod, which waits for one particular node.
	if summary.State == podview.Unschedulable && summary.Daemon {
		summary.State = podview.Unplaced
	}
	if summary.State == podview.Unschedulable {
		if needs := needsOf(pod, summary.Requests); s.last == nil || s.last.Hash != needs.Hash {
			s.last = needs
		}
		summary.Waiting = &podview.Waiting{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Needs: s.last}
	}
	return summary
}

func stateOf(pod *corev1.Pod) podview.State {
	refused := func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return podview.Stopping
	case pod.Spec.NodeName == "" && slices.ContainsFunc(pod.Status.Conditions, refused):
		return podview.Unschedulable
	case pod.Spec.NodeName == "":
		return podview.Unplaced
	case fit.IsReady(pod):
		return podview.Ready
	}
	return podview.Starting
}

func needsOf(pod *corev1.Pod, requests model.Size) *podview.Needs {
	needs := &podview.Needs{
		Requests: requests, Selector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations,
		Incomplete: fit.DependsOnMore(pod), Apart: fit.DependsOnOtherPods(pod), Spread: fit.IsSpreadOverZones(pod),
	}
	if pod.Spec.Affinity != nil {
		needs.Affinity = pod.Spec.Affinity.NodeAffinity
	}
	hash := fnv.New64()
	_ = json.NewEncoder(hash).Encode(needs) // Neither can fail.
	if needs.Incomplete {                   // What else such a pod needs is likely shared only within its workload.
		_, _ = hash.Write([]byte(cmp.Or(fit.Owner(pod), pod.UID)))
	}
	needs.Hash = hash.Sum64()
	return needs
}
