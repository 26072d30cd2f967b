package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// ReadPod reads a pod, its volumes and the cluster's DaemonSets.
func ReadPod(ctx context.Context, client rest.Interface, namespace, name string) (*fit.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	needs := &fit.Pod{Pod: &corev1.Pod{}}
	if err := client.Get().Namespace(namespace).Resource("pods").Name(name).Do(ctx).Into(needs.Pod); err != nil {
		return nil, fmt.Errorf("read pod %s/%s: %w", namespace, name, err)
	}
	for _, v := range needs.Pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim := types.NamespacedName{Namespace: namespace, Name: v.PersistentVolumeClaim.ClaimName}
		switch volume, err := VolumeOf(ctx, client, claim); {
		case err != nil:
			needs.Unknown = append(needs.Unknown, "the claim "+claim.Name+", which is missing or cannot be read")
		case volume == nil:
			needs.Unknown = append(needs.Unknown, "the claim "+claim.Name+", which has no volume yet")
		default:
			needs.Volumes = append(needs.Volumes, volume)
		}
	}
	var sets struct {
		Items []struct {
			Spec struct{ Template corev1.Pod }
		}
	}
	if GetJSON(ctx, client, &sets, "apps/v1/daemonsets") != nil {
		needs.Unknown = append(needs.Unknown, "the room that DaemonSets take")
	}
	for i := range sets.Items {
		needs.DaemonSets = append(needs.DaemonSets, &sets.Items[i].Spec.Template)
	}
	return needs, nil
}

// VolumeOf reads the volume of a claim. It returns nil for a claim that has none.
func VolumeOf(ctx context.Context, client rest.Interface, name types.NamespacedName) (*corev1.PersistentVolume, error) {
	claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
	err := client.Get().Namespace(name.Namespace).Resource("persistentvolumeclaims").Name(name.Name).Do(ctx).Into(claim)
	if err != nil || claim.Spec.VolumeName == "" {
		return nil, err
	}
	return volume, client.Get().Resource("persistentvolumes").Name(claim.Spec.VolumeName).Do(ctx).Into(volume)
}

// Leader returns the holder of the autoscaler's lease, which is a pod's name, or nothing.
func Leader(ctx context.Context, client rest.Interface, namespace string) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var lease struct {
		Spec struct{ HolderIdentity string }
	}
	_ = GetJSON(ctx, client, &lease, "coordination.k8s.io/v1/namespaces/"+namespace+"/leases/cluster-autoscaler") // There may be none.
	return lease.Spec.HolderIdentity
}

// GetJSON reads from an API group that the client cannot decode.
func GetJSON[T any](ctx context.Context, client rest.Interface, into *T, path string) error {
	body, err := client.Get().AbsPath("/apis", path).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
