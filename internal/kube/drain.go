package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/replace"
)

// NodeContents is what decides whether a Node can be drained.
type NodeContents struct {
	Node    corev1.Node
	Pods    corev1.PodList
	Budgets policyv1.PodDisruptionBudgetList
}

// ReadNode reads a Node, those of its pods that are not overdue, and all disruption budgets.
func ReadNode(ctx context.Context, client rest.Interface, name string) (*NodeContents, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	c := &NodeContents{}
	if err := client.Get().Resource("nodes").Name(name).Do(ctx).Into(&c.Node); err != nil {
		return nil, fmt.Errorf("read the Node: %w", err)
	}
	onNode := fields.OneTermEqualSelector("spec.nodeName", name).String()
	if err := client.Get().Resource("pods").Param("fieldSelector", onNode).Param("resourceVersion", "0").Do(ctx).Into(&c.Pods); err != nil {
		return nil, fmt.Errorf("list its pods: %w", err)
	}
	c.Pods.Items = slices.DeleteFunc(c.Pods.Items, func(pod corev1.Pod) bool { return replace.Overdue(&pod, time.Now()) })
	if err := getJSON(ctx, client, &c.Budgets, "policy/v1/poddisruptionbudgets"); err != nil {
		return nil, fmt.Errorf("list disruption budgets: %w", err)
	}
	return c, nil
}
