package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

const nodesPerPage = 100

// nodeSource lists in pages and trims each one. An API server that cannot stream
// its lists would otherwise send every Node whole in one reply, which nearly
// doubles our memory for a moment.
func nodeSource(client rest.Interface) *cache.ListWatch {
	source := cache.NewListWatchFromClient(client, "nodes", metav1.NamespaceAll, fields.Everything())
	list := source.ListWithContextFunc
	source.ListWithContextFunc = func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		// The reflector follows the pages. The server ignores a limit at resource version 0.
		page, err := list(ctx, metav1.ListOptions{Limit: nodesPerPage, Continue: opts.Continue})
		if nodes, ok := page.(*corev1.NodeList); ok {
			for i := range nodes.Items {
				node := &nodes.Items[i]
				node.ManagedFields, node.Annotations, node.Labels = nil, nil, nil
				node.Status = corev1.NodeStatus{Conditions: node.Status.Conditions}
			}
		}
		return page, err
	}
	return source
}
