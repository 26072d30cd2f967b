package harness

import (
	"cmp"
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
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	// What a kubelet keeps from pods.
	reservedMillicores, reservedMiB = 100, 300
	// startupTime is the end of JoinTime, in which the Node exists but is not Ready. It is initialised halfway.
	startupTime = 12 * time.Second
	// heartbeatTimeout is how long a Node stays Ready after its server has stopped.
	heartbeatTimeout = 40 * time.Second
	// LingerTime is how long a Node outlives its server.
	LingerTime = 50 * time.Second

	uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
)

var (
	zones = map[string]string{"fsn1": "fsn1-dc14", "nbg1": "nbg1-dc3", "hel1": "hel1-dc2", "ash": "ash-dc1", "hil": "hil-dc1", "sin": "sin-dc1"}
	// cloudLabels come from the cloud controller manager.
	cloudLabels = []string{corev1.LabelInstanceTypeStable, corev1.LabelTopologyRegion, corev1.LabelTopologyZone}
)

// stage is how far a Node has come since it registered.
type stage int

const (
	registered stage = iota
	initialized
	started
)

// host is a Node with its pods.
type host struct {
	space
	id int64
	// node is the Node as last read, and final is what Register returned for it.
	node, final *corev1.Node
	stage       stage
	daemons     []*Pod
	stopping    []stoppingPod

	// readyAt is when the Node is due to be Ready, and later when it last turned so.
	readyAt time.Time
	// broken is set by Break.
	broken bool
	// stoppedAt is when the server was first seen switched off or gone.
	stoppedAt time.Time
	// dead is a Node that is no longer Ready.
	dead      bool
	deadSince time.Time
}

// runs reports whether the kubelet is at work.
func (h *host) runs() bool { return !h.broken && h.stoppedAt.IsZero() }

// kubelet registers every server that the provider made.
func kubelet(s sim.Server) *corev1.Node {
	if s.ByHand {
		return nil
	}
	return NodeOf(s)
}

func (c *Cluster) editNode(h *host, change func(*corev1.Node)) {
	edit(c.api, nodes, h.name, change)
	c.reread(h)
}

// reread reports whether the Node still exists.
func (c *Cluster) reread(h *host) bool {
	node := c.api.Node(h.name)
	if node != nil && node != h.node {
		h.node = node
		h.describe(node)
	}
	return node != nil
}

func (c *Cluster) syncNodes() {
	servers := c.Cloud.Servers()
	c.hosts = slices.DeleteFunc(c.hosts, func(h *host) bool {
		at, exists := slices.BinarySearchFunc(servers, h.id, func(s sim.Server, id int64) int { return cmp.Compare(s.ID, id) })
		if exists && servers[at].Status == hcloud.ServerStatusRunning {
			h.stoppedAt = time.Time{}
		} else if h.stoppedAt.IsZero() {
			h.stoppedAt = time.Now()
		}
		if !exists && time.Since(h.stoppedAt) >= LingerTime {
			c.api.Remove(h.name)
		}
		if c.reread(h) {
			c.syncHealth(h)
			return false
		}
		c.api.erase(csiNodes, h.name)
		c.collectPods(h)
		return true
	})
	for _, s := range servers {
		if s.Status == hcloud.ServerStatusRunning && !c.expelled[s.ID] {
			c.boot(s)
		}
	}
}

func (c *Cluster) startup() time.Duration { return min(c.JoinTime, startupTime) }

// boot takes a running server's Node through the stages that are due.
func (c *Cluster) boot(s sim.Server) {
	h, startup, left := c.host(s.ID), c.startup(), c.JoinTime-time.Since(s.RunningSince)
	if h == nil && left <= startup {
		h = c.register(s)
	}
	if h == nil || !h.runs() {
		return
	}
	if h.stage != started {
		h.readyAt = time.Now().Add(left)
	}
	if h.stage == registered && left <= startup/2 {
		c.initialize(h)
	}
	if h.stage == initialized && left <= 0 {
		c.start(h)
	}
}

func (c *Cluster) register(s sim.Server) *host {
	final := c.Register(s)
	if final == nil {
		return nil
	}
	complete(final, s)
	node := final.DeepCopy()
	c.made++
	node.UID, node.CreationTimestamp, node.Spec.ProviderID = types.UID(fmt.Sprint("node-", c.made)), metav1.Now(), ""
	maps.DeleteFunc(node.Labels, func(key, _ string) bool { return slices.Contains(cloudLabels, key) })
	setTaint(node, corev1.Taint{Key: uninitializedTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule})
	setTaint(node, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
	setReadiness(node, corev1.ConditionFalse)
	c.api.save(nodes, node)

	h := &host{space: space{name: node.Name}, id: s.ID, final: final}
	c.reread(h)
	c.hosts = append(c.hosts, h)
	slices.SortFunc(c.hosts, func(a, b *host) int { return cmp.Compare(a.id, b.id) })
	return h
}

// complete adds the labels and the size that a test has not set.
func complete(node *corev1.Node, s sim.Server) {
	labels := map[string]string{
		corev1.LabelInstanceTypeStable: s.ServerType, corev1.LabelTopologyRegion: s.Location, corev1.LabelTopologyZone: zones[s.Location],
		PoolLabel: s.Labels[PoolLabel], corev1.LabelHostname: node.Name, corev1.LabelOSStable: "linux",
		corev1.LabelArchStable: map[hcloud.Architecture]string{hcloud.ArchitectureX86: "amd64", hcloud.ArchitectureARM: "arm64"}[s.Architecture],
	}
	maps.Copy(labels, node.Labels)
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" }) // That is how a test takes one away.
	node.Labels = labels
	node.Status.Capacity = sizeOf(s.Cores*1000, s.MemoryGB*1024)
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = sizeOf(s.Cores*1000-reservedMillicores, s.MemoryGB*1024-reservedMiB)
	}
}

func sizeOf(millicores, mib int) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(millicores), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(mib)<<20, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(110, resource.DecimalSI),
	}
}

// initialize is the cloud controller manager's work.
func (c *Cluster) initialize(h *host) {
	h.stage = initialized
	c.editNode(h, func(node *corev1.Node) {
		node.Spec.ProviderID = h.final.Spec.ProviderID
		maps.Copy(node.Labels, h.final.Labels)
		if !hasTaint(h.final, uninitializedTaint) {
			removeTaint(node, uninitializedTaint)
		}
	})
}

func (c *Cluster) start(h *host) {
	h.stage, h.readyAt = started, time.Now()
	c.editNode(h, func(node *corev1.Node) {
		setReadiness(node, corev1.ConditionTrue)
		removeTaint(node, corev1.TaintNodeNotReady)
	})
	c.api.save(csiNodes, &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: h.name},
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{
			Name: "csi.hetzner.cloud", NodeID: strconv.FormatInt(h.id, 10), Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(16))},
		}}},
	})
}

// syncHealth is the node lifecycle controller.
func (c *Cluster) syncHealth(h *host) {
	dead := h.broken || (!h.stoppedAt.IsZero() && time.Since(h.stoppedAt) >= heartbeatTimeout)
	if dead == h.dead {
		return
	}
	h.dead, h.deadSince = dead, time.Now()
	if h.stage == started {
		h.readyAt = time.Now()
	}
	c.editNode(h, func(node *corev1.Node) {
		removeTaint(node, corev1.TaintNodeUnreachable)
		switch {
		case dead:
			setReadiness(node, corev1.ConditionUnknown)
			setTaint(node, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute})
		case h.stage == started:
			setReadiness(node, corev1.ConditionTrue)
		default:
			setReadiness(node, corev1.ConditionFalse)
		}
	})
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

func setTaint(node *corev1.Node, taint corev1.Taint) {
	removeTaint(node, taint.Key)
	node.Spec.Taints = append(node.Spec.Taints, taint)
}

func removeTaint(node *corev1.Node, key string) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}
