package livecheck

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
)

// The experiments on creating and deleting a server.

const (
	errNoAddress stopError = "the new server had no public address"
	errVanished  stopError = "the network or the placement group has vanished"
)

func (r *run) listing(ctx context.Context) (Finding, error) {
	l, err := r.order(ctx, r.serverOpts(r.inStock[0]))
	if err != nil {
		return Finding{}, err
	}
	byName := hcloud.ServerListOpts{Name: l.server.Name}
	byLabel := hcloud.ServerListOpts{ListOpts: hcloud.ListOpts{LabelSelector: r.selector}}
	shows := func(filter hcloud.ServerListOpts, want bool) func() (bool, error) {
		return func() (bool, error) {
			listed, err := r.listed(ctx, filter, l.server.Name)
			return listed == want, err
		}
	}

	var t timing
	if err := t.measure(ctx, condition{"listed by name", shows(byName, true)}, condition{"listed by label", shows(byLabel, true)}); err != nil {
		return Finding{}, err
	}
	if err := r.await(ctx, l.actions...); err != nil {
		return Finding{}, err
	}
	if err := r.startDelete(ctx, l.server.ID); err != nil {
		return Finding{}, err
	}
	err = t.measure(ctx, condition{"gone by name", shows(byName, false)}, condition{"gone by label", shows(byLabel, false)})
	return t.finding(), err
}

func (p *project) listed(ctx context.Context, filter hcloud.ServerListOpts, name string) (bool, error) {
	servers, err := api.Retry(ctx, func() ([]*hcloud.Server, error) { return p.client.Server.AllWithOpts(ctx, filter) })
	return slices.ContainsFunc(servers, func(s *hcloud.Server) bool { return s.Name == name }), err
}

func (r *run) repeatedName(ctx context.Context) (Finding, error) {
	opts := r.serverOpts(r.inStock[0])
	var errs [2]error
	var orders sync.WaitGroup
	for i := range errs {
		orders.Go(func() { _, errs[i] = r.order(ctx, opts) })
	}
	orders.Wait()

	refusal := cmp.Or(errs[0], errs[1])
	switch {
	case refusal == nil:
		return judge(false, "two equal creates made two servers"), nil
	case errs[0] != nil && errs[1] != nil:
		return Finding{}, errors.Join(errs[:]...)
	case hcloud.IsError(refusal, hcloud.ErrorCodeUniquenessError, hcloud.ErrorCodeConflict, hcloud.ErrorCodeLocked):
		return judge(true, "one of two equal creates got %s", describe(refusal)), nil
	}
	return Finding{}, refusal
}

func (r *run) earlyDelete(ctx context.Context) (Finding, error) {
	l, err := r.order(ctx, r.serverOpts(r.inStock[0]))
	if err != nil {
		return Finding{}, err
	}
	err = r.startDelete(ctx, l.server.ID)
	if err == nil {
		err = r.finishDelete(ctx, l.server.ID)
	}
	if actionFailed(err) || hcloud.IsError(err, hcloud.ErrorCodeLocked, hcloud.ErrorCodeConflict) {
		return judge(false, "the delete got %s", describe(err)), nil
	}
	if err != nil {
		return Finding{}, err
	}
	t := timing{times: []string{"the delete action succeeded"}}
	err = t.measure(ctx, r.addressesGone(ctx, l.server))
	return t.finding(), err
}

func (p *project) addressesGone(ctx context.Context, s *hcloud.Server) condition {
	return condition{"free of addresses", func() (bool, error) {
		if s.PublicNet.IPv4.ID == 0 && s.PublicNet.IPv6.ID == 0 {
			return false, errNoAddress
		}
		addresses, err := api.Retry(ctx, func() ([]*hcloud.PrimaryIP, error) { return p.client.PrimaryIP.All(ctx) })
		return !slices.ContainsFunc(addresses, func(ip *hcloud.PrimaryIP) bool {
			return ip.ID == s.PublicNet.IPv4.ID || ip.ID == s.PublicNet.IPv6.ID
		}), err
	}}
}

func (r *run) release(ctx context.Context) (Finding, error) {
	network, err := r.createNetwork(ctx, r.inStock[0], networkRange)
	if err != nil {
		return Finding{}, err
	}
	group, err := r.createGroup(ctx)
	if err != nil {
		return Finding{}, err
	}
	namesake := r.serverOpts(r.inStock[0])
	opts := namesake
	opts.Networks = []*hcloud.Network{network}
	opts.PlacementGroup = group
	s, err := r.boot(ctx, opts)
	if err != nil {
		return Finding{}, err
	}
	if err := r.startDelete(ctx, s.ID); err != nil {
		return Finding{}, err
	}

	var t timing
	err = t.measure(ctx,
		condition{"out of the group", func() (bool, error) {
			g, err := read(ctx, func() (*hcloud.PlacementGroup, *hcloud.Response, error) {
				return r.client.PlacementGroup.GetByID(ctx, group.ID)
			})
			if g == nil {
				return false, cmp.Or[error](err, errVanished)
			}
			return len(g.Servers) == 0, nil
		}},
		condition{"out of the subnet", func() (bool, error) {
			n, err := read(ctx, func() (*hcloud.Network, *hcloud.Response, error) { return r.client.Network.GetByID(ctx, network.ID) })
			if n == nil {
				return false, cmp.Or[error](err, errVanished)
			}
			return len(n.Servers) == 0, nil
		}},
		r.addressesGone(ctx, s),
		condition{"able to reuse the name", func() (bool, error) {
			_, err := r.order(ctx, namesake)
			if hcloud.IsError(err, hcloud.ErrorCodeUniquenessError) {
				return false, nil
			}
			return true, err
		}},
	)
	return t.finding(), err
}
