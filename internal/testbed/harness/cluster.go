package harness

import (
	"cmp"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// reactionTime is how long the cluster takes to act on a write of the provider.
const reactionTime = 70 * time.Millisecond

// Cluster models the kubelets, the controllers and the scheduler. They work only
// within Schedule and Sleep, so a test may read the fields at any time.
type Cluster struct {
	*World
	// JoinTime runs from a server's start until its Node is Ready.
	JoinTime time.Duration
	// Register returns the Node that a running server makes, as it is once Ready, or nil for none.
	Register func(sim.Server) *corev1.Node
	// Pods is how many small pods there are that each want a node of their own.
	Pods int
	// Pack sets the scheduler to MostAllocated.
	Pack bool
	// OnEviction is called before the evicted pod has a successor.
	OnEviction func(Eviction)

	// Waiting holds the Pending pods.
	Waiting   []*Pod
	Evictions []Eviction

	// api is the World's Kubernetes, or one that the provider cannot reach.
	api *Kubernetes
	// hosts is sorted by id.
	hosts []*host
	// expelled holds the servers whose Nodes were deleted by hand.
	expelled map[int64]bool
	daemons  []Pod
	loners   []*Pod
	made     int
}

func newCluster(w *World) *Cluster {
	c := &Cluster{World: w, JoinTime: 3 * time.Second, Register: kubelet, api: w.Kubernetes, expelled: map[int64]bool{}}
	if c.api == nil {
		c.api = newKubernetes()
	}
	c.api.Put(ControlPlane, corev1.ConditionTrue)
	c.AddDaemonSet("csi-node", 0, 0)
	return c
}

// Schedule brings Nodes and pods up to date, and lets the provider's watches see that.
func (c *Cluster) Schedule() {
	synctest.Wait()
	select {
	case <-c.api.written:
	default:
	}
	c.syncNodes()
	if more := c.Pods - len(c.loners); more > 0 {
		c.loners = append(c.loners, c.Submit(more, Pod{Millicores: 10, MiB: 10, Alone: true, Created: time.Now().Add(-newPodDelay)})...)
	}
	c.Finish(c.loners[c.Pods:]...)
	c.loners = c.loners[:c.Pods]
	c.syncPods()
	c.placePods()
	c.api.currentBudgets()
	synctest.Wait()
}

// Sleep lets time pass without the autoscaler. The cluster acts on what the provider
// writes meanwhile, and Nodes and pods start and stop on time.
func (c *Cluster) Sleep(d time.Duration) {
	for end := time.Now().Add(d); ; c.Schedule() {
		timer := time.NewTimer(min(time.Until(end), c.nextChange()))
		select {
		case <-timer.C:
		case <-c.api.written:
			c.api.noteWrite()
		}
		timer.Stop()
		synctest.Wait() // A write in the same instant as the timer must not be a matter of luck.
		if len(c.api.written) > 0 {
			time.Sleep(min(reactionTime, time.Until(end)))
		}
		if !time.Now().Before(end) {
			return
		}
	}
}

// nextChange is the time until a Node next reaches a stage, or a pod turns Ready or ends its stop.
func (c *Cluster) nextChange() time.Duration {
	next := 24 * time.Hour
	for _, h := range c.hosts {
		if !h.runs() {
			continue
		}
		switch h.stage {
		case registered:
			next = min(next, time.Until(h.readyAt)-c.startup()/2)
		case initialized:
			next = min(next, time.Until(h.readyAt))
		case started:
		}
		for _, s := range h.stopping {
			next = min(next, s.StopTime-time.Since(s.deleted))
		}
		for _, p := range h.pods {
			if p.published == starting {
				next = min(next, time.Until(p.ready))
			}
		}
	}
	return next
}

func (c *Cluster) host(id int64) *host {
	if at, found := slices.BinarySearchFunc(c.hosts, id, func(h *host, id int64) int { return cmp.Compare(h.id, id) }); found {
		return c.hosts[at]
	}
	return nil
}

// Node returns the Node of a server as it is now, or nil. A Node outlives its server for a while.
func (c *Cluster) Node(id int64) *corev1.Node {
	if h := c.host(id); h != nil {
		return c.api.Node(h.name)
	}
	return nil
}

// Nodes returns the Nodes that have started and whose servers exist, oldest first.
func (c *Cluster) Nodes() (joined []*corev1.Node) {
	for _, h := range c.hosts {
		if _, exists := c.Cloud.Server(h.id); exists && h.stage == started {
			joined = append(joined, c.Node(h.id))
		}
	}
	return joined
}

// NodesIn counts those of Nodes whose names show them to be of a pool.
func (c *Cluster) NodesIn(pool string) int {
	c.syncNodes()
	return len(slices.DeleteFunc(c.Nodes(), func(node *corev1.Node) bool { return !strings.HasPrefix(node.Name, pool+"-") }))
}

// PodsOn returns the pods of a server, but for those of DaemonSets and those that are stopping.
func (c *Cluster) PodsOn(id int64) []*Pod {
	if h := c.host(id); h != nil {
		return slices.Clone(h.pods)
	}
	return nil
}

// Evacuate ends the pods of a Node.
func (c *Cluster) Evacuate(id int64) { c.Finish(c.PodsOn(id)...) }

// Break cuts a Node off. It is unready at once, and after five minutes its pods are
// deleted, but never finish stopping.
func (c *Cluster) Break(id int64) {
	h := c.host(id)
	h.broken = true
	c.syncHealth(h)
}

// Heal undoes Break. After DeleteNode it restarts the kubelet, which registers again.
func (c *Cluster) Heal(id int64) {
	delete(c.expelled, id)
	if h := c.host(id); h != nil {
		h.broken = false
		c.syncHealth(h)
	}
}

// DeleteNode is kubectl delete node. The server runs on.
func (c *Cluster) DeleteNode(id int64) {
	c.expelled[id] = true
	c.api.Remove(c.host(id).name)
	c.syncNodes()
}

// EditNode changes a Node as its owner might.
func (c *Cluster) EditNode(id int64, change func(*corev1.Node)) { c.editNode(c.host(id), change) }

// Cordon is kubectl cordon, or uncordon.
func (c *Cluster) Cordon(id int64, cordoned bool) {
	c.EditNode(id, func(node *corev1.Node) { node.Spec.Unschedulable = cordoned })
}

// Annotate sets an annotation of a Node, or removes it if the value is empty.
func (c *Cluster) Annotate(id int64, key, value string) {
	c.EditNode(id, func(node *corev1.Node) {
		if metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value); value == "" {
			delete(node.Annotations, key)
		}
	})
}

// LiftTaints takes away the taints with which a Node registered.
func (c *Cluster) LiftTaints(id int64) {
	h := c.host(id)
	c.editNode(h, func(node *corev1.Node) {
		for _, taint := range h.final.Spec.Taints {
			removeTaint(node, taint.Key)
		}
	})
}

// SetProviderIDs is the cloud controller manager, installed late.
func (c *Cluster) SetProviderIDs() {
	for _, h := range c.hosts {
		h.final.Spec.ProviderID = ProviderID(h.id)
		c.editNode(h, func(node *corev1.Node) { node.Spec.ProviderID = ProviderID(h.id) })
	}
}
