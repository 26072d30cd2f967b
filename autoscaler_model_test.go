package hetzner_test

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

const scanInterval = 10 * time.Second

// autoscaler models the loop of cluster-autoscaler 1.36 and the cluster around
// it. Each pod fills a node, and the expander takes the first group with room.
type autoscaler struct {
	*world
	pods          int
	joinTime      time.Duration
	provisionTime time.Duration
	// register returns the Node that a running server makes, or nil for none.
	register func(sim.Server) *corev1.Node
	// deleteNodes lets a test watch the calls.
	deleteNodes func(*hetzner.NodeGroup, *corev1.Node) error

	cluster      map[int64]*corev1.Node
	requests     map[string]scaleUpRequest
	backoffs     map[string]backoff
	unregistered map[string]time.Time
	// drained holds the Nodes that the provider has agreed to delete.
	drained map[string]bool
	// shown is when the provider was first shown a Node of each server.
	shown map[int64]time.Time
	// ordered sums what IncreaseSize was asked for.
	ordered int
}

type scaleUpRequest struct {
	increase int
	expires  time.Time
}

type backoff struct {
	until    time.Time
	duration time.Duration
}

func newAutoscaler(w *world) *autoscaler {
	a := &autoscaler{
		world: w, joinTime: 3 * time.Second, provisionTime: 15 * time.Minute, register: nodeOf,
		deleteNodes: func(g *hetzner.NodeGroup, node *corev1.Node) error { return g.DeleteNodes(one(node)) },
		cluster:     map[int64]*corev1.Node{}, shown: map[int64]time.Time{},
	}
	a.forget()
	return a
}

// forget is a restart of the autoscaler.
func (a *autoscaler) forget() {
	a.requests, a.backoffs = map[string]scaleUpRequest{}, map[string]backoff{}
	a.unregistered, a.drained = map[string]time.Time{}, map[string]bool{}
}

func (a *autoscaler) run(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(scanInterval) {
		a.loop()
	}
}

// syncCluster is the kubelets and the cloud controller manager.
func (a *autoscaler) syncCluster() {
	living := map[int64]bool{}
	for _, s := range a.cloud.Servers() {
		living[s.ID] = true
		if a.cluster[s.ID] == nil && s.Status == hcloud.ServerStatusRunning && time.Since(s.RunningSince) >= a.joinTime {
			if node := a.register(s); node != nil {
				a.cluster[s.ID] = node
			}
		}
	}
	maps.DeleteFunc(a.cluster, func(id int64, _ *corev1.Node) bool { return !living[id] })
}

// view is what one loop knows of a group. The sizes are read once, as over gRPC.
type view struct {
	*hetzner.NodeGroup
	min, max, target int
	nodes            []*corev1.Node
	instances        []hetzner.Instance
}

func (a *autoscaler) loop() {
	ctx, cancel := context.WithTimeout(a.t.Context(), 3*time.Second)
	defer cancel()
	if a.provider.Refresh(ctx) != nil {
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

	if missing := a.pods - placed - upcoming; missing > 0 {
		if at := slices.IndexFunc(views, func(v *view) bool { return !a.backedOff(v) && v.max > v.TargetSize() }); at >= 0 {
			a.scaleUp(views[at], min(missing, views[at].max-views[at].TargetSize()))
		}
		return
	}
	a.scaleDown(views, placed-a.pods)
	for _, v := range views {
		if short := v.min - v.TargetSize(); short > 0 && !a.backedOff(v) {
			a.scaleUp(v, short)
		}
	}
}

func (a *autoscaler) observe() (views []*view) {
	a.syncCluster()
	for _, g := range a.provider.NodeGroups() {
		views = append(views, &view{NodeGroup: g, min: g.MinSize(), max: g.MaxSize()})
	}
	for _, id := range slices.Sorted(maps.Keys(a.cluster)) {
		node := a.cluster[id]
		g := a.provider.NodeGroupForNode(node)
		if _, seen := a.shown[id]; !seen && (g != nil || node.Spec.ProviderID != providerID(id)) {
			a.shown[id] = time.Now()
		}
		if at := slices.IndexFunc(views, func(v *view) bool { return v.NodeGroup == g }); at >= 0 && !a.drained[node.Name] {
			views[at].nodes = append(views[at].nodes, node)
		}
	}
	for _, v := range views {
		v.instances, v.target = v.Nodes(), v.TargetSize()
	}
	return views
}

func (a *autoscaler) handleFailures(v *view) {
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
			a.NoError(a.deleteNodes(v.NodeGroup, fakeNode(instance.ID, "create-error")))
		case registered || instance.State == hetzner.InstanceDeleting:
			delete(a.unregistered, instance.ID)
		case a.unregistered[instance.ID].IsZero():
			a.unregistered[instance.ID] = time.Now()
		case a.longUnregistered(instance):
			node := fakeNode(instance.ID, "unregistered")
			if g := a.provider.NodeGroupForNode(node); g != nil {
				_ = a.deleteNodes(g, node) // The autoscaler only logs a refusal.
			}
		}
	}
}

func (a *autoscaler) longUnregistered(instance hetzner.Instance) bool {
	since, ok := a.unregistered[instance.ID]
	return ok && time.Since(since) >= a.provisionTime-scanInterval
}

func (a *autoscaler) scaleUp(v *view, delta int) {
	a.ordered += delta
	err := v.IncreaseSize(a.t.Context(), delta)
	a.note(fmt.Sprintf("autoscaler: increase %s by %d: %v", v.ID(), delta, err))
	if err != nil {
		a.backOff(v)
		return
	}
	a.requests[v.ID()] = scaleUpRequest{a.requests[v.ID()].increase + delta, time.Now().Add(a.provisionTime)}
}

func (a *autoscaler) scaleDown(views []*view, surplus int) {
	for _, v := range slices.Backward(views) {
		for _, node := range v.nodes {
			if surplus > 0 && v.TargetSize() > v.min && a.deleteNodes(v.NodeGroup, node) == nil {
				a.drained[node.Name] = true
				surplus--
			}
		}
	}
}

func (a *autoscaler) backedOff(v *view) bool { return time.Now().Before(a.backoffs[v.ID()].until) }

func (a *autoscaler) backOff(v *view) {
	b := a.backoffs[v.ID()]
	if !a.backedOff(v) {
		b.duration = min(max(2*b.duration, 5*time.Minute), 30*time.Minute)
	}
	b.until = time.Now().Add(b.duration)
	a.backoffs[v.ID()] = b
}

// nodesIn counts the cluster's Nodes whose names show them to be of a pool.
func (a *autoscaler) nodesIn(pool string) (n int) {
	a.syncCluster()
	for _, node := range a.cluster {
		if strings.HasPrefix(node.Name, pool+"-") {
			n++
		}
	}
	return n
}
