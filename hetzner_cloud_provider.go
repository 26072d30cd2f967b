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
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	restclient "k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
)

// GPULabel is the label by which the autoscaler knows a node with a GPU.
const GPULabel = "hcloud/gpu-node"

// Options connects a provider to its surroundings. The zero value works.
type Options struct {
	// Transport carries the requests to Hetzner. Nil uses the network.
	Transport http.RoundTripper
	// CoreV1 is a client of the core/v1 API. With it the provider sees whether
	// Nodes turn Ready, replaces nodes, keeps paid hours and writes Events.
	CoreV1 restclient.Interface
	// Registerer receives the metrics.
	Registerer prometheus.Registerer
	// Logger defaults to klog's.
	Logger klog.Logger
	// Expander says that the autoscaler will call BestOptions before each scale-up.
	Expander bool
	// Random is the source of the names of servers. Nil uses crypto/rand.
	Random io.Reader
	// AutoscalerFlags tells the provider how the autoscaler is set up. Nil means its defaults.
	AutoscalerFlags *AutoscalerFlags
}

// AutoscalerFlags are those of the autoscaler's flags that bind the provider too, such as
// its eviction rules. Register adds them to a flag set under the autoscaler's names.
type AutoscalerFlags = autoscaler.Flags

// StockAutoscalerFlags returns the autoscaler's defaults.
func StockAutoscalerFlags() AutoscalerFlags { return autoscaler.StockFlags() }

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
func (p *CloudProvider) Activate(ctx context.Context) error {
	return p.m.activate(ctx, (*fleet.Fleet).Called)
}

// AutoscalerStarted tells the provider that a new process of the autoscaler is
// calling, which does not know what the last one has ordered.
func (p *CloudProvider) AutoscalerStarted() { p.m.cache.Update((*fleet.Fleet).AutoscalerStarted) }

// Deactivate tells the provider that the autoscaler has gone, so that it stops
// buying and deleting at once. Silence has the same effect after 15 seconds,
// or after one and a half scan intervals if that is longer.
func (p *CloudProvider) Deactivate() { p.m.cache.Update((*fleet.Fleet).Left) }

// Refresh is Activate at the start of one of the autoscaler's loops. It causes
// no request, since loops can come many times a second.
func (p *CloudProvider) Refresh(ctx context.Context) error {
	if err := p.m.activate(ctx, (*fleet.Fleet).LoopCalled); err != nil {
		return err
	}
	p.m.cache.Update(p.m.beginLoop)
	return nil
}

// NodeGroups returns every group: one per offering of each pool, and those whose
// servers match none.
func (p *CloudProvider) NodeGroups() (groups []*NodeGroup) {
	p.m.cache.Read(func(v *fleet.View) {
		listed := v.Groups()
		groups = make([]*NodeGroup, len(listed))
		for i, g := range listed {
			groups[i] = p.m.handle(g)
		}
	})
	return groups
}

// NodeGroup returns the group with that id, or nil.
func (p *CloudProvider) NodeGroup(id string) (group *NodeGroup) {
	p.m.cache.Read(func(v *fleet.View) { group = p.m.handle(v.Group(id)) })
	return group
}

// NodeGroupForNode returns the node's group, or nil if the node is not ours.
// It is also how the provider learns that a server has joined, so pass the
// node's labels and annotations too. For a node that must stay, the group's
// MinSize is its MaxSize.
func (p *CloudProvider) NodeGroupForNode(node *corev1.Node) (group *NodeGroup) {
	if node != nil {
		p.m.cache.Update(func(f *fleet.Fleet, now time.Time) {
			if g, held := f.ShowNode(node, now); held {
				group = &NodeGroup{m: p.m, group: g, held: true}
			} else {
				group = p.m.handle(g)
			}
		})
	}
	return group
}

// HasInstance says whether the node's server exists. known is false where the
// provider cannot tell, as for a node that is not ours.
func (p *CloudProvider) HasInstance(node *corev1.Node) (exists, known bool) {
	if node != nil {
		p.m.cache.Read(func(v *fleet.View) { exists, known = v.HasInstance(node.Spec.ProviderID) })
	}
	return exists, known
}

// ExpansionOption is the autoscaler's estimate that so many nodes of a group take these pods.
type ExpansionOption struct {
	Group string
	Nodes int
	Pods  []*corev1.Pod
}

// BestOptions is an expander. It keeps the best option of each pool, and returns their groups.
func (p *CloudProvider) BestOptions(options []ExpansionOption) (groups []string) {
	own := make([]fleet.Option, len(options))
	for i, option := range options {
		own[i] = fleet.Option(option)
	}
	p.m.cache.Update(func(f *fleet.Fleet, now time.Time) { groups = f.BestOptions(own, now) })
	return groups
}

// NodePrice is the net list price of the node between two times, with its IPv4
// address, in the account's currency. Labels are enough to price a node.
func (p *CloudProvider) NodePrice(node *corev1.Node, start, end time.Time) (_ float64, err error) {
	if node == nil {
		return 0, errors.New("price a node: none was given")
	}
	var price model.Price
	p.m.cache.Read(func(v *fleet.View) { price, err = v.NodePrice(node) })
	return price.Hourly.Float() * hours(start, end), err
}

// PodPrice is the least that the pod's requests could cost between two times, at
// the lowest rates per core and per GB among the pools' offerings.
func (p *CloudProvider) PodPrice(pod *corev1.Pod, start, end time.Time) (float64, error) {
	if pod == nil {
		return 0, errors.New("price a pod: none was given")
	}
	var rates cost.Rates
	if p.m.cache.Read(func(v *fleet.View) { rates = v.LowestRates() }); rates.PerCore == 0 {
		return 0, fmt.Errorf("price pod %q: no pool has a known price", pod.Name)
	}
	return rates.Pod(pod) * hours(start, end), nil
}

func hours(start, end time.Time) float64 { return max(0, end.Sub(start).Hours()) }

// StatusHandler serves the state of every pool and server as JSON. Looking
// changes nothing, and does not activate a standby.
func (p *CloudProvider) StatusHandler() http.Handler { return p.m.reporter }

// Cleanup stops all background work and waits for it. It deletes nothing: the
// next process takes unfinished launches up.
func (p *CloudProvider) Cleanup() { p.m.stop() }
