package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

const (
	// answerWithin keeps a call inside the gRPC client's default timeout of five seconds.
	answerWithin = 2800 * time.Millisecond
	// blockingGrace is how far past the creation timeout a blocking scale-up waits.
	blockingGrace = 30 * time.Second
)

// NodeGroup is one server type in one location, of one pool.
type NodeGroup struct {
	m     *manager
	group *fleet.Group
	// held marks the answer about one node that the autoscaler must not remove.
	held bool
}

type (
	// Instance is a server, or an order for one, as the autoscaler sees it.
	Instance = autoscaler.Instance
	// InstanceState has the values of the autoscaler's type of that name.
	InstanceState = autoscaler.InstanceState
	// InstanceError says why an instance failed.
	InstanceError = autoscaler.InstanceError
	// AutoscalingOptions are the autoscaler's settings that a pool can override.
	AutoscalingOptions = autoscaler.GroupOptions
)

// The states of an Instance.
const (
	InstanceRunning  = autoscaler.InstanceRunning
	InstanceCreating = autoscaler.InstanceCreating
	InstanceDeleting = autoscaler.InstanceDeleting
)

// ID is the pool's name for its first offering, and pool/type/location for any other.
func (g *NodeGroup) ID() string { return g.group.ID }

// Debug describes the group in one line.
func (g *NodeGroup) Debug() (line string) {
	g.m.cache.Read(func(*fleet.View) { line = g.group.Describe() })
	return line
}

// MinSize is the group's share of the pool's minimum. It never exceeds MaxSize.
func (g *NodeGroup) MinSize() (size int) {
	if g.held {
		return g.MaxSize()
	}
	g.m.cache.Read(func(v *fleet.View) { size = v.MinSize(g.group, time.Now()) })
	return size
}

// MaxSize is the target plus what the group may add now. Lowering it is how a
// group sends the autoscaler elsewhere.
func (g *NodeGroup) MaxSize() (size int) {
	g.m.cache.Read(func(v *fleet.View) { size = v.MaxSize(g.group, time.Now()) })
	return size
}

// TargetSize is the number of entries in Nodes that are not being deleted.
func (g *NodeGroup) TargetSize() (size int) {
	g.m.cache.observe(func(*fleet.Fleet) { size = g.group.SizeRead() })
	return size
}

// IncreaseSize raises the target by delta, or by as much as MaxSize allows, and
// launches the servers. ctx bounds only the wait, never the work.
//
// In background mode it waits up to three seconds for the creates to be
// answered; in blocking mode, until every launch has ended.
func (g *NodeGroup) IncreaseSize(ctx context.Context, delta int) (err error) {
	if delta <= 0 {
		return fmt.Errorf("increase %s: the delta must be positive, not %d", g.ID(), delta)
	}
	var order *fleet.Order
	g.m.cache.Update(func(f *fleet.Fleet, now time.Time) {
		f.Called(now)
		order, err = f.Increase(g.group, delta, now)
	})
	if order != nil {
		timeout := answerWithin
		if order.Config.ScaleUpMode == model.Blocking {
			timeout = order.Config.CreationTimeout + blockingGrace
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		g.m.await(ctx, func(*fleet.View) bool { return order.Done() })
		g.m.cache.Update(func(f *fleet.Fleet, now time.Time) { err = f.Answer(order, now) })
	}
	if g.m.running.Err() != nil {
		err = errStopped
	}
	if err != nil {
		return fmt.Errorf("increase %s by %d: %w", g.ID(), delta, err)
	}
	return nil
}

// DeleteNodes deletes the nodes' servers, and answers within three seconds.
// After nil they have left the target, and are retried until they are gone.
// After an error, those that are not gone yet stay and are never retried.
func (g *NodeGroup) DeleteNodes(nodes []*corev1.Node) (err error) {
	ctx, cancel := context.WithTimeout(api.WithPriority(g.m.running, api.Deleting), answerWithin)
	defer cancel()
	var servers []*fleet.Server
	for _, node := range nodes {
		if s, refusal := g.askDelete(ctx, node); refusal != nil {
			err = errors.Join(err, fmt.Errorf("delete node %q of %s: %w", node.Name, g.ID(), refusal))
		} else if s != nil {
			servers = append(servers, s)
		}
	}
	g.m.await(ctx, func(*fleet.View) bool {
		return !slices.ContainsFunc(servers, func(s *fleet.Server) bool { return !s.DeleteTried() })
	})
	if g.m.running.Err() != nil {
		err = errors.Join(err, errStopped) // Nobody is left to retry.
	}
	g.m.cache.Update(func(f *fleet.Fleet, now time.Time) { err = f.AnswerDelete(servers, err, now) })
	return err
}

func (g *NodeGroup) askDelete(ctx context.Context, node *corev1.Node) (s *fleet.Server, err error) {
	if node == nil {
		return nil, nil
	}
	var id int64
	if g.m.cache.Read(func(v *fleet.View) { id = v.NeedsRead(node) }); id != 0 {
		if err := g.m.workers.ReadServer(ctx, id); err != nil {
			return nil, err
		}
	}
	g.m.cache.Update(func(f *fleet.Fleet, now time.Time) {
		f.Called(now)
		s, err = f.AskDelete(g.group, node, now)
	})
	return s, err
}

// DecreaseTargetSize cancels up to -delta orders that have not been sent. It
// never deletes a server, and asking for more than it can cancel is no error.
func (g *NodeGroup) DecreaseTargetSize(delta int) error {
	if delta >= 0 {
		return fmt.Errorf("decrease %s: the delta must be negative, not %d", g.ID(), delta)
	}
	g.m.cache.Update(func(f *fleet.Fleet, now time.Time) { f.Decrease(g.group, -delta, now) })
	return nil
}

// Nodes lists the group's servers, orders and failed instances.
func (g *NodeGroup) Nodes() (instances []Instance) {
	g.m.cache.Read(func(v *fleet.View) { instances = v.Instances(g.group, time.Now()) })
	slices.SortFunc(instances, func(a, b Instance) int { return cmp.Compare(a.ID, b.ID) })
	return instances
}

// TemplateNode describes a new node of the group, so that it can grow from zero.
func (g *NodeGroup) TemplateNode() (node *corev1.Node, err error) {
	g.m.cache.observe(func(f *fleet.Fleet) { node, err = f.TemplateRead(g.group) })
	return node, err
}

// Options returns defaults with the pool's overrides. It is also how the provider
// learns the autoscaler's settings.
func (g *NodeGroup) Options(defaults AutoscalingOptions) AutoscalingOptions {
	return g.options(defaults, autoscaler.ExactClient)
}

// ScaleDownOptions is Options for a client that loses its node start-up time with
// any answer, as the gRPC client does from 1.35. After false it must be sent none.
func (g *NodeGroup) ScaleDownOptions(defaults AutoscalingOptions) (AutoscalingOptions, bool) {
	own := g.options(defaults, autoscaler.LossyClient)
	own.MaxNodeProvisionTime = defaults.MaxNodeProvisionTime // It is also read while we cannot answer.
	return own, own != defaults
}

func (g *NodeGroup) options(defaults AutoscalingOptions, client autoscaler.Client) (options AutoscalingOptions) {
	g.m.cache.observe(func(f *fleet.Fleet) { options = f.OptionsRead(g.group, defaults, client) })
	return options
}
