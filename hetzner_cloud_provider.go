// Package hetzner is a cluster-autoscaler cloud provider for Hetzner Cloud.
//
// Hetzner has no server groups, so the provider is the group: it creates each
// server, awaits its actions, deletes it if they fail, and tells the autoscaler
// in a form that it acts on. The package does not import the autoscaler; the
// gRPC server and the compiled-in adapter translate for it.
//
// All methods are safe for concurrent use. Reads answer from memory.
package hetzner

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	restclient "k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
)

// GPULabel is the label by which the autoscaler knows a node with a GPU.
const GPULabel = "hcloud/gpu-node"

// Options connects a provider to its surroundings. The zero value works.
type Options struct {
	// Transport carries the requests to Hetzner. Nil uses the network.
	Transport http.RoundTripper
	// CoreV1 is a client of the core/v1 API. With it the provider sees whether
	// Nodes turn Ready, and writes Events.
	CoreV1 restclient.Interface
	// Registerer receives the metrics.
	Registerer prometheus.Registerer
	// Logger defaults to klog's.
	Logger klog.Logger
}

// CloudProvider manages the pools of one cluster.
type CloudProvider struct {
	m *manager
}

// New returns a provider that sends no request before it is activated. Call
// Cleanup to stop it.
func New(cfg *ClusterConfig, opts Options) (*CloudProvider, error) {
	m, err := newManager(cfg, opts)
	if err != nil {
		return nil, err
	}
	return &CloudProvider{m: m}, nil
}

// Activate tells the provider that the autoscaler is calling. After a silence
// it waits for a fresh listing of servers, or until ctx ends; the other methods
// tell the truth only once it has returned nil.
func (p *CloudProvider) Activate(ctx context.Context) error { return p.m.activate(ctx) }

// Refresh is Activate at the start of one of the autoscaler's loops. It causes
// no request, since loops can come many times a second.
func (p *CloudProvider) Refresh(ctx context.Context) error {
	if err := p.m.activate(ctx); err != nil {
		return err
	}
	defer p.m.lock()()
	p.m.loop++
	p.m.loopAt = time.Now()
	p.m.assessAll(p.m.loopAt)
	return nil
}

// NodeGroups returns every group: one per pool, and one more per fallback.
func (p *CloudProvider) NodeGroups() []*NodeGroup {
	defer p.m.lock()()
	groups := make([]*NodeGroup, 0, len(p.m.groups))
	for _, pool := range p.m.pools {
		if !pool.removed {
			groups = append(groups, pool.groups...)
		}
	}
	return groups
}

// NodeGroup returns the group with that id, or nil.
func (p *CloudProvider) NodeGroup(id string) *NodeGroup {
	defer p.m.lock()()
	return p.m.groups[id]
}

// NodeGroupForNode returns the node's group, or nil if the node is not ours.
// It is also how the provider learns that a server has joined, so pass the
// node's labels and annotations too.
func (p *CloudProvider) NodeGroupForNode(node *corev1.Node) *NodeGroup {
	if node == nil {
		return nil
	}
	defer p.m.lock()()
	if kindOf(node) == realNode {
		if s := p.m.sight(node.Name, node.Spec.ProviderID); s != nil {
			p.m.compareLabels(s, node)
		}
	}
	// A node that is sure to go is disowned. Otherwise the autoscaler would count it
	// in place of a booting server, and lift its taint after a restart.
	g := p.m.reported[node.Spec.ProviderID]
	if s := p.m.servers.byInstanceID(node.Spec.ProviderID); g == nil && s != nil && !s.deletion.promised() {
		g = s.group
	}
	if g == nil || p.m.groups[g.id] != g {
		return nil
	}
	return g
}

// HasInstance says whether the node's server exists. known is false where the
// provider cannot tell, as for a node that is not ours.
func (p *CloudProvider) HasInstance(node *corev1.Node) (exists, known bool) {
	if node == nil {
		return false, false
	}
	defer p.m.lock()()
	if p.m.servers.byInstanceID(node.Spec.ProviderID) != nil {
		return true, true
	}
	id, _ := parseProviderID(node.Spec.ProviderID)
	_, deleted := p.m.servers.graves[id]
	return false, deleted
}

// PoolsWithOptions names the pools that set autoscalingOptions.
func (p *CloudProvider) PoolsWithOptions() []string {
	defer p.m.lock()()
	var names []string
	for _, pool := range p.m.cfg.Pools {
		if pool.Autoscaling != (config.Autoscaling{}) {
			names = append(names, pool.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Cleanup stops all background work and waits for it. It deletes nothing: the
// next process takes unfinished launches up.
func (p *CloudProvider) Cleanup() { p.m.stop() }
