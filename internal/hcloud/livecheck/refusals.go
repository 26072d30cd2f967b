package livecheck

import (
	"context"
	"net/http"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
)

// The experiments that provoke a refusal.

func (r *run) stockOut(ctx context.Context) (Finding, error) {
	if len(r.soldOut) == 0 {
		return Finding{NotSeen, "no cheap type is marked unavailable"}, nil
	}
	o := r.soldOut[0]
	opts := r.serverOpts(o)
	_, err := r.boot(ctx, opts)
	switch {
	case err == nil:
		return judge(true, "%s is marked unavailable and started all the same, so no stock-out was seen", o), nil
	case !refusesOrder(err):
		return Finding{}, err
	case statusOf(err) != http.StatusPreconditionFailed || api.Classify(err) != api.OutOfStock:
		return judge(false, "%s got %s", o, describe(err)), nil
	}

	refusal := describe(err)
	if err := api.Sleep(ctx, soon); err != nil {
		return Finding{}, err
	}
	listed, err := r.listed(ctx, hcloud.ServerListOpts{Name: opts.Name}, opts.Name)
	if listed {
		r.ordered++
		return judge(false, "%s got %s, and yet a server was made", o, refusal), err
	}
	return judge(true, "%s got %s and no server was made, so the flag was right this time", o, refusal), err
}

// refusesOrder tells an answer about the thing that was asked for from trouble with the API or the account.
func refusesOrder(err error) bool {
	reaction := api.Classify(err)
	return reaction == api.OutOfStock || reaction == api.Full || reaction == api.Rejected
}

func (r *run) fullSubnet(ctx context.Context) (Finding, error) {
	network, err := r.createNetwork(ctx, r.inStock[0], smallSubnet)
	if err != nil {
		return Finding{}, err
	}
	// A third server covers the case that the gateway takes no address of the subnet.
	for attached := range 3 {
		opts := r.serverOpts(r.inStock[0])
		opts.StartAfterCreate = new(false)
		s, err := r.boot(ctx, opts)
		if err != nil {
			return Finding{}, err
		}
		err = r.attach(ctx, s, network)
		// Hetzner has reported a full subnet as service_error, which only its message tells from a fault.
		refused := refusesOrder(err) || hcloud.IsError(err, hcloud.ErrorCodeServiceError)
		switch {
		case err == nil:
		case attached == 0 || !refused:
			return Finding{}, err
		default:
			r.logf("  The full subnet gave: %v", err)
			return judge(api.Classify(err) == api.Full, "server %d in a /30 got %s", attached+1, describe(err)), nil
		}
	}
	return Finding{NotSeen, "three servers fitted into a /30"}, nil
}

func (p *project) attach(ctx context.Context, s *hcloud.Server, network *hcloud.Network) error {
	action, err := write(ctx, p, func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
		return p.client.Server.AttachToNetwork(ctx, s, hcloud.ServerAttachToNetworkOpts{Network: network, IPRange: smallSubnet})
	})
	if err != nil {
		return err
	}
	return p.await(ctx, action)
}
