package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// maxRetries is how often a step is repeated after a failure that is known to
// pass at times. Hetzner's Terraform provider allows as many.
const maxRetries = 5

var errNoSubnet = errors.New("the subnet that it was to join is no longer configured, or no longer exists")

// dropUnexplained forgets an attach or a start that failed for no stated reason,
// and a start that was canceled with it, so that they are done again.
func (r *run) dropUnexplained() {
	repeatable := func(a *hcloud.Action) bool {
		return (a.Command == startCommand || (a.Command == attachCommand && r.Network != nil)) && api.Unexplained(a)
	}
	if len(r.dropped) >= maxRetries || (len(r.dropped) == 0 && !slices.ContainsFunc(r.actions, repeatable)) {
		return
	}
	r.actions = slices.DeleteFunc(r.actions, func(a *hcloud.Action) bool {
		drop := repeatable(a) || (a.Command == startCommand && a.ErrorCode == canceledCode)
		if drop {
			r.dropped = append(r.dropped, a.ID)
			r.attached = r.attached && a.Command != attachCommand
		}
		return drop
	})
}

func (r *run) needsAttach() bool { return r.Network != nil && !r.onNetwork() }

func (r *run) needsStep() bool {
	if len(r.dropped) > 0 {
		return r.needsAttach() || !r.poweredOn()
	}
	return r.Flow == model.SubnetFlow && !r.poweredOn()
}

// step makes one attempt to attach the server, or else to power it on.
func (r *run) step(ctx context.Context) error {
	var (
		server = &hcloud.Server{ID: r.ServerID}
		action *hcloud.Action
		err    error
		what   = "power on"
	)
	switch {
	case r.Flow == model.SubnetFlow && r.Subnet == nil && !r.onNetwork():
		return errNoSubnet
	case r.needsAttach():
		what = fmt.Sprintf("attach to network %q", r.Network.Name)
		action, _, err = r.client.Server.AttachToNetwork(ctx, server, hcloud.ServerAttachToNetworkOpts{Network: r.Network, IPRange: r.Subnet})
	default:
		action, _, err = r.client.Server.Poweron(ctx, server)
	}

	reaction := api.Classify(err)
	badToken := reaction == api.BadToken || reaction == api.Forbidden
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
	case !reaction.Retryable() && !badToken && (reaction != api.Full || r.retries >= maxRetries):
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
	if !badToken { // Time lost to a bad token does not count towards the timeout.
		r.retried += pause
	}
	if len(r.actions) > known || !r.needsStep() {
		r.stepAccepted()
	} else if r.retried > r.Timeout {
		return fmt.Errorf("%w: %s: %w", ErrTimeout, what, err)
	}
	return nil
}
