package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	csiDriver        = "csi.hetzner.cloud"
	csiLocationLabel = csiDriver + "/location"
)

// Uninitialized is the taint with which a kubelet registers, and which the cloud controller manager lifts.
var Uninitialized = corev1.Taint{Key: "node.cloudprovider.kubernetes.io/uninitialized", Value: "true", Effect: corev1.TaintEffectNoSchedule}

var zones = map[string]string{
	"fsn1": "fsn1-dc14", "nbg1": "nbg1-dc3", "hel1": "hel1-dc2", "ash": "ash-dc1", "hil": "hil-dc1", "sin": "sin-dc1",
}

// hasReached reports whether the server lived to see its Node at this age.
func (m *member) hasReached(age time.Duration) bool {
	if m.gone.IsZero() {
		return time.Since(m.joined) >= age
	}
	return m.gone.Sub(m.joined) >= age
}

// nodeFor returns a member's Node as it should be now.
func (c *Cluster) nodeFor(m *member) *corev1.Node {
	node := registeredNode(m)
	if m.hasReached(c.delays.initialised) {
		initialise(node, m.server)
	} else {
		node.Spec.Taints = append(node.Spec.Taints, Uninitialized)
	}
	switch {
	case !m.gone.IsZero(), m.cutOff:
		setUnready(node, corev1.ConditionUnknown, corev1.TaintNodeUnreachable)
	case !m.hasReached(c.delays.ready):
		SetNotReady(node)
	}
	if c.cfg.Kubelet != nil {
		c.cfg.Kubelet(m.server, node)
	}
	// The hook may add a taint that the Node still has, and the API server refuses a duplicate.
	node.Spec.Taints = mergeTaints(nil, nil, node.Spec.Taints)
	return node
}

// registeredNode returns what a Ready kubelet knows by itself and from its flags.
func registeredNode(m *member) *corev1.Node {
	s, arch := m.server, "amd64"
	if s.Architecture == hcloud.ArchitectureARM {
		arch = "arm64"
	}
	joined := metav1.NewTime(m.joined)
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name, Labels: map[string]string{
			corev1.LabelHostname: s.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: arch,
		}},
		Status: corev1.NodeStatus{
			Capacity: resources(s.Cores, memoryOf(s), diskOf(s)),
			// A kubelet holds back its default thresholds for eviction.
			Allocatable: resources(s.Cores, memoryOf(s)-100<<20, diskOf(s)*9/10),
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: joined, LastTransitionTime: joined},
			},
		},
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, "volumes.kubernetes.io/controller-managed-attach-detach", "true")
	if s.Name == controlPlaneNode {
		node.Spec.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}}
	}
	if m.pool.Name != "" {
		node.Labels[poolLabel], node.Labels[model.PoolLabel], node.Spec.Taints = m.pool.Name, m.pool.Name, m.pool.taints()
	}
	return node
}

// poolOf returns the zero Pool for a server of none.
func (c *Cluster) poolOf(s sim.Server) Pool {
	if i := slices.IndexFunc(c.cfg.Pools, func(p Pool) bool { return p.Name == s.Labels[model.PoolLabel] }); i >= 0 {
		return c.cfg.Pools[i]
	}
	return Pool{}
}

// memoryOf returns about as many bytes as the kernel sees of the advertised memory.
func memoryOf(s sim.Server) int64 { return int64(980*s.MemoryGB-100) << 20 }

func diskOf(s sim.Server) int64 { return int64(s.DiskGB) * 1e9 }

func resources(cores int, memory, disk int64) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(int64(cores), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(memory, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(disk, resource.DecimalSI),
		corev1.ResourcePods:             *resource.NewQuantity(110, resource.DecimalSI),
	}
}

// initialise adds what the cloud controller manager and the CSI driver know.
func initialise(node *corev1.Node, s sim.Server) {
	node.Spec.ProviderID = fmt.Sprintf("hcloud://%d", s.ID)
	maps.Copy(node.Labels, map[string]string{
		corev1.LabelInstanceTypeStable:       s.ServerType,
		corev1.LabelInstanceType:             s.ServerType,
		corev1.LabelTopologyRegion:           s.Location,
		corev1.LabelFailureDomainBetaRegion:  s.Location,
		corev1.LabelTopologyZone:             zones[s.Location],
		corev1.LabelFailureDomainBetaZone:    zones[s.Location],
		"instance.hetzner.cloud/provided-by": "cloud",
		csiLocationLabel:                     s.Location,
	})
}

// SetNotReady gives a Node the condition and the taint that it has until its kubelet is Ready.
func SetNotReady(node *corev1.Node) {
	setUnready(node, corev1.ConditionFalse, corev1.TaintNodeNotReady)
}

func setUnready(node *corev1.Node, status corev1.ConditionStatus, taint string) {
	node.Status.Conditions[0].Status = status
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint, Effect: corev1.TaintEffectNoSchedule})
}

func csiNodeFor(s sim.Server) *storagev1.CSINode {
	return &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name},
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{
			Name: csiDriver, NodeID: strconv.FormatInt(s.ID, 10), TopologyKeys: []string{csiLocationLabel},
			Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(16))},
		}}},
	}
}
