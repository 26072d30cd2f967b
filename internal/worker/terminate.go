package worker

import (
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
)

const (
	// parallelDeletes sends 200 deletes within the time that a caller waits.
	parallelDeletes = 32
	// eagerAttempts go ahead of listings. Later ones must not starve them.
	eagerAttempts = 5
	// permanentPause follows a refusal that takes a person to fix, such as protection.
	permanentPause = time.Minute
	// hopelessAttempts in a row are taken for such a refusal.
	hopelessAttempts = 40
	// pausePerStuck keeps all stuck deletes, at two requests each, within half of the budget's refill.
	pausePerStuck = 4 * time.Second
	// waitPause is how often a delete that is put off asks the fleet again.
	waitPause = 2 * time.Second
)

var errPutOff = errors.New("the delete was put off")

// deletes has two queues, so that stuck retries cannot delay a first attempt.
type deletes struct {
	first, retries workqueue.TypedDelayingInterface[*fleet.Server]

	mu       sync.Mutex
	failures map[*fleet.Server]int
}

func (w *Workers) startDeletes() {
	d := &w.deletes
	d.first, d.retries = workqueue.NewTypedDelayingQueue[*fleet.Server](), workqueue.NewTypedDelayingQueue[*fleet.Server]()
	d.failures = map[*fleet.Server]int{}
	consume(w, d.first, parallelDeletes, w.terminate)
	consume(w, d.retries, parallelDeletes, w.terminate)
}

// terminate takes the steps that the fleet asks for, up to one attempt.
func (w *Workers) terminate(s *fleet.Server) {
	var id int64
	next := func() (step deletion.Step) {
		w.update(func(f *fleet.Fleet, now time.Time) { id, step = s.ID, f.NextDeleteStep(s, now) })
		return step
	}
	for {
		var err error
		switch next() {
		case deletion.Over, deletion.Cancel:
			w.deletes.forget(s)
			return
		case deletion.Wait:
			w.deletes.retries.AddAfter(s, waitPause)
			return
		case deletion.ListNodes:
			_ = w.listNodes() // The fleet is told either way.
		case deletion.ReadServer:
			if err = w.ReadServer(api.WithPriority(w.ctx, w.deletes.priority(s)), id); errors.Is(err, fleet.ErrNotAMember) {
				err = nil
			}
		case deletion.MarkNode:
			err = w.markNode(s, id)
		case deletion.Send:
			err = w.send(s, id, func() bool { return next() == deletion.Send })
		}
		if err != nil && !errors.Is(err, errPutOff) {
			permanent := !api.Classify(err).Retryable()
			w.update(func(f *fleet.Fleet, now time.Time) { f.DeleteFailed(s, err.Error(), permanent, now) })
			w.deletes.retry(s, permanent)
			return
		}
	}
}

func (w *Workers) send(s *fleet.Server, id int64, stillWanted func() bool) error {
	ctx := api.WithGuard(api.WithPriority(w.ctx, api.Deleting), func() error {
		if !stillWanted() {
			return errPutOff
		}
		return nil
	})
	err := w.launcher.Delete(ctx, id)
	if err == nil {
		w.update(func(f *fleet.Fleet, now time.Time) { f.DeleteSucceeded(s, now) })
	}
	return err
}

func (d *deletes) priority(s *fleet.Server) api.Priority {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failures[s] < eagerAttempts {
		return api.Launching
	}
	return api.Routine
}

func (d *deletes) retry(s *fleet.Server, permanent bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failures[s]++
	pause := api.Pause(d.failures[s])
	if d.failures[s] > eagerAttempts {
		pause = max(pause, time.Duration(len(d.failures))*pausePerStuck)
	}
	if permanent || d.failures[s] > hopelessAttempts {
		pause = max(pause, permanentPause)
	}
	d.retries.AddAfter(s, pause)
}

func (d *deletes) forget(s *fleet.Server) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.failures, s)
}
