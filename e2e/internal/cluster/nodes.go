package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

const controlPlaneNode = "control-plane"

var zones = map[string]string{
	"fsn1": "fsn1-dc14", "nbg1": "nbg1-dc3", "hel1": "hel1-dc2", "ash": "ash-dc1", "hil": "hil-dc1", "sin": "sin-dc1",
}

// Nodes counts the Nodes of all pools.
func (c *Cluster) Nodes() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range c.nodes {
		if name != controlPlaneNode {
			n++
		}
	}
	return n
}

// syncNodes plays the kubelet, which registers a Node, and the cloud
// controller manager, which labels it and removes it with its server.
func (c *Cluster) syncNodes(ctx context.Context) error {
	living := map[int64]bool{}
	for _, s := range c.Cloud.Servers() {
		living[s.ID] = true
		if _, known := c.nodes[s.ID]; known && c.cfg.Kubelet != nil {
			if err := c.updateNode(ctx, s); err != nil {
				return err
			}
			continue
		} else if known || !c.joins(s) {
			continue
		}
		c.registered[s.ID] = c.nodeFor(s)
		if _, err := c.Client.CoreV1().Nodes().Create(ctx, c.registered[s.ID], metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		c.nodes[s.ID] = s.Name
	}
	for id, name := range c.nodes {
		if living[id] {
			continue
		}
		if err := c.Client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		delete(c.nodes, id)
	}
	return nil
}

// updateNode writes a change of the Node's readiness or taints.
func (c *Cluster) updateNode(ctx context.Context, s sim.Server) error {
	last, next := c.registered[s.ID], c.nodeFor(s)
	if last.Status.Conditions[0].Status == next.Status.Conditions[0].Status && slices.Equal(last.Spec.Taints, next.Spec.Taints) {
		return nil
	}
	api := c.Client.CoreV1().Nodes()
	node, err := api.Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	node.Spec.Taints = next.Spec.Taints
	if node, err = api.Update(ctx, node, metav1.UpdateOptions{}); err != nil {
		return err
	}
	node.Status.Conditions = next.Status.Conditions
	node.Status.Conditions[0].LastTransitionTime = metav1.Now()
	if _, err = api.UpdateStatus(ctx, node, metav1.UpdateOptions{}); err == nil {
		c.registered[s.ID] = next
	}
	return err
}

func (c *Cluster) joins(s sim.Server) bool {
	pool, inPool := s.Labels[model.PoolLabel]
	if !inPool {
		return s.Name == controlPlaneNode
	}
	return pool != c.cfg.NeverJoins && !strings.Contains(s.UserData, BrokenJoin) && s.Labels[Neighbours] == "" && s.Healthy() && time.Since(s.RunningSince) >= c.cfg.JoinDelay
}

func (c *Cluster) nodeFor(s sim.Server) *corev1.Node {
	arch := "amd64"
	if s.Architecture == hcloud.ArchitectureARM {
		arch = "arm64"
	}
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewQuantity(int64(s.Cores), resource.DecimalSI),
		// The kernel sees about this much of the advertised memory.
		corev1.ResourceMemory:           *resource.NewQuantity(int64(980*s.MemoryGB-100)<<20, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewScaledQuantity(int64(s.DiskGB), resource.Giga),
		corev1.ResourcePods:             *resource.NewQuantity(110, resource.DecimalSI),
	}
	// A server from before the test has been ready since then.
	ready := metav1.NewTime(s.RunningSince.Add(c.cfg.JoinDelay))
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name, Labels: map[string]string{
			corev1.LabelHostname:                 s.Name,
			corev1.LabelOSStable:                 "linux",
			corev1.LabelArchStable:               arch,
			corev1.LabelInstanceTypeStable:       s.ServerType,
			corev1.LabelTopologyRegion:           s.Location,
			corev1.LabelTopologyZone:             zones[s.Location],
			"csi.hetzner.cloud/location":         s.Location,
			"instance.hetzner.cloud/provided-by": "cloud",
		}},
		Spec: corev1.NodeSpec{ProviderID: fmt.Sprintf("hcloud://%d", s.ID)},
		Status: corev1.NodeStatus{Capacity: capacity, Allocatable: capacity, Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: ready, LastTransitionTime: ready},
		}},
	}
	if s.Name == controlPlaneNode {
		node.Spec.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}}
	}
	for _, p := range c.cfg.Pools {
		if p.Name == s.Labels[model.PoolLabel] {
			node.Labels[poolLabel], node.Labels[model.PoolLabel], node.Spec.Taints = p.Name, p.Name, p.taints()
		}
	}
	if c.cfg.Kubelet != nil {
		c.cfg.Kubelet(s, node)
	}
	return node
}
