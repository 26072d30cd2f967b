package livecheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
)

// The experiment on prices.

const (
	// removedType is cx22, which is no longer listed. Servers of it still run.
	removedType = 104
	// retiredType is cpx31, which is sold only in the US.
	retiredType = 24
)

func (r *run) prices(ctx context.Context) (Finding, error) {
	var faults []string
	types := slices.Clone(r.types)
	for _, id := range []int64{removedType, retiredType} {
		t, err := read(ctx, func() (*hcloud.ServerType, *hcloud.Response, error) { return r.client.ServerType.GetByID(ctx, id) })
		switch {
		case err != nil:
			return Finding{}, err
		case t == nil:
			faults = append(faults, fmt.Sprintf("type %d cannot be read", id))
		default:
			types = slices.DeleteFunc(types, func(listed *hcloud.ServerType) bool { return listed.ID == id })
			types = append(types, t)
		}
	}

	retired := ""
	for _, t := range types {
		prices := catalog.DescribeType(t).Prices
		if len(prices) == 0 || slices.ContainsFunc(t.Locations, func(site hcloud.ServerTypeLocation) bool { return prices[site.Location.Name].Hourly <= 0 }) {
			faults = append(faults, t.Name+" lacks a price")
		}
		if t.ID == retiredType {
			retired = fmt.Sprintf("; %s has the US price in fsn1: %t", t.Name, prices["fsn1"] == prices["ash"])
		}
	}
	if len(faults) > 0 {
		return judge(false, "%s", strings.Join(faults, "; ")), nil
	}
	return judge(true, "%d types have a price in each of their locations%s", len(types), retired), nil
}
