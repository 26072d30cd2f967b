package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// kind is one sort of thing that a project has and a configuration names.
type kind[V any] struct {
	noun     string
	memo     *memo[string, V]
	lifetime time.Duration
	// get is the SDK's look-up by id or name, which gives nil for no match.
	get  func(context.Context, string) (*V, *hcloud.Response, error)
	all  func(context.Context) ([]*V, error)
	name func(*V) string
}

// find looks ref up, and words the miss if there is no match.
func (k kind[V]) find(ctx context.Context, c *Catalog, ref string) (found *V, miss string, err error) {
	if ref == "" {
		return nil, "", nil
	}
	found, err = k.memo.get(ctx, ref, k.lifetime, func() (*V, error) {
		found, _, err := k.get(ctx, ref)
		return found, withoutURL(err)
	})
	if err != nil {
		return nil, "", fmt.Errorf("look up %s %s: %w", k.noun, spelling.Quote(ref), err)
	}
	if found == nil {
		miss = fmt.Sprintf("the project has no %s %s%s", k.noun, spelling.Quote(ref), suggest(ctx, c, k.noun, ref, k.all, k.name))
	}
	return found, miss, nil
}

// withoutURL drops the address from a network error, since it holds the name that was asked for.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// fromVariable lets a miss pass only where the user has allowed it, for
// installers that name things which they never create.
func (k kind[V]) fromVariable(ctx context.Context, r *resolver, resource model.Resource, variable, ref string) (*V, error) {
	found, miss, err := k.find(ctx, r.Catalog, ref)
	if found != nil {
		r.found.Store(resource, true)
	}
	if miss == "" {
		return found, err
	}
	finding := model.Finding{Severity: model.Error, Code: ResourceNotFound}
	switch _, wasThere := r.found.Load(resource); {
	case wasThere:
		finding.Message = fmt.Sprintf("%s: %s (it was there before, so no server is created until it is back)", variable, miss)
	case slices.Contains(r.cfg.AllowMissing, resource):
		finding.Severity = model.Warning
		finding.Message = fmt.Sprintf("servers are created WITHOUT the %s of %s, as HCLOUD_ALLOW_MISSING allows: %s", k.noun, variable, miss)
	default:
		finding.Message = fmt.Sprintf("%s: %s (create it or correct the name; to do without it, set HCLOUD_ALLOW_MISSING=%s)", variable, miss, resource)
	}
	r.plan.Findings = append(r.plan.Findings, finding)
	return nil, nil
}

func (k kind[V]) fromConfig(ctx context.Context, r *resolver, key, ref string) (*V, error) {
	found, miss, err := k.find(ctx, r.Catalog, ref)
	if miss != "" {
		r.report(model.Error, ResourceNotFound, fmt.Sprintf("nodeConfigs.%s.%s: %s", r.pool.Name, key, miss))
	}
	return found, err
}

func suggest[V any](ctx context.Context, c *Catalog, noun, ref string, all func(context.Context) ([]*V, error), name func(*V) string) string {
	names, err := c.names.get(ctx, noun, lifetime, func() (*[]string, error) {
		things, err := all(ctx)
		names := make([]string, len(things))
		for i, thing := range things {
			names[i] = name(thing)
		}
		return &names, err
	})
	if err != nil || slices.Contains(*names, ref) {
		return "" // The finding is still useful without a suggestion.
	}
	return spelling.Hint(ref, *names)
}

func (r *resolver) resolveSSHKeys(ctx context.Context) error {
	keys := kind[hcloud.SSHKey]{"SSH key", &r.sshKeys, lifetime, r.client.SSHKey.Get, r.client.SSHKey.All,
		func(k *hcloud.SSHKey) string { return k.Name }}
	add := func(found *hcloud.SSHKey, err error) error {
		if found != nil {
			r.plan.SSHKeys = append(r.plan.SSHKeys, found)
		}
		return err
	}
	if r.pool.SSHKeys == nil {
		return add(keys.fromVariable(ctx, r, model.SSHKey, "HCLOUD_SSH_KEY", r.cfg.SSHKey))
	}
	for _, ref := range r.pool.SSHKeys {
		if err := add(keys.fromConfig(ctx, r, "sshKeys", ref)); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) resolvePlacementGroup(ctx context.Context) (err error) {
	groups := kind[hcloud.PlacementGroup]{"placement group", &r.placementGroups, lifetime, r.client.PlacementGroup.Get, r.client.PlacementGroup.All,
		func(g *hcloud.PlacementGroup) string { return g.Name }}
	for _, ref := range r.pool.PlacementGroups {
		if _, err := groups.fromConfig(ctx, r, "placementGroups", ref); err != nil {
			return err
		}
	}
	r.plan.PlacementGroup, err = groups.fromConfig(ctx, r, "placementGroup", r.pool.PlacementGroup)
	return err
}

func (r *resolver) resolveFirewalls(ctx context.Context) error {
	if !r.pool.PublicIPv4 && !r.pool.PublicIPv6 {
		return nil // Firewalls filter only public traffic, and Hetzner refuses one on such a server.
	}
	firewalls := kind[hcloud.Firewall]{"firewall", &r.firewalls, lifetime, r.client.Firewall.Get, r.client.Firewall.All,
		func(f *hcloud.Firewall) string { return f.Name }}
	add := func(found *hcloud.Firewall, err error) error {
		if found != nil && !slices.ContainsFunc(r.plan.Firewalls, func(f *hcloud.Firewall) bool { return f.ID == found.ID }) {
			r.plan.Firewalls = append(r.plan.Firewalls, found)
		}
		return err
	}
	if err := add(firewalls.fromVariable(ctx, r, model.Firewall, "HCLOUD_FIREWALL", r.cfg.Firewall)); err != nil {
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
func (c *Catalog) ResolveNetwork(ctx context.Context, cfg *model.Config, pool model.Pool) (Plan, error) {
	r := resolver{Catalog: c, cfg: cfg, pool: pool}
	err := r.resolveNetwork(ctx)
	return r.plan, err
}

func (r *resolver) resolveNetwork(ctx context.Context) error {
	networks := kind[hcloud.Network]{"network", &r.networks, networkLifetime, r.client.Network.Get, r.client.Network.All,
		func(n *hcloud.Network) string { return n.Name }}
	network, err := networks.fromVariable(ctx, r, model.Network, "HCLOUD_NETWORK", r.cfg.Network)
	if network == nil {
		return err
	}
	r.plan.Network = network
	r.plan.Findings = append(r.plan.Findings, routeFindings(network)...)

	ranges := make([]string, len(network.Subnets))
	for i, subnet := range network.Subnets {
		ranges[i] = subnet.IPRange.String()
		// Upstream compares only the first address, so configs with a wrong length exist.
		if r.pool.Subnet.IsValid() && subnet.IPRange != nil && subnet.IPRange.IP.Equal(r.pool.Subnet.Masked().Addr().AsSlice()) {
			r.plan.Subnet = subnet.IPRange
		}
	}
	if r.pool.Subnet.IsValid() && r.plan.Subnet == nil {
		r.report(model.Error, SubnetNotFound, fmt.Sprintf("subnetIPRange %s is no subnet of network %q, which has %s", r.pool.Subnet, network.Name, cmp.Or(strings.Join(ranges, ", "), "none")))
	}
	// All subnets of a network lie in one zone. The API has let a server attach from outside it.
	if zone := model.NetworkZone(r.plan.Location); zone != "" && len(network.Subnets) > 0 && string(network.Subnets[0].NetworkZone) != zone {
		r.report(model.Error, NetworkZoneDiffer, fmt.Sprintf("location %s is in the network zone %s, but network %q is in %s",
			r.plan.Location, zone, network.Name, network.Subnets[0].NetworkZone))
	}
	return nil
}
