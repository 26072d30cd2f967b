package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// PodNeeds is a pod with what else decides where it fits.
type PodNeeds struct {
	Pod        *corev1.Pod
	Volumes    []*corev1.PersistentVolume
	DaemonSets []*corev1.Pod
	// Unknown names what could not be read or is not settled.
	Unknown []string
}

// ReadPod reads a pod, its volumes and the cluster's DaemonSets.
func ReadPod(ctx context.Context, client rest.Interface, namespace, name string) (*PodNeeds, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	needs := &PodNeeds{Pod: &corev1.Pod{}}
	if err := client.Get().Namespace(namespace).Resource("pods").Name(name).Do(ctx).Into(needs.Pod); err != nil {
		return nil, fmt.Errorf("read pod %s/%s: %w", namespace, name, err)
	}
	for _, v := range needs.Pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim, volume, what := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}, "the claim "+v.PersistentVolumeClaim.ClaimName
		switch {
		case client.Get().Namespace(namespace).Resource("persistentvolumeclaims").Name(v.PersistentVolumeClaim.ClaimName).Do(ctx).Into(claim) != nil:
			needs.Unknown = append(needs.Unknown, what+", which is missing or cannot be read")
		case claim.Spec.VolumeName == "":
			needs.Unknown = append(needs.Unknown, what+", which has no volume yet")
		case client.Get().Resource("persistentvolumes").Name(claim.Spec.VolumeName).Do(ctx).Into(volume) != nil:
			needs.Unknown = append(needs.Unknown, what+", whose volume cannot be read")
		default:
			needs.Volumes = append(needs.Volumes, volume)
		}
	}
	var sets struct {
		Items []struct {
			Spec struct{ Template corev1.Pod }
		}
	}
	if getJSON(ctx, client, &sets, "apps/v1/daemonsets") != nil {
		needs.Unknown = append(needs.Unknown, "the room that DaemonSets take")
	}
	for i := range sets.Items {
		needs.DaemonSets = append(needs.DaemonSets, &sets.Items[i].Spec.Template)
	}
	return needs, nil
}

// Leader returns the holder of the autoscaler's lease, which is a pod's name, or nothing.
func Leader(ctx context.Context, client rest.Interface, namespace string) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var lease struct {
		Spec struct{ HolderIdentity string }
	}
	_ = getJSON(ctx, client, &lease, "coordination.k8s.io/v1/namespaces/"+namespace+"/leases/cluster-autoscaler") // There may be none.
	return lease.Spec.HolderIdentity
}

// getJSON reads from an API group that the client cannot decode.
func getJSON[T any](ctx context.Context, client rest.Interface, into *T, path string) error {
	body, err := client.Get().AbsPath("/apis", path).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
