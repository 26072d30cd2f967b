package catalog

import (
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// maxRoutes is Hetzner's limit for one network.
	maxRoutes = 100
	// manyRoutes leaves time to clean up before new nodes get no route.
	manyRoutes = 80
)

// routeFindings warns of a network that is running out of routes. The count is rounded
// down, so that offerings which were looked up at different times share one finding.
func routeFindings(network *hcloud.Network) model.Findings {
	if len(network.Routes) < manyRoutes {
		return nil
	}
	used := fmt.Sprintf("at least %d", len(network.Routes)/10*10)
	if len(network.Routes) >= maxRoutes {
		used = "all"
	}
	return model.Findings{{Severity: model.Warning, Code: NetworkRoutes, Message: fmt.Sprintf(
		"network %q uses %s of its %d routes. Hetzner's cloud controller manager adds one for each node, and cannot set up a new node's pod network without it. "+
			"Set its networking.clusterCIDR to the cluster's pod range, so that it deletes the routes of removed nodes, "+
			"or set its HCLOUD_NETWORK_ROUTES_ENABLED=false if the CNI uses an overlay", network.Name, used, maxRoutes)}}
}
