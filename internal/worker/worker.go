// Package worker carries the fleet's effects out. It owns the requests, timers
// and goroutines, sends each result back as an event, and decides nothing.
package worker

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/allot"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
)

// Store guards the fleet. The functions run under its lock, and must not wait.
type Store interface {
	Update(func(f *fleet.Fleet, now time.Time))
	Read(func(v *fleet.View))
}

// Options is what the workers work with.
type Options struct {
	Store  Store
	Client *api.Client
	// Kubernetes is nil without access.
	Kubernetes rest.Interface
	Events     *kube.Recorder
	// Files are read again by Load whenever they have changed.
	Files []string
	Load  func() *model.Config
}

// Workers does all background work.
type Workers struct {
	Options
	// ctx carries all work, so that a caller who gives up cancels nothing.
	ctx      context.Context
	running  sync.WaitGroup
	catalog  *catalog.Catalog
	launcher *launch.Launcher
	allotter *allot.Allotter

	jobs    jobs
	deletes deletes
	cluster cluster
	files   files
	// explained holds the state of the groups by which each waiting pod was last judged. Only its job uses it.
	explained map[*podview.Waiting]string
	// drainTurn is held through one step of a drain.
	drainTurn chan struct{}
	// launches ends the wait for each launch. It is used only under the store's lock.
	launches map[*fleet.Server]context.CancelFunc
}

// Start starts the workers, which send no request until the fleet asks. They stop when ctx ends.
func Start(ctx context.Context, opts Options) *Workers {
	w := &Workers{
		Options: opts, ctx: ctx, catalog: catalog.New(opts.Client), launcher: launch.New(opts.Client),
		drainTurn: make(chan struct{}, 1),
		launches:  map[*fleet.Server]context.CancelFunc{},
	}
	w.allotter = allot.New(opts.Client, func(id int64) bool { return ask(w, func(v *fleet.View) bool { return v.Leaving(id) }) })
	w.spawn(func() { w.launcher.Run(ctx) })
	w.startJobs()
	w.startDeletes()
	return w
}

// Wait returns once all work has stopped.
func (w *Workers) Wait() { w.running.Wait() }

// Do begins an effect. It is called under the store's lock, and does not wait.
func (w *Workers) Do(effect fleet.Effect) {
	switch e := effect.(type) {
	case fleet.Provision:
		w.spawn(func() { w.provision(e.Order) })
	case fleet.Resume:
		w.resume(e)
	case fleet.StopLaunch:
		w.stopLaunch(e.Server)
	case fleet.Delete:
		w.deletes.first.Add(e.Server)
	case fleet.Disrupt:
		w.spawn(func() { w.disrupt(e.Action) })
	case fleet.Run:
		w.jobs.queue.AddAfter(e.Job, e.After)
	}
}

func (w *Workers) spawn(work func()) {
	if w.ctx.Err() == nil {
		w.running.Go(work)
	}
}

// update drops the results that come in after the stop, which are only cancellations.
func (w *Workers) update(event func(f *fleet.Fleet, now time.Time)) {
	w.Store.Update(func(f *fleet.Fleet, now time.Time) {
		if w.ctx.Err() == nil {
			event(f, now)
		}
	})
}

// ask reads one value from the fleet.
func ask[T any](w *Workers, question func(*fleet.View) T) (answer T) {
	w.Store.Read(func(v *fleet.View) { answer = question(v) })
	return answer
}
