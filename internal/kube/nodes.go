// Package kube reads the cluster's identity and Nodes and writes Events, with no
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
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// perPage keeps few whole objects in memory at once. A Node can take tens of kilobytes.
	perPage = 100
	// requestTimeout is for one page.
	requestTimeout = 10 * time.Second
	// settling is how long after its creation a Node's first Ready condition may be dated.
	settling = 5 * time.Minute
)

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

// ListNodes reads all Nodes as they are now, past any cache of the API server.
func ListNodes(ctx context.Context, client rest.Interface) ([]model.Node, error) {
	var nodes []model.Node
	for next := ""; ; {
		page, err := nodePage(ctx, client, next)
		if err != nil {
			return nil, fmt.Errorf("list Nodes: %w", err)
		}
		for i := range page.Items {
			nodes = append(nodes, summarize(&page.Items[i]))
		}
		if next = page.Continue; next == "" {
			return nodes, nil
		}
	}
}

func nodePage(ctx context.Context, client rest.Interface, next string) (*corev1.NodeList, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	page := &corev1.NodeList{}
	err := client.Get().Resource("nodes").VersionedParams(&metav1.ListOptions{Limit: perPage, Continue: next}, metav1.ParameterCodec).Do(ctx).Into(page)
	for i := range page.Items {
		trim(&page.Items[i])
	}
	return page, err
}

// WatchNodes feeds the handler until ctx ends, and retries by itself.
func WatchNodes(ctx context.Context, client rest.Interface, handler Handler[model.Node]) {
	source := cache.NewListWatchFromClient(client, "nodes", metav1.NamespaceAll, fields.Everything())
	// The reflector would ask for resource version 0, at which the server sends all Nodes in one reply.
	source.ListWithContextFunc = func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return nodePage(ctx, client, opts.Continue)
	}
	follow(ctx, source, &corev1.Node{}, store[*corev1.Node, model.Node]{handler, trim, summarize})
}

func trim(node *corev1.Node) {
	node.ManagedFields, node.Annotations, node.Labels = nil, nil, nil
	node.Status = corev1.NodeStatus{Conditions: node.Status.Conditions, Allocatable: node.Status.Allocatable}
}

// summarize takes a late change of the condition for a loss of readiness, so
// that a restart does not mistake a sick old Node for one that never came up.
func summarize(node *corev1.Node) model.Node {
	summary := model.Node{Name: node.Name, ProviderID: node.Spec.ProviderID, Taints: node.Spec.Taints, Allocatable: model.SizeOf(node.Status.Allocatable)}
	for _, c := range node.Status.Conditions {
		if c.Type != corev1.NodeReady {
			continue
		}
		switch summary.Since = c.LastTransitionTime.Time; {
		case c.Status == corev1.ConditionTrue:
			summary.Readiness = model.Ready
		case c.LastTransitionTime.Sub(node.CreationTimestamp.Time) > settling:
			summary.Readiness = model.WasReady
		}
	}
	return summary
}
