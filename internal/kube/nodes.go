// Package kube watches Nodes and writes Events, with no right beyond those that
// every installer grants the autoscaler.
package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Node is the little that we need of a Node.
type Node struct {
	Name, ProviderID string
	Ready            bool
	// Lapsed marks a Node that is not Ready but, as far as can be told, once was.
	Lapsed bool
}

// Watcher follows the cluster's Nodes.
type Watcher struct {
	store      cache.Store
	controller cache.Controller
}

// NewWatcher returns a Watcher that calls changed for each new or changed Node.
func NewWatcher(client rest.Interface, changed func(Node)) *Watcher {
	store, controller := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: nodeSource(client),
		ObjectType:    &corev1.Node{},
		Transform:     shrink,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(obj any) { changed(nodeOf(obj)) },
			UpdateFunc: func(old, obj any) {
				if node := nodeOf(obj); node != nodeOf(old) {
					changed(node)
				}
			},
		},
	})
	return &Watcher{store: store, controller: controller}
}

// Run watches until ctx ends, and retries by itself.
func (w *Watcher) Run(ctx context.Context) { w.controller.RunWithContext(ctx) }

// Get returns the named Node, if the watch has it.
func (w *Watcher) Get(name string) (Node, bool) {
	obj, exists, _ := w.store.GetByKey(name) // A store in memory cannot fail.
	return nodeOf(obj), exists
}

// slimNode is what the store keeps: a whole Node can take tens of kilobytes.
type slimNode struct {
	metav1.ObjectMeta
	node Node
}

func nodeOf(obj any) Node {
	if slim, ok := obj.(*slimNode); ok {
		return slim.node
	}
	return Node{}
}

func shrink(obj any) (any, error) {
	node, ok := obj.(*corev1.Node)
	if !ok {
		return obj, nil
	}
	return &slimNode{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion},
		node:       summarize(node),
	}, nil
}

// settling is how long after its creation a Node's first Ready condition may be dated.
const settling = 5 * time.Minute

// summarize takes a late change of the condition for a loss of readiness, so
// that a restart does not mistake a sick old Node for one that never came up.
func summarize(node *corev1.Node) Node {
	summary := Node{Name: node.Name, ProviderID: node.Spec.ProviderID}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			summary.Ready = c.Status == corev1.ConditionTrue
			summary.Lapsed = !summary.Ready && c.LastTransitionTime.Sub(node.CreationTimestamp.Time) > settling
		}
	}
	return summary
}
