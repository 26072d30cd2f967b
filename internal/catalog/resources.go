package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
)

// kind is one sort of thing that a project has and a configuration names.
type kind[V any] struct {
	noun string
	memo *memo[string, V]
	get  getter[V]
	all  func(context.Context) ([]*V, error)
	name func(*V) string
}

// find looks ref up, and words the miss if there is no match.
func (k kind[V]) find(ctx context.Context, c *Catalog, ref string) (found *V, miss string, err error) {
	if ref == "" {
		return nil, "", nil
	}
	if found, err = byRef(ctx, k.memo, k.get, ref); err != nil {
		return nil, "", fmt.Errorf("look up %s %q: %w", k.noun, ref, err)
	}
	if found == nil {
		miss = fmt.Sprintf("the project has no %s %q%s", k.noun, ref, nearest(ctx, c, ref, k.all, k.name))
	}
	return found, miss, nil
}

// fromVariable only warns of a miss, because installers name things that they never create.
func (k kind[V]) fromVariable(ctx context.Context, r *resolver, variable, ref string) (*V, error) {
	found, miss, err := k.find(ctx, r.Catalog, ref)
	if miss != "" {
		r.plan.Findings = append(r.plan.Findings, config.Finding{
			Severity: config.Warning, Code: ResourceNotFound,
			Message: fmt.Sprintf("%s is ignored and servers are created WITHOUT that %s: %s", variable, k.noun, miss),
		})
	}
	return found, err
}

func (k kind[V]) fromConfig(ctx context.Context, r *resolver, key, ref string) (*V, error) {
	found, miss, err := k.find(ctx, r.Catalog, ref)
	if miss != "" {
		r.report(config.Error, ResourceNotFound, fmt.Sprintf("nodeConfigs.%s.%s: %s", r.pool.Name, key, miss))
	}
	return found, err
}

func nearest[V any](ctx context.Context, c *Catalog, ref string, all func(context.Context) ([]*V, error), name func(*V) string) string {
	if !c.Suggest {
		return ""
	}
	things, _ := all(ctx) // A finding stands without its suggestion.
	names := make([]string, len(things))
	for i, thing := range things {
		names[i] = name(thing)
	}
	return didYouMean(ref, names)
}

func (r *resolver) resolveSSHKey(ctx context.Context) (err error) {
	keys := kind[hcloud.SSHKey]{"SSH key", &r.sshKeys, r.client.SSHKey.Get, r.client.SSHKey.All,
		func(k *hcloud.SSHKey) string { return k.Name }}
	r.plan.SSHKey, err = keys.fromVariable(ctx, r, "HCLOUD_SSH_KEY", r.cfg.SSHKey)
	return err
}

func (r *resolver) resolvePlacementGroup(ctx context.Context) (err error) {
	groups := kind[hcloud.PlacementGroup]{"placement group", &r.placementGroups, r.client.PlacementGroup.Get, r.client.PlacementGroup.All,
		func(g *hcloud.PlacementGroup) string { return g.Name }}
	r.plan.PlacementGroup, err = groups.fromConfig(ctx, r, "placementGroup", r.pool.PlacementGroup)
	return err
}

func (r *resolver) resolveFirewalls(ctx context.Context) error {
	firewalls := kind[hcloud.Firewall]{"firewall", &r.firewalls, r.client.Firewall.Get, r.client.Firewall.All,
		func(f *hcloud.Firewall) string { return f.Name }}
	add := func(found *hcloud.Firewall, err error) error {
		if found != nil && !slices.ContainsFunc(r.plan.Firewalls, func(f *hcloud.Firewall) bool { return f.ID == found.ID }) {
			r.plan.Firewalls = append(r.plan.Firewalls, found)
		}
		return err
	}
	if err := add(firewalls.fromVariable(ctx, r, "HCLOUD_FIREWALL", r.cfg.Firewall)); err != nil {
		return err
	}
	for _, ref := range r.pool.Firewalls {
		if err := add(firewalls.fromConfig(ctx, r, "firewalls", ref)); err != nil {
			return err
		}
	}
	return nil
}

// ResolveNetwork is the part of Resolve that a resumed launch needs.
func (c *Catalog) ResolveNetwork(ctx context.Context, cfg *config.Config, pool config.Pool) (Plan, error) {
	r := resolver{Catalog: c, cfg: cfg, pool: pool}
	err := r.resolveNetwork(ctx)
	return r.plan, err
}

func (r *resolver) resolveNetwork(ctx context.Context) error {
	networks := kind[hcloud.Network]{"network", &r.networks, r.client.Network.Get, r.client.Network.All,
		func(n *hcloud.Network) string { return n.Name }}
	network, err := networks.fromVariable(ctx, r, "HCLOUD_NETWORK", r.cfg.Network)
	if network == nil {
		return err
	}
	r.plan.Network = network

	ranges := make([]string, len(network.Subnets))
	for i, subnet := range network.Subnets {
		ranges[i] = subnet.IPRange.String()
		// Upstream compares only the first address, so configs with a wrong length exist.
		if r.pool.Subnet.IsValid() && subnet.IPRange != nil && subnet.IPRange.IP.Equal(r.pool.Subnet.Masked().Addr().AsSlice()) {
			r.plan.Subnet = subnet.IPRange
		}
	}
	if r.pool.Subnet.IsValid() && r.plan.Subnet == nil {
		r.report(config.Error, SubnetNotFound, fmt.Sprintf("subnetIPRange %s is no subnet of network %q, which has %v", r.pool.Subnet, network.Name, ranges))
	}
	// All subnets of a network lie in one zone. The API has let a server attach from outside it.
	if zone := config.NetworkZone(r.plan.Location); zone != "" && len(network.Subnets) > 0 && string(network.Subnets[0].NetworkZone) != zone {
		r.report(config.Error, NetworkZoneDiffer, fmt.Sprintf("location %s is in the network zone %s, but network %q is in %s",
			r.plan.Location, zone, network.Name, network.Subnets[0].NetworkZone))
	}
	return nil
}
