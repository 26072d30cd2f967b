package demo

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// cluster stands in for Kubernetes. Its only pods are those of the wiki, since only they move.
type cluster struct {
	mu    sync.Mutex
	nodes table[*corev1.Node]
	pods  table[*corev1.Pod]
	// made counts the pods, to name them.
	made int
}

func newCluster() *cluster {
	return &cluster{nodes: newTable[*corev1.Node]("Node"), pods: newTable[*corev1.Pod]("Pod")}
}

// join does the kubelets' work, and returns the Nodes. A server that runs gets one, unless its user data never reaches the join.
func (c *cluster) join(servers []sim.Server) (nodes []*pb.Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	gone := maps.Clone(c.nodes.objects)
	for _, server := range servers {
		if !server.Healthy() || time.Since(server.RunningSince) < joinTime || strings.Contains(server.UserData, deadlock) {
			continue
		}
		node := nodeOf(server)
		if gone[node.Name] == nil {
			c.nodes.put(node)
		}
		delete(gone, node.Name)
		nodes = append(nodes, &pb.Node{Name: node.Name, ProviderId: node.Spec.ProviderID, Labels: node.Labels})
	}
	for name := range gone {
		c.nodes.remove(name)
	}
	return nodes
}

func nodeOf(server sim.Server) *corev1.Node {
	size := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(server.Cores), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(server.MemoryGB)<<30, resource.BinarySI),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: server.Name, UID: types.UID(server.Name), CreationTimestamp: metav1.Now(), Labels: map[string]string{
			model.PoolLabel: server.Labels[model.PoolLabel], corev1.LabelInstanceTypeStable: server.ServerType, corev1.LabelTopologyRegion: server.Location,
		}},
		Spec: corev1.NodeSpec{ProviderID: fmt.Sprintf("hcloud://%d", server.ID)},
		Status: corev1.NodeStatus{Capacity: size, Allocatable: size, Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()},
		}},
	}
}

func poolOf(node *pb.Node) string { return node.GetLabels()[model.PoolLabel] }

// runWiki does the work of the wiki's controller and of the scheduler, and returns its pods.
func (c *cluster) runWiki(replicas int) []*corev1.Pod {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pod := range c.pods.sorted()[min(replicas, len(c.pods.objects)):] {
		c.pods.remove(pod.Name)
	}
	nodes := c.nodes.sorted()
	open := slices.IndexFunc(nodes, func(node *corev1.Node) bool { return node.Labels[model.PoolLabel] == wiki && !node.Spec.Unschedulable })
	for open >= 0 && len(c.pods.objects) < replicas {
		c.made++
		c.pods.put(wikiPod(fmt.Sprint(wiki, "-", c.made), nodes[open].Name))
	}
	return c.pods.sorted()
}

func wikiPod(name, node string) *corev1.Pod {
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: wiki, UID: wiki, Controller: new(true)}
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("900m"), corev1.ResourceMemory: resource.MustParse("1Gi")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, UID: types.UID(name), OwnerReferences: []metav1.OwnerReference{owner}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: wiki, Resources: corev1.ResourceRequirements{Requests: requests}}}},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}
