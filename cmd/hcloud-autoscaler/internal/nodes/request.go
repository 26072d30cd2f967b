package nodes

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/explain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Replacement is a user's request to replace some nodes.
type Replacement struct {
	Client rest.Interface
	// Status fetches the status of an active provider.
	Status func(context.Context) (status.Report, error)
	Out    io.Writer

	// left holds the nodes that have been asked for, and are not yet gone.
	left []*oldNode
}

// Request annotates the nodes, or none if one of them is known to be blocked.
func (r *Replacement) Request(ctx context.Context, report status.Report, names []string) error {
	var nodes []explain.Node
	var refusals []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		node, err := Find(ctx, r.Client, report, name)
		if err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		if why := halted(node.Pool, report); why != "" {
			return fmt.Errorf("nothing was changed: the pool %s replaces no node, because %s", node.Pool.Name, why)
		}
		for _, why := range blockers(node, report) {
			refusals = append(refusals, text.Printable("  "+name+": "+why))
		}
		nodes = append(nodes, node)
	}
	if len(refusals) > 0 {
		return fmt.Errorf("nothing was changed, because not every node can be replaced:\n%s", strings.Join(refusals, "\n"))
	}
	for _, node := range nodes {
		old := &oldNode{name: node.Server.NodeName, uid: node.Contents.From.UID, server: node.Server.ID}
		if err := r.annotate(ctx, old.name); err != nil {
			return fmt.Errorf("annotate Node %s: %w", old.name, err)
		}
		r.left = append(r.left, old)
		r.tell(old, "requested")
	}
	return nil
}

// halted says why the pool replaces no node at all, or is empty.
func halted(pool status.Pool, report status.Report) string {
	switch {
	case !report.Autoscaler.ScaleDownEnabled:
		return explain.ScaleDownOff
	case pool.Removed:
		return "it is no longer in the configuration"
	case pool.Disruption != nil && pool.Disruption.Paused:
		return strings.Replace(disrupt.Paused, "the pool", "it", 1)
	}
	return ""
}

// blockers names what would keep the node until its user acts.
func blockers(node explain.Node, report status.Report) []string {
	s := node.Server
	switch {
	case s.Stage != "" || s.State == status.Deleting:
		return nil // Its own drain may have spent a budget.
	case s.Load == nil:
		return []string{"the provider has no current view of the Node and its pods; see the notes in hcloud-autoscaler status"}
	case s.Stays != "" && !s.StaysWithPool && (s.Node == status.NodeReady || s.State == status.Off):
		return []string{s.Stays}
	}
	node.Contents.Budgets = slices.Clone(node.Contents.Budgets)
	for i := range node.Contents.Budgets {
		if budget := &node.Contents.Budgets[i]; mayRecover(budget) {
			budget.Status.DisruptionsAllowed = 1
		}
	}
	return node.Blockers(report)
}

// mayRecover reports whether a budget may allow an eviction once its pods are Ready, or once its controller has counted them.
func mayRecover(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Status.ExpectedPods > budget.Status.DesiredHealthy || budget.Status.ObservedGeneration < budget.Generation
}

// annotate uses an update, since the autoscaler's service account may not patch a Node, and the command may run in its pod.
func (r *Replacement) annotate(ctx context.Context, name string) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := readNode(ctx, r.Client, name)
		if err != nil {
			return err
		}
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, model.ReplaceAnnotation, kube.Summarize(node).RequestValue())
		// An interrupt must not leave it open whether the Node has the annotation.
		return r.Client.Put().Resource("nodes").Name(name).Body(node).Timeout(requestTimeout).Do(context.WithoutCancel(ctx)).Error()
	})
}

// Advice says what the user can do about the requests that are still in effect. It is empty if there is none.
func (r *Replacement) Advice() string {
	var names []string
	for _, old := range r.left {
		if !old.settled {
			names = append(names, old.name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("The request remains in effect for %s. To follow it, or to cancel it:\n  hcloud-autoscaler replace %[2]s\n  kubectl annotate node %[2]s %s-",
		text.Count(len(names), "node"), strings.Join(names, " "), model.ReplaceAnnotation)
}
