// Package kube reads the cluster's identity, Nodes, pods and volumes and writes Events, with no
// right beyond those that every installer grants the autoscaler.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// settling is how long after its creation a Node's first Ready condition may be dated.
const settling = 5 * time.Minute

// AllNodes has small pages, since a Node can take tens of kilobytes.
var AllNodes = Query{Resource: "nodes", PerPage: 100}

// Identity returns the UID of kube-system. The autoscaler's role may list namespaces, but not get one.
func Identity(ctx context.Context, client rest.Interface) (string, error) {
	var list corev1.NamespaceList
	err := client.Get().Resource("namespaces").Param("fieldSelector", "metadata.name="+metav1.NamespaceSystem).Do(ctx).Into(&list)
	for _, namespace := range list.Items {
		if namespace.Name == metav1.NamespaceSystem {
			return string(namespace.UID), nil
		}
	}
	return "", fmt.Errorf("list namespaces: %w", cmp.Or(err, errors.New("there is no kube-system")))
}

// ListNodes reads all Nodes as they are now.
func ListNodes(ctx context.Context, client rest.Interface) ([]model.Node, error) {
	nodes, _, err := List(ctx, client, AllNodes, Summarize)
	return nodes, err
}

// WatchNodes feeds the handler until ctx ends.
func WatchNodes(ctx context.Context, client rest.Interface, handler Handler[model.Node]) {
	follow(ctx, client, AllNodes, Summarize, handler)
}

// WatchVolumes feeds the handler with the PersistentVolumes until ctx ends.
func WatchVolumes(ctx context.Context, client rest.Interface, handler Handler[nodeview.Volume]) {
	follow(ctx, client, Query{Resource: "persistentvolumes", PerPage: 500}, func(v *corev1.PersistentVolume) nodeview.Volume {
		return nodeview.Volume{Name: v.Name, Nodes: fit.LocalNodes(v)}
	}, handler)
}

// Summarize takes a silent kubelet, or a late change of the condition, for a loss of
// readiness, so that a restart does not mistake a dead Node for one that never came up.
func Summarize(node *corev1.Node) model.Node {
	summary := model.Node{
		Name: node.Name, ProviderID: node.Spec.ProviderID, Taints: node.Spec.Taints,
		Capacity: model.SizeOf(node.Status.Capacity), Allocatable: model.SizeOf(node.Status.Allocatable),
		ScaleDownDisabled: node.Annotations[model.ScaleDownDisabledAnnotation] == "true",
	}
	for _, c := range node.Status.Conditions {
		if c.Type != corev1.NodeReady {
			continue
		}
		switch summary.Since = c.LastTransitionTime.Time; {
		case c.Status == corev1.ConditionTrue:
			summary.Readiness = model.Ready
		case c.Status == corev1.ConditionUnknown, c.LastTransitionTime.Sub(node.CreationTimestamp.Time) > settling:
			summary.Readiness = model.WasReady
		}
	}
	summary.Request = summary.ParseRequest(node.Annotations[model.ReplaceAnnotation])
	return summary
}
