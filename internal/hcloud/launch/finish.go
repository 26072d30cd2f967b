package launch

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Job is a server that exists and may not have started yet.
type Job struct {
	ServerID int64
	Flow     model.Flow
	// Actions came with the create's reply. Without any, the history is read.
	Actions []*hcloud.Action
	// Resumed marks a server that an earlier process created. Anything may have
	// been done to it since, so only its history can prove a failure.
	Resumed bool
	// Timeout is how long the launch may go without progress.
	Timeout time.Duration
	Network *hcloud.Network
	Subnet  *net.IPNet
}

// Result is what a launch learnt of its server, whether or not it failed.
type Result struct {
	// Server is the latest read, or nil if none was needed.
	Server *hcloud.Server
	// Started is true if the server has had power.
	Started bool
}

// Finish awaits every action of the launch and takes its remaining steps. Any
// error but ErrGone, ErrUnproven and ctx's proves that the launch has failed.
func (l *Launcher) Finish(ctx context.Context, job Job) (Result, error) {
	r := &run{Launcher: l, Job: job, actions: job.Actions, unseen: len(job.Actions) == 0, inspectAt: 2}
	r.stepAccepted()
	err := r.finish(api.WithPriority(ctx, api.Launching))
	return Result{Server: r.server, Started: r.seenRunning() || slices.ContainsFunc(r.actions, started)}, err
}

func (r *run) finish(ctx context.Context) (err error) {
	if len(r.actions) == 0 {
		err = r.inspect(ctx)
	}
	for err == nil {
		r.dropUnexplained()
		switch err = r.failure(); {
		case err != nil:
		case len(r.pending()) > 0:
			err = r.await(ctx)
		case r.needsStep():
			err = r.step(ctx)
		case !r.verified():
			err = r.recheck(ctx)
		case r.unseen && !r.historyRead:
			err = r.awaitHistory(ctx)
		default:
			return nil
		}
	}
	return err
}

// run is the state of one call of Finish.
type run struct {
	*Launcher
	Job
	// actions holds the launch's actions as last read.
	actions []*hcloud.Action
	// server is the latest read of the server, if one was needed.
	server *hcloud.Server
	// attached stands in for an attach whose action we never saw.
	attached bool
	// unseen is set if there are actions whose end only the history can show,
	// and historyRead if the latest attempt to read that has worked.
	unseen, historyRead bool

	accepted time.Time // when the latest step was accepted
	deadline time.Time
	retries  int
	retried  time.Duration // time for which Hetzner has failed to accept the next step
	// dropped holds the failed actions whose step is taken again.
	dropped []int64
	// omitted counts the polls that left an action out. At inspectAt, the history is read.
	omitted, inspectAt int
}

func (r *run) pending() []*hcloud.Action {
	return slices.DeleteFunc(slices.Clone(r.actions), func(a *hcloud.Action) bool { return !unfinished(a) })
}

// failure prefers the action that failed by itself to those that it canceled.
func (r *run) failure() (canceled error) {
	for _, a := range r.actions {
		if err := failureOf(a); err != nil && a.ErrorCode != canceledCode {
			return err
		} else if err != nil {
			canceled = err
		}
	}
	return canceled
}

func (r *run) has(command string) bool { return slices.ContainsFunc(r.actions, is(command)) }

func (r *run) seenRunning() bool {
	return r.server != nil && r.server.Status == hcloud.ServerStatusRunning
}

func (r *run) poweredOn() bool { return r.has(startCommand) || r.seenRunning() }

func (r *run) onNetwork() bool { return r.attached || r.has(attachCommand) }

// verified is false while the actions that we know leave part of the launch unaccounted for.
func (r *run) verified() bool {
	if r.server == nil {
		return true // No reply was lost.
	}
	return r.poweredOn() && (r.Flow == model.PlainFlow || r.Network == nil || r.onNetwork())
}

func (r *run) update(fresh []*hcloud.Action) {
	for _, a := range fresh {
		if i := slices.IndexFunc(r.actions, func(old *hcloud.Action) bool { return old.ID == a.ID }); i >= 0 {
			r.noteProgress(r.actions[i], a)
			r.actions[i] = a
		} else if !slices.Contains(r.dropped, a.ID) {
			r.actions = append(r.actions, a)
		}
	}
}

// await follows the unfinished actions through one round of polling.
func (r *run) await(ctx context.Context) error {
	late := !time.Now().Before(r.deadline)
	if late || r.omitted >= r.inspectAt {
		r.omitted, r.inspectAt = 0, r.inspectAt*2
		if err := r.inspect(ctx); err != nil {
			return err
		}
	}
	before := len(r.pending())
	if before == 0 {
		return nil
	}
	// This round begins after the deadline was checked, so it is a fresh read.
	answer, err := r.poller.ask(ctx, r.pending(), r.accepted.Add(minAge))
	if err != nil {
		return err
	}
	r.update(answer.actions)
	if answer.missing {
		r.omitted++
	}
	if !late || len(r.pending()) < before {
		return nil
	}
	if answer.failed || answer.missing {
		return r.judgeUnread(ctx)
	}
	return r.timeout()
}

// judgeUnread decides a late launch whose actions cannot be read, by the server alone.
func (r *run) judgeUnread(ctx context.Context) error {
	server, err := r.Get(ctx, r.ServerID)
	switch {
	case err != nil:
		return ctx.Err() // The API is down, which proves nothing. Go round again.
	case server == nil:
		return ErrGone
	case server.Status == hcloud.ServerStatusRunning:
		r.server, r.unseen = server, true
		r.actions = slices.DeleteFunc(r.actions, unfinished)
		r.attached = len(server.PrivateNet) > 0
		return nil
	}
	// Ask once more, in case the API came back between the poll and the read.
	before := len(r.pending())
	answer, err := r.poller.ask(ctx, r.pending(), time.Time{})
	if r.update(answer.actions); err != nil || len(r.pending()) < before {
		return err
	}
	if answer.failed {
		if again, err := r.Get(ctx, r.ServerID); err != nil || again == nil || again.Status != server.Status {
			return ctx.Err()
		}
	}
	return r.timeout()
}

func (r *run) timeout() error {
	var waiting []string
	for _, a := range r.pending() {
		waiting = append(waiting, a.Command)
	}
	return fmt.Errorf("%w: %s made no progress for %s", ErrTimeout, strings.Join(waiting, ", "), r.Timeout)
}

// recheck looks again at a launch that has no action left to wait for, and
// yet has not been seen to start or to get its private address.
func (r *run) recheck(ctx context.Context) error {
	late := !time.Now().Before(r.deadline)
	r.retries++
	if err := api.Sleep(ctx, api.Pause(r.retries)); err != nil {
		return err
	}
	if err := r.inspect(ctx); err != nil || !late || r.verified() || len(r.pending()) > 0 {
		return err
	}
	if r.poweredOn() {
		return fmt.Errorf("%w: no private address after %s", ErrTimeout, r.Timeout)
	}
	return fmt.Errorf("%w: still %s after %s", ErrTimeout, r.server.Status, r.Timeout)
}
