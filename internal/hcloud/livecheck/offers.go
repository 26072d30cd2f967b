package livecheck

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// MaxHourly is the highest net price of a type that is ordered, in the account's currency.
const MaxHourly = model.Unit / 20

// offer is a server type in a location where it is sold.
type offer struct {
	serverType *hcloud.ServerType
	location   *hcloud.Location
	hourly     model.Money
}

func (o offer) String() string { return o.serverType.Name + " in " + o.location.Name }

// offers holds the catalog, and what it has up to MaxHourly, cheapest first.
type offers struct {
	types []*hcloud.ServerType
	// Hetzner's available flag tells these two apart.
	inStock, soldOut []offer
}

func readOffers(ctx context.Context, client *api.Client) (offers, error) {
	types, err := api.Retry(ctx, func() ([]*hcloud.ServerType, error) { return client.ServerType.All(ctx) })
	if err != nil {
		return offers{}, fmt.Errorf("list server types: %w", err)
	}
	// A type names its locations without their network zones.
	locations, err := api.Retry(ctx, func() ([]*hcloud.Location, error) { return client.Location.All(ctx) })
	if err != nil {
		return offers{}, fmt.Errorf("list locations: %w", err)
	}
	all := offers{types: types}
	for _, t := range types {
		prices := catalog.DescribeType(t).Prices
		for _, site := range t.Locations {
			at := slices.IndexFunc(locations, func(l *hcloud.Location) bool { return l.Name == site.Location.Name })
			hourly := prices[site.Location.Name].Hourly
			retired := site.IsDeprecated() && site.UnavailableAfter().Before(time.Now())
			switch {
			case at < 0 || retired || hourly <= 0 || hourly > MaxHourly:
			case site.Available:
				all.inStock = append(all.inStock, offer{t, locations[at], hourly})
			default:
				all.soldOut = append(all.soldOut, offer{t, locations[at], hourly})
			}
		}
	}
	byPrice := func(a, b offer) int { return cmp.Compare(a.hourly, b.hourly) }
	slices.SortStableFunc(all.inStock, byPrice)
	slices.SortStableFunc(all.soldOut, byPrice)
	return all, nil
}
