package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

const ScanInterval = 10 * time.Second

// Autoscaler models the loop of cluster-autoscaler 1.36 and the cluster around
// it. Each pod fills a node, and the expander takes the first group with room.
type Autoscaler struct {
	*World
	Pods          int
	JoinTime      time.Duration
	ProvisionTime time.Duration
	// Register returns the Node that a running server makes, or nil for none.
	Register func(sim.Server) *corev1.Node
	// DeleteNodes lets a test watch the calls.
	DeleteNodes func(*hetzner.NodeGroup, *corev1.Node) error

	Cluster      map[int64]*corev1.Node
	requests     map[string]scaleUpRequest
	Backoffs     map[string]backoff
	unregistered map[string]time.Time
	// Drained holds the Nodes that the provider has agreed to delete.
	Drained map[string]bool
	// Shown is when the provider was first shown a Node of each server.
	Shown map[int64]time.Time
	// Templates holds the Node by which each group is simulated.
	Templates map[string]*corev1.Node
	// copied marks the templates that are copies of real Nodes, which outlive those Nodes.
	copied map[string]bool
	// Ordered sums what IncreaseSize was asked for.
	Ordered int
}

type scaleUpRequest struct {
	increase int
	expires  time.Time
}

type backoff struct {
	until    time.Time
	duration time.Duration
}

func NewAutoscaler(w *World) *Autoscaler {
	a := &Autoscaler{
		World: w, JoinTime: 3 * time.Second, ProvisionTime: 15 * time.Minute, Register: kubelet,
		DeleteNodes: func(g *hetzner.NodeGroup, node *corev1.Node) error { return g.DeleteNodes(One(node)) },
		Cluster:     map[int64]*corev1.Node{}, Shown: map[int64]time.Time{},
	}
	a.Forget()
	if w.Kubernetes != nil {
		w.Kubernetes.Put(ControlPlane, corev1.ConditionTrue)
	}
	return a
}

// Forget is a restart of the autoscaler.
func (a *Autoscaler) Forget() {
	a.requests, a.Backoffs = map[string]scaleUpRequest{}, map[string]backoff{}
	for _, node := range a.Cluster {
		if a.Kubernetes != nil {
			a.Kubernetes.Put(node, corev1.ConditionTrue) // It lifts its taints.
		}
	}
	a.unregistered, a.Drained = map[string]time.Time{}, map[string]bool{}
	a.Templates, a.copied = map[string]*corev1.Node{}, map[string]bool{}
}

func (a *Autoscaler) Run(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(ScanInterval) {
		a.Loop()
	}
}

// syncCluster is the kubelets and the cloud controller manager.
func (a *Autoscaler) syncCluster() {
	living := map[int64]bool{}
	for _, s := range a.Cloud.Servers() {
		living[s.ID] = true
		if a.Cluster[s.ID] == nil && s.Status == hcloud.ServerStatusRunning && time.Since(s.RunningSince) >= a.JoinTime {
			if node := a.Register(s); node != nil {
				a.Cluster[s.ID] = node
				if a.Kubernetes != nil {
					a.Kubernetes.Put(node, corev1.ConditionTrue)
				}
			}
		}
	}
	for id, node := range a.Cluster {
		if !living[id] {
			if delete(a.Cluster, id); a.Kubernetes != nil {
				a.Kubernetes.Remove(node.Name)
			}
		}
	}
}

// kubelet registers every server that the provider made.
func kubelet(s sim.Server) *corev1.Node {
	if s.ByHand {
		return nil
	}
	node := NodeOf(s)
	node.Labels = map[string]string{corev1.LabelInstanceTypeStable: s.ServerType}
	return node
}

// view is what one loop knows of a group. The sizes are read once, as over gRPC.
type view struct {
	*hetzner.NodeGroup
	min, max, target int
	nodes            []*corev1.Node
	instances        []hetzner.Instance
}

func (a *Autoscaler) Loop() {
	ctx, cancel := context.WithTimeout(a.T.Context(), 3*time.Second)
	defer cancel()
	if a.Provider.Refresh(ctx) != nil {
		return
	}
	views := a.observe()
	placed := 0
	for _, v := range views {
		a.handleFailures(v)
		placed += len(v.nodes)
	}
	upcoming := 0
	for _, v := range views {
		if _, open := a.requests[v.ID()]; open && !a.backedOff(v) {
			upcoming += max(0, v.TargetSize()-len(v.nodes))
		}
	}

	if missing := a.Pods - placed - upcoming; missing > 0 {
		if at := slices.IndexFunc(views, func(v *view) bool { return !a.backedOff(v) && v.max > v.TargetSize() }); at >= 0 {
			a.scaleUp(views[at], min(missing, views[at].max-views[at].TargetSize()))
		}
		return
	}
	a.scaleDown(views, placed-a.Pods)
	for _, v := range views {
		if short := v.min - v.TargetSize(); short > 0 && !a.backedOff(v) {
			a.scaleUp(v, short)
		}
	}
}

func (a *Autoscaler) observe() (views []*view) {
	a.syncCluster()
	for _, g := range a.Provider.NodeGroups() {
		views = append(views, &view{NodeGroup: g, min: g.MinSize(), max: g.MaxSize()})
	}
	a.Nil(a.Provider.NodeGroupForNode(ControlPlane))
	for _, id := range slices.Sorted(maps.Keys(a.Cluster)) {
		node := a.Cluster[id]
		g := a.Provider.NodeGroupForNode(node)
		if _, seen := a.Shown[id]; !seen && (g != nil || node.Spec.ProviderID != ProviderID(id)) {
			a.Shown[id] = time.Now()
		}
		if at := slices.IndexFunc(views, func(v *view) bool { return v.NodeGroup == g }); at >= 0 && !a.Drained[node.Name] {
			views[at].nodes = append(views[at].nodes, node)
		}
	}
	for _, v := range views {
		v.instances, v.target = v.Nodes(), v.TargetSize()
	}
	a.chooseTemplates(views)
	return views
}

// chooseTemplates prefers a real Node, then its copy of an earlier one, and only then the provider's.
func (a *Autoscaler) chooseTemplates(views []*view) {
	templates, copied := map[string]*corev1.Node{}, map[string]bool{}
	for _, v := range views {
		switch id := v.ID(); {
		case len(v.nodes) > 0:
			templates[id], copied[id] = v.nodes[0], true
		case a.copied[id]:
			templates[id], copied[id] = a.Templates[id], true
		default:
			templates[id], _ = v.TemplateNode() // A group without one cannot grow.
		}
	}
	a.Templates, a.copied = templates, copied
}

func (a *Autoscaler) handleFailures(v *view) {
	switch request, open := a.requests[v.ID()]; {
	case open && v.target <= len(v.nodes):
		delete(a.requests, v.ID())
	case open && time.Now().After(request.expires):
		delete(a.requests, v.ID())
		// The request of servers that never join ends with their deletion, and costs no back-off.
		if !slices.ContainsFunc(v.instances, a.longUnregistered) {
			a.backOff(v)
			a.NoError(v.DecreaseTargetSize(-request.increase))
		}
	}
	for _, instance := range v.instances {
		registered := slices.ContainsFunc(v.nodes, func(n *corev1.Node) bool { return n.Spec.ProviderID == instance.ID })
		switch {
		case instance.Error != nil:
			a.False(registered, "%s has a Node and is reported as failed", instance.ID)
			if _, open := a.requests[v.ID()]; open {
				a.backOff(v)
			}
			a.NoError(a.DeleteNodes(v.NodeGroup, FakeNode(instance.ID, "create-error")))
		case registered || instance.State == hetzner.InstanceDeleting:
			delete(a.unregistered, instance.ID)
		case a.unregistered[instance.ID].IsZero():
			a.unregistered[instance.ID] = time.Now()
		case a.longUnregistered(instance):
			node := FakeNode(instance.ID, "unregistered")
			if g := a.Provider.NodeGroupForNode(node); g != nil {
				_ = a.DeleteNodes(g, node) // The autoscaler only logs a refusal.
			}
		}
	}
}

func (a *Autoscaler) longUnregistered(instance hetzner.Instance) bool {
	since, ok := a.unregistered[instance.ID]
	return ok && time.Since(since) >= a.ProvisionTime-ScanInterval
}

func (a *Autoscaler) scaleUp(v *view, delta int) {
	a.Ordered += delta
	err := v.IncreaseSize(a.T.Context(), delta)
	a.Note(fmt.Sprintf("autoscaler: increase %s by %d: %v", v.ID(), delta, err))
	if err != nil {
		a.backOff(v)
		return
	}
	a.requests[v.ID()] = scaleUpRequest{a.requests[v.ID()].increase + delta, time.Now().Add(a.ProvisionTime)}
}

func (a *Autoscaler) scaleDown(views []*view, surplus int) {
	for _, v := range slices.Backward(views) {
		for _, node := range v.nodes {
			if surplus <= 0 || v.TargetSize() <= v.min {
				break
			}
			if a.DeleteNodes(v.NodeGroup, a.Drain(node)[0]) == nil {
				a.Drained[node.Name] = true
				surplus--
			} else if a.Kubernetes != nil {
				a.Kubernetes.Put(node, corev1.ConditionTrue)
			}
		}
	}
}

func (a *Autoscaler) backedOff(v *view) bool { return time.Now().Before(a.Backoffs[v.ID()].until) }

func (a *Autoscaler) backOff(v *view) {
	b := a.Backoffs[v.ID()]
	if !a.backedOff(v) {
		b.duration = min(max(2*b.duration, 5*time.Minute), 30*time.Minute)
	}
	b.until = time.Now().Add(b.duration)
	a.Backoffs[v.ID()] = b
}

// NodesIn counts the cluster's Nodes whose names show them to be of a pool.
func (a *Autoscaler) NodesIn(pool string) (n int) {
	a.syncCluster()
	for _, node := range a.Cluster {
		if strings.HasPrefix(node.Name, pool+"-") {
			n++
		}
	}
	return n
}
