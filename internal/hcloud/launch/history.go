package launch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// withCreate is how close to a create an action must begin to be part of
	// it. Later ones are somebody else's doing.
	withCreate = 10 * time.Second
	// maxAttachPages bounds the search of a busy network's history.
	maxAttachPages = 4
	// historyPatience is as long as the autoscaler waits for a Node by default.
	historyPatience = 15 * time.Minute
)

// inspectPause grows long, since an outage has every launch in hand asking.
var inspectPause = hcloud.ExponentialBackoffWithOpts(hcloud.ExponentialBackoffOpts{Base: time.Second, Multiplier: 2, Cap: time.Minute})

// inspect reads the server and its history, in place of replies that were lost.
// It waits until the API answers.
func (r *run) inspect(ctx context.Context) error {
	for failures := 1; ; failures++ {
		history, historyErr := r.client.Server.Action.AllFor(ctx, &hcloud.Server{ID: r.ServerID}, hcloud.ActionListOpts{})
		server, err := r.Get(ctx, r.ServerID)
		if err == nil && server == nil {
			return ErrGone
		}
		// A launch of our own can go on by the server alone, but only after a
		// second try: the API may have come back between the two requests.
		if err == nil && (historyErr == nil || (!r.Resumed && failures > 1)) {
			r.historyRead = historyErr == nil
			return r.learn(ctx, server, history)
		}
		if err := api.Sleep(ctx, inspectPause(failures-1)); err != nil {
			return err
		}
	}
}

// awaitHistory looks for the failure of an action whose end was never seen, such
// as that of a firewall. The server itself runs all the same.
func (r *run) awaitHistory(ctx context.Context) error {
	for failures := 1; time.Since(r.accepted) < historyPatience; failures++ {
		if err := api.Sleep(ctx, inspectPause(failures)); err != nil {
			return err
		}
		if history, err := r.client.Server.Action.AllFor(ctx, &hcloud.Server{ID: r.ServerID}, hcloud.ActionListOpts{}); err == nil {
			r.update(launchActions(history))
			break
		} else if hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
			break
		}
	}
	r.unseen = false
	return nil
}

func (r *run) learn(ctx context.Context, server *hcloud.Server, history []*hcloud.Action) error {
	first := r.server == nil && len(r.actions) == 0
	r.server = server
	actions := launchActions(history)
	if tamperedWith(server, history) || (r.Resumed && first && !slices.ContainsFunc(actions, is(createCommand))) {
		return ErrUnproven
	}
	r.update(actions)

	if r.Flow != model.PlainFlow && r.Network != nil {
		attach, complete := r.findAttach(ctx, server)
		if attach != nil && !slices.Contains(r.dropped, attach.ID) {
			r.update([]*hcloud.Action{attach})
		} else if complete && len(server.PrivateNet) > 0 {
			r.actions = slices.DeleteFunc(r.actions, func(a *hcloud.Action) bool { return a.Command == attachCommand && unfinished(a) })
		}
		// The address can show before the attach has ended, so alone it proves less.
		r.attached = r.attached || (len(server.PrivateNet) > 0 && (complete || r.seenRunning()))
	}

	if first {
		r.resumeClock()
	}
	return nil
}

// InRescue reports whether the server's latest boot was into the rescue system. The
// server itself does not show that, since the boot uses the setting up.
func (l *Launcher) InRescue(ctx context.Context, id int64) (bool, error) {
	newestFirst, _, err := l.client.Server.Action.ListFor(ctx, &hcloud.Server{ID: id}, hcloud.ActionListOpts{
		ListOpts: hcloud.ListOpts{PerPage: api.PageSize}, Sort: []string{"id:desc"},
	})
	if err != nil {
		return false, fmt.Errorf("read the history of server %d: %w", id, err)
	}
	// Its owner may also have rebooted it from within, which leaves no action.
	boots := 0
	for _, a := range newestFirst {
		switch a.Command {
		case "enable_rescue":
			return boots <= 1, nil
		case "disable_rescue":
			return false, nil
		case startCommand, "reboot_server", "reset_server":
			boots++
		}
	}
	return false, nil
}

func is(command string) func(*hcloud.Action) bool {
	return func(a *hcloud.Action) bool { return a.Command == command }
}

func started(a *hcloud.Action) bool {
	return a.Command == startCommand && a.Status == hcloud.ActionStatusSuccess
}

// tamperedWith reports whether someone stopped the server, which is no failed launch.
func tamperedWith(server *hcloud.Server, history []*hcloud.Action) bool {
	return slices.ContainsFunc(history, func(a *hcloud.Action) bool {
		return a.Command == "stop_server" || a.Command == "shutdown_server" ||
			(started(a) && server.Status != hcloud.ServerStatusRunning)
	})
}

// launchActions picks the create, what began with it, and one start: a start
// that worked makes up for one that failed.
func launchActions(history []*hcloud.Action) (actions []*hcloud.Action) {
	at := slices.IndexFunc(history, is(createCommand))
	if at < 0 {
		return nil
	}
	var start *hcloud.Action
	for _, a := range history {
		switch {
		case a.Command != startCommand:
			if a.Started.Sub(history[at].Started) <= withCreate {
				actions = append(actions, a)
			}
		case start == nil, a.Status == hcloud.ActionStatusSuccess,
			start.Status != hcloud.ActionStatusSuccess && a.Started.After(start.Started):
			start = a
		}
	}
	if start != nil {
		actions = append(actions, start)
	}
	return actions
}

// findAttach returns the server's attach if that is running or has failed.
// Only the network's history has it. complete says that the search was whole.
func (r *run) findAttach(ctx context.Context, server *hcloud.Server) (attach *hcloud.Action, complete bool) {
	for page := 1; page <= maxAttachPages; page++ {
		actions, resp, err := r.client.Network.Action.ListFor(ctx, r.Network, hcloud.ActionListOpts{
			ListOpts: hcloud.ListOpts{Page: page, PerPage: api.PageSize},
			Status:   []hcloud.ActionStatus{hcloud.ActionStatusRunning, hcloud.ActionStatusError},
			Sort:     []string{"id:desc"},
		})
		if err != nil {
			return nil, false
		}
		for _, a := range actions {
			if a.Command == attachCommand && slices.ContainsFunc(a.Resources, func(res *hcloud.ActionResource) bool {
				return res.Type == hcloud.ActionResourceTypeServer && res.ID == server.ID
			}) {
				return a, true
			}
			if a.Started.Before(server.Created.Add(-withCreate)) {
				return nil, true
			}
		}
		if resp.Meta.Pagination == nil || resp.Meta.Pagination.NextPage == 0 {
			return nil, true
		}
	}
	return nil, false
}
