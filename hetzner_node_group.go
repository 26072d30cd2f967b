package hetzner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

// NodeGroup is one server type in one location, of one pool.
type NodeGroup struct {
	m    *manager
	id   string
	pool *pool

	// members and failures are the target. leaving is still listed, but not counted.
	members, leaving serverSet
	failures         map[string]InstanceError
	// dropped holds the latest failures that left the target unreported.
	dropped []droppedFailure
	// shunnedUntil is when the autoscaler's own back-off will surely have ended.
	shunnedUntil time.Time
	loggedGate   status.Reason

	offeringState
}

// offeringState is what a change of the group's settings makes void.
type offeringState struct {
	offering config.Offering
	// hash is empty for a group that the configuration does not list.
	hash string
	// findings come from resolving the offering, which is next due at checkAt.
	findings config.Findings
	unusable string
	checkAt  time.Time

	refused, failedStart rest
	// startFailures counts the rounds of failed starts since a server last started.
	startFailures int
	lastFailedAt  time.Time
}

// InstanceState has the values of the autoscaler's type of that name.
type InstanceState int

// The states of an Instance.
const (
	InstanceRunning  InstanceState = 1
	InstanceCreating InstanceState = 2
	InstanceDeleting InstanceState = 3
)

// Instance is a server, or an order for one, as the autoscaler sees it.
type Instance struct {
	// ID equals the provider id of the server's Node, once the server exists.
	ID    string
	State InstanceState
	// Error is set on a failed instance, which stays until the autoscaler deletes it.
	Error *InstanceError
}

// InstanceError says why an instance failed.
type InstanceError struct {
	// OutOfResources is true for a lack of stock, quota or room.
	OutOfResources bool
	Code, Message  string
}

// AutoscalingOptions are the autoscaler's settings that a pool can override.
type AutoscalingOptions struct {
	ScaleDownUtilizationThreshold    float64
	ScaleDownGpuUtilizationThreshold float64
	ScaleDownUnneededTime            time.Duration
	ScaleDownUnreadyTime             time.Duration
	MaxNodeProvisionTime             time.Duration
}

// ID is the pool's name for its first offering, and pool/type/location for any other.
func (g *NodeGroup) ID() string { return g.id }

// Debug describes the group in one line.
func (g *NodeGroup) Debug() string {
	defer g.m.lock()()
	return fmt.Sprintf("%s (%s in %s, %d to %d servers in its pool)",
		g.id, g.offering.ServerType, g.offering.Location, g.pool.spec.MinSize, g.pool.spec.MaxSize)
}

// MinSize is the group's share of the pool's minimum. It never exceeds MaxSize.
func (g *NodeGroup) MinSize() int {
	defer g.m.lock()()
	return g.minSize(time.Now())
}

// MaxSize is the target plus what the group may add now. Lowering it is how a
// group sends the autoscaler elsewhere.
func (g *NodeGroup) MaxSize() int {
	defer g.m.lock()()
	return g.target() + g.gate(time.Now()).Headroom
}

// TargetSize is the number of entries in Nodes that are not being deleted.
func (g *NodeGroup) TargetSize() int {
	defer g.m.lock()()
	return g.target()
}

// IncreaseSize raises the target by delta, or by as much as MaxSize allows, and
// launches the servers. ctx bounds only the wait, never the work.
//
// In background mode it waits up to three seconds for the creates to be
// answered; in blocking mode, until every launch has ended.
func (g *NodeGroup) IncreaseSize(ctx context.Context, delta int) error {
	if delta <= 0 {
		return fmt.Errorf("increase %s: the delta must be positive, not %d", g.id, delta)
	}
	if err := g.m.scaleUp(ctx, g, delta); err != nil {
		return fmt.Errorf("increase %s by %d: %w", g.id, delta, err)
	}
	return nil
}

// DeleteNodes deletes the nodes' servers, and answers within three seconds.
// After nil they have left the target, and are retried until they are gone.
// After an error, those that are not gone yet stay and are never retried.
func (g *NodeGroup) DeleteNodes(nodes []*corev1.Node) error { return g.m.deleteNodes(g, nodes) }

// DecreaseTargetSize cancels up to -delta orders that have not been sent. It
// never deletes a server, and asking for more than it can cancel is no error.
func (g *NodeGroup) DecreaseTargetSize(delta int) error {
	if delta >= 0 {
		return fmt.Errorf("decrease %s: the delta must be negative, not %d", g.id, delta)
	}
	defer g.m.lock()()
	g.shun(time.Now()) // The autoscaler calls this when it has timed the group out.
	for s := range g.members {
		if delta < 0 && s.stage == requested && !s.sent {
			g.m.withdraw(s)
			delta++
		}
	}
	return nil
}

// Nodes lists the group's servers, orders and failed instances.
func (g *NodeGroup) Nodes() []Instance {
	unlock := g.m.lock()
	instances := make([]Instance, 0, g.occupied())
	for s := range g.members {
		instances = append(instances, Instance{ID: s.instanceID(), State: s.instanceState(g.m.cfg)})
	}
	for id, failure := range g.failures {
		instances = append(instances, Instance{ID: id, State: InstanceCreating, Error: &failure})
	}
	for s := range g.leaving {
		if id := s.instanceID(); s.stage == deleting && g.m.reported[id] == nil {
			instances = append(instances, Instance{ID: id, State: InstanceDeleting})
		}
	}
	unlock()
	slices.SortFunc(instances, func(a, b Instance) int { return cmp.Compare(a.ID, b.ID) })
	return instances
}

// Options returns defaults with the pool's overrides.
func (g *NodeGroup) Options(defaults AutoscalingOptions) AutoscalingOptions {
	defer g.m.lock()()
	own := g.pool.spec.Autoscaling
	override(&defaults.ScaleDownUtilizationThreshold, own.ScaleDownUtilizationThreshold)
	override(&defaults.ScaleDownGpuUtilizationThreshold, own.ScaleDownGpuUtilizationThreshold)
	override(&defaults.ScaleDownUnneededTime, own.ScaleDownUnneededTime)
	override(&defaults.ScaleDownUnreadyTime, own.ScaleDownUnreadyTime)
	override(&defaults.MaxNodeProvisionTime, own.MaxNodeProvisionTime)
	return defaults
}

func override[T float64 | time.Duration](value, with *T) {
	if with != nil {
		*value = *with
	}
}

func (g *NodeGroup) target() int    { return len(g.members) + len(g.failures) }
func (g *NodeGroup) occupied() int  { return g.target() + len(g.leaving) }
func (g *NodeGroup) unlisted() bool { return g.hash == "" }

func (g *NodeGroup) servers() []*server {
	return slices.AppendSeq(slices.Collect(maps.Keys(g.members)), maps.Keys(g.leaving))
}

// instanceState describes a server in the target.
func (s *server) instanceState(cfg *config.Config) InstanceState {
	switch {
	case s.joined:
		return InstanceRunning
	case s.stage != settled && (!s.found || s.status != hcloud.ServerStatusRunning):
		return InstanceCreating
	}
	switch s.status {
	case hcloud.ServerStatusInitializing, hcloud.ServerStatusStarting:
		return InstanceCreating
	case hcloud.ServerStatusOff: // Normal halfway through a create that is not ours.
		if time.Since(s.created) < cfg.CreationTimeout {
			return InstanceCreating
		}
	case hcloud.ServerStatusRunning, hcloud.ServerStatusStopping, hcloud.ServerStatusMigrating,
		hcloud.ServerStatusRebuilding, hcloud.ServerStatusDeleting, hcloud.ServerStatusUnknown:
	}
	return InstanceRunning
}
