// Package catalog turns the names in a configuration into the things of a
// Hetzner project, with as few requests as it can.
package catalog

import (
	"context"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
)

const (
	// lifetime suits things that hardly change. A refused create renews them at once.
	lifetime = time.Hour
	// missLifetime lets a pool recover soon after the missing thing is made.
	missLifetime = 10 * time.Minute
	// imageLifetime is short so that each batch gets the newest snapshot, while
	// pools that are resolved together share one look-up.
	imageLifetime = 10 * time.Second
)

// Catalog is safe for concurrent use.
type Catalog struct {
	// Suggest spends a further request on each miss, to name the nearest match.
	// Set it before the first use.
	Suggest bool

	client *api.Client

	types           memo[struct{}, Types]
	addresses       memo[struct{}, Addresses]
	images          memo[imageKey, hcloud.Image]
	networks        memo[string, hcloud.Network]
	firewalls       memo[string, hcloud.Firewall]
	sshKeys         memo[string, hcloud.SSHKey]
	placementGroups memo[string, hcloud.PlacementGroup]
}

// New returns an empty catalog. It sends no request.
func New(client *api.Client) *Catalog { return &Catalog{client: client} }

// Forget drops what a refused create has put in doubt.
func (c *Catalog) Forget() {
	c.types.forget()
	c.images.forget()
	c.networks.forget()
	c.firewalls.forget()
	c.sshKeys.forget()
	c.placementGroups.forget()
}

// getter is the SDK's look-up by id or name, which gives nil for no match.
type getter[V any] func(context.Context, string) (*V, *hcloud.Response, error)

func byRef[V any](ctx context.Context, m *memo[string, V], get getter[V], ref string) (*V, error) {
	return m.get(ctx, ref, lifetime, func() (*V, error) {
		found, _, err := get(ctx, ref)
		return found, err
	})
}
