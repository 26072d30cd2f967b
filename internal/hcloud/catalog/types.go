package catalog

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Types holds the server types that Hetzner lists, by name.
type Types map[string]*hcloud.ServerType

// Types returns the list of server types.
func (c *Catalog) Types(ctx context.Context) (Types, error) {
	types, err := c.types.get(ctx, struct{}{}, lifetime, func() (*Types, error) {
		all, err := c.client.ServerType.All(ctx)
		types := make(Types, len(all))
		for _, t := range all {
			types[t.Name] = t
		}
		return &types, err
	})
	if err != nil {
		return nil, fmt.Errorf("list server types: %w", err)
	}
	return *types, nil
}

// Find returns the type with the given name or id, or nil.
func (ts Types) Find(ref string) *hcloud.ServerType {
	if t := ts[ref]; t != nil {
		return t
	}
	for _, t := range ts {
		if strconv.FormatInt(t.ID, 10) == ref {
			return t
		}
	}
	return nil
}

// InStock is Hetzner's hint that an offering can be ordered. It is often wrong, both ways.
func (ts Types) InStock(o model.Offering) bool {
	site, listed := siteOf(ts.Find(o.ServerType), o.Location)
	return listed && site.Available && !retired(site)
}

func siteOf(t *hcloud.ServerType, location string) (hcloud.ServerTypeLocation, bool) {
	if t != nil {
		for _, site := range t.Locations {
			if site.Location.Name == location || strconv.FormatInt(site.Location.ID, 10) == location {
				return site, true
			}
		}
	}
	return hcloud.ServerTypeLocation{}, false
}

func retired(site hcloud.ServerTypeLocation) bool {
	return site.IsDeprecated() && site.UnavailableAfter().Before(time.Now())
}

// ArchOf gives a type's architecture in the words of Kubernetes.
func ArchOf(t *hcloud.ServerType) model.Arch {
	if t.Architecture == hcloud.ArchitectureARM {
		return model.ARM64
	}
	return model.AMD64
}
