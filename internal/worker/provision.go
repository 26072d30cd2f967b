package worker

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/allot"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
)

const (
	// waveSize sends 200 creates in five seconds, and bounds those that can be
	// refused before the first refusal is known.
	waveSize = 12
	// waveTimeout is how long a slow reply may hold the next wave up.
	waveTimeout = time.Second
	// confirmAfter lets a create that was still under way finish and show in lists.
	confirmAfter = time.Minute
)

var errStopped = errors.New("the order was stopped")

// provision sends the first create alone, so that a sold-out type costs one request.
func (w *Workers) provision(order *fleet.Order) {
	plan, room, err := w.plan(order)
	batch := w.allotter.Begin(order.Pool, plan.Location, order.Identity.String())
	defer batch.End()
	if order.Pool.AutoPlacement { // A group may be made for a create that is then refused.
		defer w.jobs.queue.AddAfter(fleet.TidyGroups, 2*allot.NewGroupAge)
	}
	servers := order.Servers[:min(room, len(order.Servers))]
	if len(servers) > 0 {
		w.createInWaves(order, batch, servers[1:], w.create(order, batch, servers[0], plan, true))
	}
	if err == nil && room < len(order.Servers) {
		err = fullError{fmt.Errorf("network %q, or its subnet, has no room for more servers", plan.Network.Name)}
	}
	for _, s := range order.Servers[len(servers):] {
		w.update(func(f *fleet.Fleet, now time.Time) { f.CreateFailed(s, failureOf(s, order.Pool, err), false, now) })
	}
}

// plan looks the order's names up, and says for how many servers there is room.
// It waits out a short outage.
func (w *Workers) plan(order *fleet.Order) (plan catalog.Plan, room int, err error) {
	ctx, began := api.WithPriority(w.ctx, api.Launching), time.Now()
	for failures := 1; ; failures++ {
		if plan, err = w.resolve(ctx, order.Settings); err == nil {
			if err := plan.Err(); err != nil {
				return plan, 0, unusableError{err}
			}
			if room, err = w.room(ctx, order, plan); err == nil {
				return plan, room, nil
			}
		}
		if !api.Classify(err).Retryable() || time.Since(began) > order.Config.CreationTimeout {
			return plan, 0, err
		}
		w.delayed(order, order.Servers[0], err)
		if err := api.Sleep(ctx, api.Pause(failures)); err != nil {
			return plan, 0, err
		}
	}
}

func (w *Workers) room(ctx context.Context, order *fleet.Order, plan catalog.Plan) (int, error) {
	if plan.Network == nil {
		return len(order.Servers), nil
	}
	var network, subnet int
	w.Store.Read(func(v *fleet.View) { network, subnet = v.Unattached(order, plan.Members()) })
	room, err := w.catalog.Room(ctx, plan, subnet+len(order.Servers))
	return max(0, min(room.Network-network, room.Subnet-subnet)), err
}

// createInWaves waits for a wave's answers before it sends the next. Filling
// each place as it frees would send creates while a refusal is being read.
func (w *Workers) createInWaves(order *fleet.Order, batch *allot.Batch, servers []*fleet.Server, plan catalog.Plan) {
	var creates errgroup.Group
	creates.SetLimit(2 * waveSize)
	for wave := range slices.Chunk(servers, waveSize) {
		answered := make(chan struct{}, len(wave))
		for _, s := range wave {
			creates.Go(func() error {
				w.create(order, batch, s, plan, false)
				answered <- struct{}{}
				return nil
			})
		}
		timeout, cancel := context.WithTimeout(w.ctx, waveTimeout)
		for range wave {
			select {
			case <-answered:
			case <-timeout.Done():
			}
		}
		cancel()
	}
	_ = creates.Wait() // Failures go to the fleet.
}

// create buys one server. If the API rejects the first of an order, what it
// names may have been made anew under another id, so that is looked up again.
func (w *Workers) create(order *fleet.Order, batch *allot.Batch, s *fleet.Server, plan catalog.Plan, first bool) catalog.Plan {
	var name string
	var allowed bool
	w.Store.Read(func(v *fleet.View) { name, allowed = s.Name, v.MaySend(s, time.Now()) })
	request := launch.Order{
		Opts:    createOpts(order, name, plan),
		Delayed: func(err error) { w.delayed(order, s, err) },
		Wanted: func() error {
			err := errStopped
			w.update(func(f *fleet.Fleet, now time.Time) {
				if f.CreateSending(s, now) {
					err = nil
				}
			})
			return err
		},
	}
	receipt, err := launch.Receipt{}, errStopped
	if allowed {
		receipt, err = w.buy(batch, request)
	}

	switch {
	case errors.Is(err, launch.ErrNameTaken):
		var other *fleet.Server
		if w.update(func(f *fleet.Fleet, now time.Time) { other = f.Rename(s, now) }); other != nil {
			return w.create(order, batch, other, plan, first)
		}
	case first && !receipt.OutcomeUnknown && api.Classify(err) == api.Rejected:
		w.catalog.Forget()
		if fresh, _, freshErr := w.plan(order); freshErr != nil {
			err = errors.Join(err, freshErr)
		} else if !slices.Equal(fresh.IDs(), plan.IDs()) || !reflect.DeepEqual(fresh.Subnet, plan.Subnet) {
			w.create(order, batch, s, fresh, false)
			return fresh
		}
	}

	job := launch.Job{Flow: plan.Flow(), Timeout: order.Config.CreationTimeout, Network: plan.Network, Subnet: plan.Subnet}
	w.update(func(f *fleet.Fleet, now time.Time) {
		switch {
		case receipt.Server != nil:
			if w.accept(f, s, order.Pool, receipt, job, now); receipt.OutcomeUnknown {
				s = f.CreateRepeated(s, now)
			}
		case errors.Is(err, errStopped):
			f.CreateStopped(s, receipt.OutcomeUnknown, now)
		default:
			f.CreateFailed(s, failureOf(s, order.Pool, err), receipt.OutcomeUnknown, now)
		}
	})
	if receipt.OutcomeUnknown {
		w.spawn(func() { w.confirm(order, s, request, job) })
	}
	return plan
}

// buy keeps the server's name while it tries further groups and addresses, so it is never bought twice.
func (w *Workers) buy(batch *allot.Batch, request launch.Order) (launch.Receipt, error) {
	const attempts = 20
	for attempt, unknown := 1, false; ; attempt++ {
		if err := batch.Assign(api.WithPriority(w.ctx, api.Launching), &request.Opts); err != nil {
			// The failure stops the order, so those that took the last places go first.
			_ = api.Sleep(w.ctx, waveTimeout/10)
			return launch.Receipt{OutcomeUnknown: unknown}, err
		}
		receipt, err := w.launcher.Create(w.ctx, request)
		if unknown = unknown || receipt.OutcomeUnknown; attempt == attempts || !batch.Lost(&request.Opts, err) {
			receipt.OutcomeUnknown = unknown
			return receipt, err
		}
	}
}

// confirm looks once more for a server whose create we gave up.
func (w *Workers) confirm(order *fleet.Order, s *fleet.Server, request launch.Order, job launch.Job) {
	if api.Sleep(w.ctx, confirmAfter) != nil {
		return
	}
	found, _ := w.launcher.Find(api.WithPriority(w.ctx, api.Launching), request) // It fails only for another's server, or on stop.
	w.update(func(f *fleet.Fleet, now time.Time) {
		if found == nil || f.Knows(found.ID) {
			f.CreateStopped(s, false, now)
		} else {
			w.accept(f, s, order.Pool, launch.Receipt{Server: found}, job, now)
		}
	})
}

func (w *Workers) delayed(order *fleet.Order, s *fleet.Server, err error) {
	problem := api.Redact(err, order.Pool.UserDataFor(order.Offering)).Error()
	w.update(func(f *fleet.Fleet, _ time.Time) { f.CreateDelayed(s, problem) })
}
