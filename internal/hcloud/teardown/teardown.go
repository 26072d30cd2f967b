// Package teardown lists and deletes what was made for a cluster, with no provider running.
package teardown

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
)

// Server is a server with a pool's label.
type Server struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	// Cluster is empty for a server that another provider made.
	Cluster string `json:"cluster"`
	// ClusterUID tells clusters of one name apart. Not every server carries it.
	ClusterUID string     `json:"clusterUID,omitempty"`
	Pool       string     `json:"pool"`
	ServerType string     `json:"serverType"`
	Location   string     `json:"location"`
	Created    time.Time  `json:"created"`
	AgeSeconds int64      `json:"ageSeconds"`
	IPv4       netip.Addr `json:"ipv4,omitzero"`
	IPv6       netip.Addr `json:"ipv6,omitzero"`
	PrivateIP  netip.Addr `json:"privateIP,omitzero"`
	// The costs are net list prices, and absent if Hetzner lists none.
	HourlyCost  float64 `json:"hourlyCost,omitempty"`
	MonthlyCost float64 `json:"monthlyCost,omitempty"`
	OldPrice    bool    `json:"oldPrice,omitempty"`
	Protected   bool    `json:"protected,omitempty"`
	// Trial marks a server that `try` has booted.
	Trial bool `json:"trial,omitempty"`
}

// List returns the project's servers that are in any pool. It compares labels itself,
// so that no text of the user's goes into a selector.
func List(ctx context.Context, client *api.Client, prices model.PriceList) ([]Server, error) {
	opts := hcloud.ServerListOpts{Sort: []string{"id:asc"}, ListOpts: hcloud.ListOpts{PerPage: api.PageSize, LabelSelector: model.PoolLabel}}
	listed, err := api.Retry(ctx, func() ([]*hcloud.Server, error) { return client.Server.AllWithOpts(ctx, opts) })
	if err != nil {
		return nil, fmt.Errorf("list servers: %w", err)
	}
	servers := make([]Server, len(listed))
	for i, raw := range listed {
		s := catalog.DescribeServer(raw)
		price, _ := cost.Server(catalog.DescribeType(raw.ServerType), s.Offering.Location, prices, s.IPv4.IsValid())
		servers[i] = Server{
			ID: s.ID, Name: s.Name, Cluster: s.Cluster, Pool: s.Pool, ServerType: s.Offering.ServerType, Location: s.Offering.Location,
			Created: s.CreatedAt, AgeSeconds: int64(time.Since(s.CreatedAt).Seconds()), IPv4: s.IPv4, IPv6: s.IPv6, PrivateIP: s.PrivateIP,
			HourlyCost: price.Hourly.Float(), MonthlyCost: price.Monthly.Float(), OldPrice: cost.OldPrice(s.CreatedAt), Protected: raw.Protection.Delete,
			ClusterUID: raw.Labels[model.ClusterUIDLabel], Trial: s.Trial,
		}
	}
	slices.SortStableFunc(servers, func(a, b Server) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.ClusterUID, b.ClusterUID), cmp.Compare(a.Pool, b.Pool))
	})
	return servers, nil
}
