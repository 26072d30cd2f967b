package worker

import (
	"maps"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

func createOpts(order *fleet.Order, name string, plan catalog.Plan) hcloud.ServerCreateOpts {
	flow := plan.Flow()
	labels := map[string]string{model.PoolLabel: order.Pool.Name, model.LaunchLabel: string(flow), model.HashLabel: order.Hash}
	maps.Copy(labels, order.Pool.ServerLabels)
	labels[model.DigestsLabel] = model.SettingDigests(order.Config, order.Pool, order.Offering)
	if order.Replaces != 0 {
		labels[model.ReplacesLabel] = strconv.FormatInt(order.Replaces, 10)
	}
	if order.AlsoReplaces != 0 {
		labels[model.AlsoReplacesLabel] = strconv.FormatInt(order.AlsoReplaces, 10)
	}
	maps.Copy(labels, order.Identity.Labels())
	if flow == model.SubnetFlow {
		labels[model.SubnetLabel] = model.SubnetLabelValue(order.Pool.Subnet)
	}
	if order.Pool.Tiers[slices.Index(order.Pool.Offerings, order.Offering)] > 0 {
		labels[model.FallbackLabel] = "true"
	}

	opts := hcloud.ServerCreateOpts{
		Name:             name,
		ServerType:       &hcloud.ServerType{Name: plan.Type.Name},
		Location:         &hcloud.Location{Name: plan.Location},
		Image:            plan.Image,
		UserData:         string(order.Pool.UserDataFor(order.Offering)),
		SSHKeys:          plan.SSHKeys,
		Labels:           labels,
		PlacementGroup:   plan.PlacementGroup,
		StartAfterCreate: new(flow != model.SubnetFlow),
		PublicNet:        &hcloud.ServerCreatePublicNet{EnableIPv4: order.Pool.PublicIPv4, EnableIPv6: order.Pool.PublicIPv6},
	}
	if flow == model.NetworkFlow {
		opts.Networks = []*hcloud.Network{plan.Network}
	}
	for _, firewall := range plan.Firewalls {
		opts.Firewalls = append(opts.Firewalls, &hcloud.ServerCreateFirewall{Firewall: hcloud.Firewall{ID: firewall.ID}})
	}
	return opts
}
