package cluster

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/controlplane"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// history returns the next version of a Node for which a condition holds.
type history func(holds func(watch.EventType, *corev1.Node) bool) *corev1.Node

// startWithServer starts a cluster, and adds a server that is named worker.
func startWithServer(t *testing.T, cfg Config) (*Cluster, sim.Server, history) {
	t.Helper()
	if err := controlplane.Missing(); err != nil {
		t.Skip(err)
	}
	cfg.Pools = []Pool{{Name: "work"}}
	c, err := Start(t.Context(), t.TempDir(), cfg)
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	changes, err := c.Client.CoreV1().Nodes().Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=worker", ResourceVersion: "0", TimeoutSeconds: new(int64(120))})
	require.NoError(t, err)
	_, err = c.Cloud.AddServer(sim.ServerSpec{Name: "worker", Labels: map[string]string{model.PoolLabel: "work"}})
	require.NoError(t, err)
	return c, c.Servers("work")[0], func(holds func(watch.EventType, *corev1.Node) bool) *corev1.Node {
		t.Helper()
		for change := range changes.ResultChan() {
			if node, ok := change.Object.(*corev1.Node); ok && holds(change.Type, node) {
				return node
			}
		}
		require.FailNow(t, "the Node did not change as expected", c.Describe())
		return nil
	}
}

func readiness(status corev1.ConditionStatus) func(watch.EventType, *corev1.Node) bool {
	return func(_ watch.EventType, node *corev1.Node) bool { return node.Status.Conditions[0].Status == status }
}

func event(want watch.EventType) func(watch.EventType, *corev1.Node) bool {
	return func(got watch.EventType, _ *corev1.Node) bool { return got == want }
}

func taintKeys(node *corev1.Node) (keys []string) {
	for _, taint := range node.Spec.Taints {
		keys = append(keys, taint.Key)
	}
	return keys
}

func TestNodeStartsUpAndOutlivesItsServer(t *testing.T) {
	t.Parallel()
	c, server, next := startWithServer(t, Config{})

	node := next(event(watch.Added))
	assert.ElementsMatch(t, []string{Uninitialized.Key, corev1.TaintNodeNotReady}, taintKeys(node))
	assert.Equal(t, corev1.ConditionFalse, node.Status.Conditions[0].Status)
	assert.Empty(t, node.Spec.ProviderID)
	assert.NotContains(t, node.Labels, corev1.LabelTopologyRegion)

	node = next(readiness(corev1.ConditionTrue))
	assert.Empty(t, node.Spec.Taints)
	assert.NotEmpty(t, node.Spec.ProviderID)
	assert.Equal(t, "fsn1", node.Labels[corev1.LabelTopologyRegion])
	assert.Less(t, node.Status.Allocatable.Memory().Value(), node.Status.Capacity.Memory().Value())

	node.Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule}}
	_, err := c.Client.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{})
	require.NoError(t, err)
	_, _, err = hcloud.NewClient(hcloud.WithEndpoint(c.Endpoint), hcloud.WithToken(sim.Token)).Server.DeleteWithResult(t.Context(), &hcloud.Server{ID: server.ID})
	require.NoError(t, err)
	deleted := time.Now()

	node = next(readiness(corev1.ConditionUnknown))
	assert.ElementsMatch(t, []string{"ToBeDeletedByClusterAutoscaler", corev1.TaintNodeUnreachable}, taintKeys(node))
	_, err = c.Client.StorageV1().CSINodes().Get(t.Context(), server.Name, metav1.GetOptions{})
	require.NoError(t, err)

	next(event(watch.Deleted))
	assert.Greater(t, time.Since(deleted), 49*time.Second)
}

func TestKubeletHookHasTheLastWord(t *testing.T) {
	t.Parallel()
	var shrunk atomic.Bool
	_, _, next := startWithServer(t, Config{Kubelet: func(_ sim.Server, node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, Uninitialized)
		if shrunk.Load() {
			delete(node.Labels, poolLabel)
			node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("1")
		}
	}})

	node := next(readiness(corev1.ConditionTrue))
	assert.Equal(t, []string{Uninitialized.Key}, taintKeys(node))
	assert.Contains(t, node.Labels, poolLabel)

	shrunk.Store(true)
	node = next(func(_ watch.EventType, node *corev1.Node) bool { return node.Status.Allocatable.Cpu().Value() == 1 })
	assert.NotContains(t, node.Labels, poolLabel)
	assert.Equal(t, []string{Uninitialized.Key}, taintKeys(node))
}
