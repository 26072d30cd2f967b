package allot

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
)

// An address of a deleted server is free only once the delete's action has ended.
const detachPause, detachWaits = 3 * time.Second, 20

// Addresses lists the primary IPs that match a selector.
func Addresses(ctx context.Context, client *api.Client, selector string) ([]*hcloud.PrimaryIP, error) {
	addresses, err := client.PrimaryIP.AllWithOpts(ctx, hcloud.PrimaryIPListOpts{ListOpts: hcloud.ListOpts{LabelSelector: selector}})
	if err != nil {
		return nil, fmt.Errorf("list primary IPs: %w", err)
	}
	return addresses, nil
}

// Usable leaves out an address that Hetzner would delete with our server.
func Usable(address *hcloud.PrimaryIP, location string) bool {
	return !address.AutoDelete && !address.Blocked && address.Location != nil && address.Location.Name == location
}

func (b *Batch) assignAddresses(ctx context.Context, net *hcloud.ServerCreatePublicNet) (err error) {
	if b.pool.PrimaryIPs == "" {
		return nil
	}
	if b.addresses == nil {
		if err := b.readAddresses(ctx); err != nil {
			return err
		}
	}
	if net.EnableIPv4 && net.IPv4 == nil {
		if net.IPv4, err = b.freeAddress(ctx, hcloud.PrimaryIPTypeIPv4); err != nil {
			return err
		}
	}
	// A pool that asks for IPv6 beside its fixed IPv4 addresses need not own any.
	owned := !net.EnableIPv4 || slices.ContainsFunc(b.addresses, func(a *hcloud.PrimaryIP) bool { return a.Type == hcloud.PrimaryIPTypeIPv6 })
	if net.EnableIPv6 && net.IPv6 == nil && owned {
		net.IPv6, err = b.freeAddress(ctx, hcloud.PrimaryIPTypeIPv6)
	}
	return err
}

func (b *Batch) readAddresses(ctx context.Context) (err error) {
	b.addresses, err = api.Retry(ctx, func() ([]*hcloud.PrimaryIP, error) { return Addresses(ctx, b.client, b.pool.PrimaryIPs) })
	return err
}

func (b *Batch) freeAddress(ctx context.Context, family hcloud.PrimaryIPType) (*hcloud.PrimaryIP, error) {
	for waits := 0; ; waits++ {
		detaching := false
		for _, a := range b.addresses {
			switch {
			case a.Type != family || !Usable(a, b.location) || b.taken[a.ID]:
			case a.AssigneeID == 0:
				b.taken[a.ID] = true
				return a, nil
			default:
				detaching = detaching || b.leaving(a.AssigneeID)
			}
		}
		if !detaching || waits == detachWaits {
			// The batch's other creates need not wait for the same addresses again.
			b.addresses = slices.DeleteFunc(b.addresses, func(a *hcloud.PrimaryIP) bool { return a.Type == family && a.AssigneeID != 0 && detaching })
			return nil, fmt.Errorf("%w in %s among the %s addresses that match primaryIPs and have auto_delete off", ErrNoAddress, b.location, family)
		}
		if err := api.Sleep(ctx, detachPause); err != nil {
			return nil, err
		}
		if err := b.readAddresses(ctx); err != nil {
			return nil, err
		}
	}
}

// lostAddress drops both families, since the refusal does not say which it was.
func (b *Batch) lostAddress(net *hcloud.ServerCreatePublicNet, err error) bool {
	if (net.IPv4 == nil && net.IPv6 == nil) ||
		!hcloud.IsError(err, "primary_ip_assigned", "primary_ip_already_assigned", "primary_ip_not_found", "primary_ip_location_mismatch", "primary_ip_datacenter_mismatch") {
		return false
	}
	net.IPv4, net.IPv6, b.addresses = nil, nil, nil
	return true
}
