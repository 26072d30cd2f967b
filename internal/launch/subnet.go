package launch

import (
	"context"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
)

// step makes one attempt at the next request of the subnet flow.
func (r *run) step(ctx context.Context) error {
	var (
		server = &hcloud.Server{ID: r.ServerID}
		action *hcloud.Action
		err    error
		what   = "power on"
	)
	if r.Network != nil && !r.onNetwork() {
		what = fmt.Sprintf("attach to %s of network %q", r.Subnet, r.Network.Name)
		action, _, err = r.client.Server.AttachToNetwork(ctx, server, hcloud.ServerAttachToNetworkOpts{Network: r.Network, IPRange: r.Subnet})
	} else {
		action, _, err = r.client.Server.Poweron(ctx, server)
	}

	reaction := api.Classify(err)
	switch {
	case err == nil:
		r.stepAccepted()
		r.update([]*hcloud.Action{action})
		return nil
	case hcloud.IsError(err, hcloud.ErrorCodeServerAlreadyAttached):
		// An earlier attempt worked. Its action may still run, or fail.
		err := r.inspect(ctx)
		r.attached = true
		return err
	case !reaction.Passing() && reaction != api.BadToken:
		return fmt.Errorf("%s: %w", what, err)
	}

	r.retries++
	pause := api.Pause(r.retries)
	if err := api.Sleep(ctx, pause); err != nil {
		return err
	}
	// Look before repeating. This waits out an outage, which is not counted.
	known := len(r.actions)
	if err := r.inspect(ctx); err != nil {
		return err
	}
	if reaction != api.BadToken { // Neither is a fault of the token.
		r.retried += pause
	}
	if len(r.actions) > known || r.poweredOn() {
		r.stepAccepted()
	} else if r.retried > r.Timeout {
		return fmt.Errorf("%w: %s: %w", ErrTimeout, what, err)
	}
	return nil
}
