package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

func (w *Workers) accept(f *fleet.Fleet, s *fleet.Server, pool model.Pool, receipt launch.Receipt, job launch.Job, now time.Time) {
	if f.CreateAccepted(s, describe(f, receipt.Server)[0], now) {
		job.ServerID, job.Actions = receipt.Server.ID, receipt.Actions
		w.awaitLaunch(s, pool, func(ctx context.Context) (launch.Result, error) { return w.launcher.Finish(ctx, job) })
	}
}

func (w *Workers) resume(e fleet.Resume) {
	e.Pool.Subnet = cmp.Or(e.Listed.Subnet, e.Pool.Subnet)
	w.awaitLaunch(e.Server, e.Pool, func(ctx context.Context) (launch.Result, error) {
		job := launch.Job{ServerID: e.Listed.ID, Flow: e.Listed.Flow, Resumed: true, Timeout: e.Config.CreationTimeout}
		for failures := 1; job.Flow != model.PlainFlow; failures++ {
			plan, err := w.catalog.ResolveNetwork(api.WithPriority(ctx, api.Launching), e.Config, e.Pool)
			if err == nil {
				job.Network, job.Subnet = plan.Network, plan.Subnet
				break
			}
			if err := api.Sleep(ctx, api.Pause(failures)); err != nil {
				return launch.Result{}, err
			}
		}
		return w.launcher.Finish(ctx, job)
	})
}

// awaitLaunch runs finish in the background, and hands its verdict to the fleet.
func (w *Workers) awaitLaunch(s *fleet.Server, pool model.Pool, finish func(context.Context) (launch.Result, error)) {
	ctx, cancel := context.WithCancel(w.ctx) //nolint:gosec // stopLaunch cancels it.
	w.launches[s] = cancel
	w.spawn(func() {
		end, err := finish(ctx)
		if _, refused := errors.AsType[hcloud.Error](err); refused && api.Classify(err) == api.Rejected {
			w.catalog.Forget() // What the launch names may have been made anew under another id.
		}
		w.update(func(f *fleet.Fleet, now time.Time) {
			if ctx.Err() != nil {
				return
			}
			w.stopLaunch(s)
			result := fleet.LaunchResult{Started: end.Started}
			if end.Server != nil {
				result.Read = &describe(f, end.Server)[0]
			}
			switch {
			case errors.Is(err, launch.ErrUnproven):
				result.Verdict = fleet.Unproven
			case errors.Is(err, launch.ErrGone):
				result.Verdict, result.Failure = fleet.Vanished, failureOf(s, pool, err)
			case err != nil:
				result.Verdict, result.Failure = fleet.Failed, failureOf(s, pool, err)
			}
			f.LaunchEnded(s, result, now)
		})
	})
}

func (w *Workers) stopLaunch(s *fleet.Server) {
	if cancel := w.launches[s]; cancel != nil {
		cancel()
		delete(w.launches, s)
	}
}
