package fleet

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// Groups lists the groups that the autoscaler is to see.
func (v *View) Groups() []*Group {
	groups := make([]*Group, 0, len(v.groups))
	for _, p := range v.pools {
		for _, g := range p.groups {
			if !p.removed && !g.hidden {
				groups = append(groups, g)
			}
		}
	}
	return groups
}

// Group returns the group with that id, or nil.
func (v *View) Group(id string) *Group { return v.groups[id] }

// Describe sums the group up in one line.
func (g *Group) Describe() string {
	return fmt.Sprintf("%s (%s in %s, %d to %d servers in its pool)", g.ID, g.offering.ServerType, g.offering.Location, g.pool.Spec.MinSize, g.pool.Spec.MaxSize)
}

// Instances lists the group's servers, orders and failed instances.
func (v *View) Instances(g *Group, now time.Time) []autoscaler.Instance {
	instances := append(make([]autoscaler.Instance, 0, g.Target()), g.failed...)
	for _, s := range g.members {
		state := autoscaler.InstanceRunning
		if s.Booting(v.project.Config.CreationTimeout, now) {
			state = autoscaler.InstanceCreating
		}
		instances = append(instances, autoscaler.Instance{ID: s.InstanceID(), State: state})
	}
	for _, s := range g.leaving {
		if id := s.InstanceID(); s.Phase().Leaving() && v.failed[id] == nil && !s.Visibility.Hidden() {
			instances = append(instances, autoscaler.Instance{ID: id, State: autoscaler.InstanceDeleting})
		}
	}
	return instances
}

// HasInstance says whether the node's server exists. known is false for one that is not ours.
func (v *View) HasInstance(providerID string) (exists, known bool) {
	if v.byInstanceID(providerID) != nil {
		return true, true
	}
	_, deleted := v.tombstones[model.ParseProviderID(providerID)]
	return false, deleted
}

// SizeRead records a call of TargetSize, and answers it.
func (g *Group) SizeRead() int {
	g.options.SizeRead()
	return g.Target()
}

// purchaseLimit is how many servers the autoscaler may have bought in the group now.
func (v *View) purchaseLimit(g *Group, now time.Time) offering.Limit {
	if g.overdue {
		return offering.Closed(status.NotJoining, "it holds servers that have not joined in time, until the autoscaler deletes them")
	}
	limit := g.pool.Limit(g.offer, now)
	if limit.Headroom == 0 {
		return limit
	}
	if other := v.awaitingAdoption(g); other != nil {
		return offering.Closed(status.Restart, "the autoscaler has restarted, and is first shown the servers that boot in "+other.ID)
	}
	if closed, objects := g.pool.AwaitingPurchase(); objects {
		return closed
	}
	if closed, objects := g.pool.Withheld(g.offer, &v.expander, now); objects {
		return closed
	}
	return limit
}

// limit is how much the group's target may grow now, by purchase and by adoption.
func (v *View) limit(g *Group, now time.Time) offering.Limit {
	limit := v.purchaseLimit(g, now)
	limit.Headroom += len(g.adoptable(now))
	return limit
}

// MaxSize is the target plus the headroom.
func (v *View) MaxSize(g *Group, now time.Time) int { return g.Target() + v.limit(g, now).Headroom }

// MinSize shares the pool's minimum out, so that the sum can neither fall below
// it nor be enforced twice.
func (v *View) MinSize(g *Group, now time.Time) int {
	p := g.pool
	if (p.minimum() == 0 && !p.Problems.MinimumUnknown) || g.overdue {
		return 0
	}
	if shortfall := p.Spec.MinSize - p.size(); shortfall > 0 && g.offer != nil && v.nodesHaveClaimed(p, now) && p.FillsShortfall(now) == g.offer {
		return g.Target() + min(shortfall, v.limit(g, now).Headroom)
	}
	targets, surplus := make([]int, len(p.groups)), -p.minimum()-p.queue.Removals()
	for i, other := range p.groups {
		if !other.overdue {
			targets[i] = other.Target()
			surplus += targets[i]
		}
	}
	if surplus <= 0 || p.Problems.MinimumUnknown {
		return g.Target()
	}
	return offering.Minimum(surplus, targets, slices.Index(p.groups, g), p.turn.Number)
}

// OptionsRead answers a call of GetOptions, whose defaults are the autoscaler's own flags.
func (f *Fleet) OptionsRead(g *Group, defaults autoscaler.GroupOptions, client autoscaler.Client) autoscaler.GroupOptions {
	f.project.Flags.Timers, f.client = defaults.Timers(), client
	if !g.options.Open(client) {
		return defaults
	}
	return defaults.With(g.pool.Overrides())
}

// holds reports whether the autoscaler must not remove the server's Node in this loop.
func (v *View) holds(s *Server) bool {
	if _, awaitsMove := v.awaitingMove.find(s); awaitsMove || s.pool.queue.Holds(s.ID) {
		return true
	}
	if s.Phase() != server.Ready {
		return false
	}
	// The pool's options might keep the node, but its group cannot be sent them.
	optionsWithheld := s.group.options.Shut(v.client) && s.pool.Overrides() != (model.Autoscaling{})
	return (v.disruption.HoldsAll() || optionsWithheld) && !v.unready(s)
}

// TemplateRead describes a new node of the group. The autoscaler asks only if it has no Node to copy.
func (f *Fleet) TemplateRead(g *Group) (*corev1.Node, error) {
	if g.occupied() == 0 {
		g.template.Read()
	}
	if g.overdue {
		return nodetemplate.Node(f.project.Config, g.pool.Spec, g.offering, nil), nil
	}
	if f.project.Catalog.Type(g.offering) == nil && !f.KnowsTypes() {
		return nil, errors.New("the list of server types has not been read from Hetzner yet")
	}
	return g.pool.Template(g.offering), nil
}
