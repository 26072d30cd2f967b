package trial

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube/drain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

const (
	// listInterval is how often all Nodes are searched for one that is not named as its server is.
	listInterval = 5 * time.Second
	// outageTime outlasts a restart of the API server.
	outageTime = time.Minute
)

// insist repeats a read of Kubernetes until that answers. NotFound is an answer.
func insist(ctx context.Context, read func(context.Context) error) error {
	for deadline := time.Now().Add(outageTime); ; {
		err := read(ctx)
		if err == nil || apierrors.IsNotFound(err) || time.Now().After(deadline) || api.Sleep(ctx, drainPause) != nil {
			return err
		}
	}
}

// readNode reads the server's Node, if it has one, and cordons it. The scheduler then sends it
// no pods, and the autoscaler empties no other node on the strength of its room.
func (t *Trial) readNode(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	name, err := t.nodeName(ctx)
	if err != nil {
		return err
	}
	node := &corev1.Node{}
	if err := t.Cluster.Get().Resource("nodes").Name(name).Do(ctx).Into(node); err != nil {
		return err
	}
	// A long pool name leaves few digits to a server's name, so a deleted server's Node may have it.
	if id := model.ParseProviderID(node.Spec.ProviderID); id != t.server.ID && node.CreationTimestamp.Add(clockSkew).Before(t.server.CreatedAt) {
		return nil
	}
	t.cameCordoned = node.Spec.Unschedulable && (t.node == nil || t.cameCordoned)
	t.node = node
	t.cordon(ctx)
	return nil
}

// cordon leaves a failure to the next read of the Node.
func (t *Trial) cordon(ctx context.Context) {
	if (t.node.Spec.Unschedulable && t.cordoned) || t.cordonRefused {
		return
	}
	err := drain.Reserve(ctx, t.Cluster, t.node.Name)
	if t.cordonRefused = apierrors.IsForbidden(err); t.cordonRefused {
		t.log("warning", "pods may land on the Node, since it cannot be cordoned: %v", err)
	}
	t.cordoned = err == nil
}

// clockSkew is how far the cluster's clock may be behind Hetzner's.
const clockSkew = 5 * time.Minute

func (t *Trial) nodeName(ctx context.Context) (string, error) {
	if t.node != nil {
		return t.node.Name, nil
	}
	if time.Since(t.listedAt) < listInterval {
		return t.server.Name, nil
	}
	t.listedAt = time.Now()
	nodes, err := kube.ListNodes(ctx, t.Cluster)
	for _, node := range nodes {
		if host, _, _ := strings.Cut(node.Name, "."); host == t.server.Name || node.ProviderID == model.ProviderID(t.server.ID) {
			return node.Name, nil
		}
	}
	return t.server.Name, err
}

// foreignTaints returns those that keep pods away, and come neither from the pool nor from our cordon.
func foreignTaints(pool model.Pool, node *corev1.Node) []corev1.Taint {
	return slices.DeleteFunc(nodetemplate.ForeignTaints(pool, node.Spec.Taints), func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
}

// startupTaints returns those that Kubernetes or an agent is yet to lift.
func startupTaints(pool model.Pool, node *corev1.Node) []corev1.Taint {
	return slices.DeleteFunc(foreignTaints(pool, node), func(t corev1.Taint) bool {
		return !strings.HasPrefix(t.Key, "node.kubernetes.io/") && !nodetemplate.AwaitsAgent(t)
	})
}
