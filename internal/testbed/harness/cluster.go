package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// What a kubelet keeps from pods.
const reservedMillicores, reservedMiB = 100, 300

var zones = map[string]string{"fsn1": "fsn1-dc14", "nbg1": "nbg1-dc3", "hel1": "hel1-dc2", "ash": "ash-dc1", "hil": "hil-dc1", "sin": "sin-dc1"}

// Pod is a pod in the model.
type Pod struct {
	Millicores, MiB int64
	Selector        map[string]string
	// Alone keeps it off a node that has another such pod.
	Alone bool
	// Tolerant lets it onto a node with any taint.
	Tolerant bool
	// Pinned forbids its eviction.
	Pinned bool
	// Duration runs from when it is placed. Zero is for ever.
	Duration time.Duration
	// StopTime is how long it takes to stop once it is evicted.
	StopTime time.Duration

	Name            string
	Created, Placed time.Time
	Moves           int
	host            *host
}

// NodeName is empty while the pod waits.
func (p *Pod) NodeName() string {
	if p.host == nil {
		return ""
	}
	return p.host.node.Name
}

// Object returns the pod as Kubernetes would.
func (p *Pod) Object() *corev1.Pod {
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{Kind: "Pod", APIVersion: "v1"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: p.Name, UID: types.UID(p.Name), CreationTimestamp: metav1.NewTime(p.Created)},
		Spec: corev1.PodSpec{NodeName: p.NodeName(), NodeSelector: p.Selector, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: *resource.NewMilliQuantity(p.Millicores, resource.DecimalSI), corev1.ResourceMemory: *resource.NewQuantity(p.MiB<<20, resource.BinarySI),
		}}}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning},
	}
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "workload", Controller: new(true)}}
	if p.Tolerant {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	if p.Pinned {
		pod.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
	}
	if p.host == nil {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}}
	}
	return pod
}

// space is what pods take of a node, real or simulated.
type space struct {
	labels                 map[string]string
	millicores, mib        int64
	usedMillicores, usedMi int64
	alone                  int
	tainted                bool
}

func spaceOf(node *corev1.Node) space {
	allocatable := node.Status.Allocatable
	return space{labels: node.Labels, tainted: len(node.Spec.Taints) > 0, millicores: allocatable.Cpu().MilliValue(), mib: allocatable.Memory().Value() >> 20}
}

func (s *space) fits(p *Pod) bool {
	if s.usedMillicores+p.Millicores > s.millicores || s.usedMi+p.MiB > s.mib || (p.Alone && s.alone > 0) || (s.tainted && !p.Tolerant) {
		return false
	}
	for key, value := range p.Selector {
		if s.labels[key] != value {
			return false
		}
	}
	return true
}

func (s *space) add(p *Pod, n int64) {
	s.usedMillicores, s.usedMi = s.usedMillicores+n*p.Millicores, s.usedMi+n*p.MiB
	if p.Alone {
		s.alone += int(n)
	}
}

func (s *space) shares() (cpu, memory float64) {
	return float64(s.usedMillicores) / float64(s.millicores), float64(s.usedMi) / float64(s.mib)
}

// host is a Node with its pods.
type host struct {
	space
	id      int64
	node    *corev1.Node
	pods    []*Pod
	readyAt time.Time
	// dead is a Node that is no longer Ready.
	dead bool
	// gone is a Node that has been deleted.
	gone bool
	// marked and drained are the autoscaler's two taints.
	markedAt time.Time
	drained  bool
	// drainedAt is the time in the second.
	drainedAt time.Time
}

// Cluster models the kubelets, the cloud controller manager and the scheduler.
type Cluster struct {
	*World
	JoinTime time.Duration
	// Register returns the Node that a running server makes, or nil for none.
	Register func(sim.Server) *corev1.Node
	// Pods is how many small pods there are that each want a node of their own.
	Pods int
	// Racy lets the autoscaler see a new Node before the provider's watch does.
	Racy bool
	// Pack sets the scheduler to MostAllocated.
	Pack bool

	Waiting []*Pod
	hosts   []*host
	loners  []*Pod
	made    int
}

// kubelet registers every server that the provider made.
func kubelet(s sim.Server) *corev1.Node {
	if s.ByHand {
		return nil
	}
	return NodeOf(s)
}

// Submit adds n copies of a pod.
func (c *Cluster) Submit(n int, pod Pod) (pods []*Pod) {
	for range n {
		p := pod
		c.made++
		p.Name, p.Created = fmt.Sprintf("pod-%06d", c.made), cmp.Or(p.Created, time.Now())
		pods, c.Waiting = append(pods, &p), append(c.Waiting, &p)
	}
	return pods
}

// Finish removes pods.
func (c *Cluster) Finish(pods ...*Pod) {
	for _, p := range pods {
		c.unbind(p)
		c.Waiting = slices.DeleteFunc(c.Waiting, func(other *Pod) bool { return other == p })
		if c.Kubernetes != nil {
			c.Kubernetes.removePod(p.Name)
		}
	}
}

func (c *Cluster) unbind(p *Pod) {
	if h := p.host; h != nil {
		h.add(p, -1)
		h.pods, p.host = slices.DeleteFunc(h.pods, func(other *Pod) bool { return other == p }), nil
	}
}

func (c *Cluster) evict(h *host) {
	for _, p := range slices.Clone(h.pods) {
		c.unbind(p)
		p.Moves++
		c.Waiting = append(c.Waiting, p)
	}
}

// Node returns the Node of a server, or nil.
func (c *Cluster) Node(id int64) *corev1.Node {
	if h := c.host(id); h != nil {
		return h.node
	}
	return nil
}

// Nodes returns every Node, oldest first.
func (c *Cluster) Nodes() (nodes []*corev1.Node) {
	for _, h := range c.hosts {
		nodes = append(nodes, h.node)
	}
	return nodes
}

func (c *Cluster) host(id int64) *host {
	if at, found := slices.BinarySearchFunc(c.hosts, id, func(h *host, id int64) int { return cmp.Compare(h.id, id) }); found {
		return c.hosts[at]
	}
	return nil
}

// NodesIn counts the Nodes whose names show them to be of a pool.
func (c *Cluster) NodesIn(pool string) (n int) {
	c.syncNodes()
	for _, h := range c.hosts {
		if strings.HasPrefix(h.node.Name, pool+"-") {
			n++
		}
	}
	return n
}

// Break makes a Node unready, and evicts its pods.
func (c *Cluster) Break(id int64) {
	h := c.host(id)
	h.dead = true
	c.evict(h)
	c.publish(h)
}

// LiftTaints takes away the taints with which a Node registered.
func (c *Cluster) LiftTaints(id int64) {
	h := c.host(id)
	h.node.Spec.Taints, h.tainted = nil, false
	c.publish(h)
}

// Evacuate ends the pods of a Node.
func (c *Cluster) Evacuate(id int64) { c.Finish(slices.Clone(c.host(id).pods)...) }

// SetProviderIDs is the cloud controller manager, installed late.
func (c *Cluster) SetProviderIDs() {
	for _, h := range c.hosts {
		h.node.Spec.ProviderID = ProviderID(h.id)
		c.publish(h)
	}
}

func (c *Cluster) publish(h *host) {
	if c.Kubernetes == nil || h.gone {
		return
	}
	node, ready := h.node.DeepCopy(), corev1.ConditionTrue
	if !h.markedAt.IsZero() {
		since := strconv.FormatInt(h.markedAt.Unix(), 10)
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "DeletionCandidateOfClusterAutoscaler", Value: since, Effect: corev1.TaintEffectPreferNoSchedule})
	}
	if h.drained {
		node.Spec.Taints = append(node.Spec.Taints, drainTaint(h.drainedAt))
	}
	if h.dead {
		ready = corev1.ConditionUnknown
	}
	c.Kubernetes.Put(node, ready)
}

func (c *Cluster) syncNodes() {
	servers, hosts := c.Cloud.Servers(), make([]*host, 0, len(c.hosts))
	for _, s := range servers {
		if h := c.host(s.ID); h != nil {
			hosts = append(hosts, h)
		} else if s.Status == hcloud.ServerStatusRunning && time.Since(s.RunningSince) >= c.JoinTime {
			if node := c.Register(s); node != nil {
				hosts = append(hosts, c.join(s, node))
			}
		}
	}
	for _, h := range c.hosts {
		if !slices.Contains(hosts, h) {
			h.gone = true
			if c.evict(h); c.Kubernetes != nil {
				c.Kubernetes.Remove(h.node.Name)
			}
		}
	}
	slices.SortFunc(hosts, func(a, b *host) int { return cmp.Compare(a.id, b.id) })
	c.hosts = hosts
}

func (c *Cluster) join(s sim.Server, node *corev1.Node) *host {
	labels := map[string]string{
		corev1.LabelInstanceTypeStable: s.ServerType, corev1.LabelTopologyRegion: s.Location, corev1.LabelTopologyZone: zones[s.Location], PoolLabel: s.Labels[PoolLabel],
		corev1.LabelArchStable: map[hcloud.Architecture]string{hcloud.ArchitectureX86: "amd64", hcloud.ArchitectureARM: "arm64"}[s.Architecture],
	}
	maps.Copy(labels, node.Labels)
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" }) // That is how a test takes one away.
	node.Labels = labels
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(s.Cores*1000-reservedMillicores), resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(int64(s.MemoryGB*1024-reservedMiB)<<20, resource.BinarySI),
		}
	}
	h := &host{space: spaceOf(node), id: s.ID, node: node, readyAt: time.Now()}
	if c.publish(h); !c.Racy {
		synctest.Wait()
	}
	return h
}

// Schedule ends the pods whose time is up, and places those that wait.
func (c *Cluster) Schedule() {
	c.syncNodes()
	if more := c.Pods - len(c.loners); more > 0 {
		c.loners = append(c.loners, c.Submit(more, Pod{Millicores: 10, MiB: 10, Alone: true, Created: time.Now().Add(-newPodDelay)})...)
	}
	c.Finish(c.loners[c.Pods:]...)
	c.loners = c.loners[:c.Pods]

	now := time.Now()
	for _, h := range c.hosts {
		for _, p := range slices.Backward(h.pods) {
			if p.Duration > 0 && now.Sub(p.Placed) >= p.Duration {
				c.Finish(p)
			}
		}
	}
	c.Waiting = slices.DeleteFunc(c.Waiting, func(p *Pod) bool {
		if p.host = c.bestHost(p); p.host != nil {
			p.host.add(p, 1)
			p.host.pods, p.Placed = append(p.host.pods, p), cmp.Or(p.Placed, now)
		}
		if c.Kubernetes != nil {
			c.Kubernetes.putPod(p)
		}
		return p.host != nil
	})
}

// bestHost avoids the Nodes that the autoscaler has marked, and then takes the emptiest.
func (c *Cluster) bestHost(p *Pod) (best *host) {
	var bestScore float64
	for _, h := range c.hosts {
		if h.dead || h.drained || !h.fits(p) || h.node.Spec.ProviderID != ProviderID(h.id) {
			continue
		}
		with := h.space
		with.add(p, 1)
		cpu, memory := with.shares()
		score := cpu + memory
		if c.Pack {
			score = -score
		}
		if !h.markedAt.IsZero() {
			score += 10
		}
		if best == nil || score < bestScore {
			best, bestScore = h, score
		}
	}
	return best
}
