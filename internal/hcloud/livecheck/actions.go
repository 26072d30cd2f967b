package livecheck

import (
	"context"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// The experiments on actions.

// slowLaunch is the time after which the provider looks at a launch's progress.
const slowLaunch = time.Minute

func (r *run) history(ctx context.Context) (Finding, error) {
	network, err := r.createNetwork(ctx, r.inStock[0], networkRange)
	if err != nil {
		return Finding{}, err
	}
	opts := r.serverOpts(r.inStock[0])
	opts.Networks = []*hcloud.Network{network}
	s, err := r.boot(ctx, opts)
	if err != nil {
		return Finding{}, err
	}
	ofServer, err := read(ctx, func() ([]*hcloud.Action, *hcloud.Response, error) {
		return r.client.Server.Action.ListFor(ctx, s, hcloud.ActionListOpts{})
	})
	if err != nil {
		return Finding{}, err
	}
	ofNetwork, err := read(ctx, func() ([]*hcloud.Action, *hcloud.Response, error) {
		return r.client.Network.Action.ListFor(ctx, network, hcloud.ActionListOpts{})
	})
	if err != nil {
		return Finding{}, err
	}
	created := hasAction(ofServer, "create_server", s)
	started := hasAction(ofServer, "start_server", s)
	attached := hasAction(ofNetwork, "attach_to_network", s)
	return judge(created && started && attached, "create: %t; start: %t; attach: %t", created, started, attached), nil
}

// hasAction demands that the action names the server, as the provider finds an attach by that.
func hasAction(history []*hcloud.Action, command string, s *hcloud.Server) bool {
	return slices.ContainsFunc(history, func(a *hcloud.Action) bool {
		return a.Command == command && slices.ContainsFunc(a.Resources, func(res *hcloud.ActionResource) bool {
			return res.Type == hcloud.ActionResourceTypeServer && res.ID == s.ID
		})
	})
}

func (r *run) progress(ctx context.Context) (Finding, error) {
	source, err := r.boot(ctx, r.serverOpts(r.inStock[0]))
	if err != nil {
		return Finding{}, err
	}
	opts := r.serverOpts(r.inStock[0])
	opts.Image, err = r.createSnapshot(ctx, source)
	if err != nil {
		return Finding{}, err
	}
	l, err := r.order(ctx, opts)
	if err != nil {
		return Finding{}, err
	}

	began := time.Now()
	rises := 0
	// The longest time for which a running launch made no progress is what the provider's timeout must cover.
	lastRise := began
	var stall time.Duration
	err = r.follow(ctx, l.actions, func(before, after *hcloud.Action) {
		switch {
		case after.Status != hcloud.ActionStatusRunning:
		case after.Progress > before.Progress:
			rises++
			lastRise = time.Now()
		default:
			stall = max(stall, time.Since(lastRise))
		}
	})
	took := text.Duration(time.Since(began))
	if rises == 0 && stall < slowLaunch {
		return Finding{NotSeen, "the create took only " + took + ", and showed no progress"}, err
	}
	return judge(rises > 0, "progress rose %s in %s, and stalled for at most %s", text.Count(rises, "time"), took, text.Duration(stall)), err
}

func (r *run) rateLimits(ctx context.Context) (Finding, error) {
	general, err := rateLimit(ctx, func() ([]*hcloud.Server, *hcloud.Response, error) {
		return r.client.Server.List(ctx, hcloud.ServerListOpts{})
	})
	if err != nil {
		return Finding{}, err
	}
	actions, err := rateLimit(ctx, func() ([]*hcloud.Action, *hcloud.Response, error) {
		return r.client.Server.Action.List(ctx, hcloud.ActionListOpts{})
	})
	// The provider tells the two buckets apart by their sizes.
	return judge(general > 0 && actions > 0 && general != actions, "RateLimit-Limit is %d for servers and %d for actions", general, actions), err
}

// rateLimit returns the size of the bucket that a request is charged to, or 0 if the reply does not say.
func rateLimit[T any](ctx context.Context, request func() (T, *hcloud.Response, error)) (int, error) {
	return read(ctx, func() (int, *hcloud.Response, error) {
		_, resp, err := request()
		if err != nil {
			return 0, resp, err
		}
		return resp.Meta.Ratelimit.Limit, resp, nil
	})
}
