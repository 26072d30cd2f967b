package worker

import (
	"context"
	"math"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/allot"
)

const (
	tickInterval = 5 * time.Second
	// never is for a job that runs only when the fleet asks.
	never time.Duration = math.MaxInt64
	// maxJobPause caps the doubling pause after a job has failed.
	maxJobPause = 10 * time.Minute
)

// jobs runs each periodic job no more than once at a time, at the earliest time asked for.
type jobs struct {
	queue  workqueue.TypedDelayingInterface[fleet.Job]
	pauses workqueue.TypedRateLimiter[fleet.Job]
}

// job returns the time until its next run. After an error that is the longest pause allowed.
type job func() (time.Duration, error)

func (w *Workers) startJobs() {
	w.jobs = jobs{
		queue:  workqueue.NewTypedDelayingQueue[fleet.Job](),
		pauses: workqueue.NewTypedItemExponentialFailureRateLimiter[fleet.Job](time.Second, maxJobPause),
	}
	all := map[fleet.Job]job{
		fleet.ListServers: w.listServers, fleet.ReadCatalog: w.readCatalog, fleet.ReadCluster: w.readCluster,
		fleet.Tick: w.tick, fleet.ReloadConfig: w.reloadConfig, fleet.ConfirmServers: w.confirmServers, fleet.TidyGroups: w.tidyGroups,
		fleet.ExplainToPods: w.explainToPods,
	}
	consume(w, w.jobs.queue, len(all), func(name fleet.Job) {
		if name != fleet.ReloadConfig && ask(w, (*fleet.View).Standby) {
			return
		}
		next, err := all[name]()
		if err == nil {
			w.jobs.pauses.Forget(name)
		} else {
			next = min(next, w.jobs.pauses.When(name))
		}
		if next != never {
			w.jobs.queue.AddAfter(name, next)
		}
	})
	if len(w.Files) > 0 {
		w.jobs.queue.Add(fleet.ReloadConfig)
	}
}

// consume has n goroutines work a queue off until the stop.
func consume[T comparable](w *Workers, queue workqueue.TypedInterface[T], n int, do func(T)) {
	context.AfterFunc(w.ctx, queue.ShutDown)
	for range n {
		w.spawn(func() {
			for item, stopped := queue.Get(); !stopped && w.ctx.Err() == nil; item, stopped = queue.Get() {
				do(item)
				queue.Done(item)
			}
		})
	}
}

func (w *Workers) tick() (time.Duration, error) {
	w.update((*fleet.Fleet).Tick)
	return tickInterval, nil
}

func (w *Workers) tidyGroups() (time.Duration, error) {
	again, err := w.allotter.RemoveEmptyGroups(w.ctx, ask(w, (*fleet.View).Identity).String())
	if again {
		return allot.NewGroupAge, err
	}
	return never, err
}
