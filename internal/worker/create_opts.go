package worker

import (
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

func createOpts(order *fleet.Order, name string, plan catalog.Plan) hcloud.ServerCreateOpts {
	opts := plan.CreateOpts(order.Config, order.Pool, order.Offering, order.Identity, name)
	if order.Replaces != 0 {
		opts.Labels[model.ReplacesLabel] = strconv.FormatInt(order.Replaces, 10)
	}
	if order.AlsoReplaces != 0 {
		opts.Labels[model.AlsoReplacesLabel] = strconv.FormatInt(order.AlsoReplaces, 10)
	}
	return opts
}
