package catalog

import (
	"maps"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// CreateOpts describes a new server of the offering for which the plan was made.
func (p Plan) CreateOpts(cfg *model.Config, pool model.Pool, offering model.Offering, identity model.Identity, name string) hcloud.ServerCreateOpts {
	flow := p.Flow()
	labels := map[string]string{model.PoolLabel: pool.Name, model.LaunchLabel: string(flow), model.HashLabel: model.SettingsHash(cfg, pool, offering)}
	maps.Copy(labels, pool.ServerLabels)
	labels[model.DigestsLabel] = model.SettingDigests(cfg, pool, offering)
	maps.Copy(labels, identity.Labels())
	if flow == model.SubnetFlow {
		labels[model.SubnetLabel] = model.SubnetLabelValue(pool.Subnet)
	}
	if pool.Tiers[slices.Index(pool.Offerings, offering)] > 0 {
		labels[model.FallbackLabel] = "true"
	}

	opts := hcloud.ServerCreateOpts{
		Name:             name,
		ServerType:       &hcloud.ServerType{Name: p.Type.Name},
		Location:         &hcloud.Location{Name: p.Location},
		Image:            p.Image,
		UserData:         string(pool.UserDataFor(offering)),
		SSHKeys:          p.SSHKeys,
		Labels:           labels,
		PlacementGroup:   p.PlacementGroup,
		StartAfterCreate: new(flow != model.SubnetFlow),
		PublicNet:        &hcloud.ServerCreatePublicNet{EnableIPv4: pool.PublicIPv4, EnableIPv6: pool.PublicIPv6},
	}
	if flow == model.NetworkFlow {
		opts.Networks = []*hcloud.Network{p.Network}
	}
	for _, firewall := range p.Firewalls {
		opts.Firewalls = append(opts.Firewalls, &hcloud.ServerCreateFirewall{Firewall: hcloud.Firewall{ID: firewall.ID}})
	}
	return opts
}
