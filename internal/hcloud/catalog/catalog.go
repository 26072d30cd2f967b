// Package catalog turns the names in a configuration into the things of a
// Hetzner project, with as few requests as it can.
package catalog

import (
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// lifetime suits things that hardly change. A refused create renews them at once.
	lifetime = time.Hour
	// missLifetime lets a pool recover soon after the missing thing is made.
	missLifetime = 30 * time.Second
	// imageLifetime is short so that each batch gets the newest snapshot, while
	// pools that are resolved together share one look-up.
	imageLifetime = 10 * time.Second
	// networkLifetime is shorter still, since each batch counts the network's members.
	networkLifetime = time.Second
)

// Catalog is safe for concurrent use.
type Catalog struct {
	client *api.Client

	types  memo[struct{}, Types]
	prices memo[struct{}, model.PriceList]
	// names holds the names of all things of a kind, for suggestions.
	names           memo[string, []string]
	images          memo[imageKey, hcloud.Image]
	networks        memo[string, hcloud.Network]
	firewalls       memo[string, hcloud.Firewall]
	sshKeys         memo[string, hcloud.SSHKey]
	placementGroups memo[string, hcloud.PlacementGroup]
	// found holds the variables whose resource has been found at some time.
	found sync.Map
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
