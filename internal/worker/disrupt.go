package worker

import (
	"errors"
	"fmt"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube/drain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

const (
	// drainPause is the time between two looks at a node whose drain has to wait.
	drainPause = time.Second
	// longestDrainPause is reached by a drain that has waited for long.
	longestDrainPause = 5 * time.Second
)

func (w *Workers) disrupt(action disrupt.Action) {
	switch a := action.(type) {
	case disrupt.Inspect:
		w.inspect(a)
	case disrupt.Drain:
		w.drain(a.Command)
	case disrupt.Lift:
		w.tellOfFailure(a.Server, drain.Lift(w.ctx, w.Kubernetes, a.Node))
	case disrupt.Relabel:
		w.tellOfFailure(a.Server, w.relabel(a))
	}
}

func (w *Workers) tellOfFailure(server int64, err error) {
	if err != nil {
		w.update(func(f *fleet.Fleet, _ time.Time) { f.Tell(notice.RequestFailed, server, err.Error()) })
	}
}

func (w *Workers) inspect(a disrupt.Inspect) {
	contents, err := (&drain.Reader{Client: w.Kubernetes}).Read(w.ctx, a.Node, "", a.Partners...)
	if err == nil && a.ReadServer {
		err = w.ReadServer(w.ctx, a.Server)
	}
	rescue := false
	if err == nil && a.ReadHistory {
		rescue, err = w.launcher.InRescue(w.ctx, a.Server)
	}
	w.update(func(f *fleet.Fleet, now time.Time) { f.Inspected(a.Server, contents, rescue, err, now) })
}

// drain takes the steps of one command until the fleet says that it is over.
func (w *Workers) drain(c *disrupt.Command) {
	reader, pause, serverRead := &drain.Reader{Client: w.Kubernetes}, drainPause, false
	for {
		var goesOn, mayAct bool
		var node, successor string
		w.Store.Read(func(v *fleet.View) {
			goesOn, mayAct = v.Drains(c, time.Now())
			node, successor = c.Node, c.Successor
		})
		if !goesOn {
			return
		}
		if !serverRead && successor != "" {
			serverRead = w.rereadServer(c)
		} else if mayAct && w.drainStep(c, reader, node, successor) {
			pause = drainPause
			continue
		}
		if api.Sleep(w.ctx, pause) != nil {
			return
		}
		pause = min(pause+drainPause/4, longestDrainPause)
	}
}

// rereadServer finds out before the first eviction whether the old server has been protected while its
// successor booted, and whether Hetzner would take a delete now. After a failure it waits, to spare the rate limit.
func (w *Workers) rereadServer(c *disrupt.Command) bool {
	const retryPause = 30 * time.Second
	err := w.ReadServer(w.ctx, c.Server)
	if err != nil {
		w.update(func(*fleet.Fleet, time.Time) { c.Postponed(err) })
		_ = api.Sleep(w.ctx, retryPause) // The caller sees the context end.
	}
	return err == nil
}

// drainStep reads the nodes afresh and takes one step. It reports whether the next can follow at once.
func (w *Workers) drainStep(c *disrupt.Command, reader *drain.Reader, node, successor string) bool {
	// One step at a time, or two drains would both count on the same room and the same budget.
	select {
	case w.drainTurn <- struct{}{}:
		defer func() { <-w.drainTurn }()
	case <-w.ctx.Done():
		return false
	}
	var step disrupt.DrainStep
	contents, err := reader.Read(w.ctx, node, successor)
	if err == nil {
		w.update(func(f *fleet.Fleet, now time.Time) { step = f.NextDrainStep(c, contents, now) })
	}
	evicted := false
	switch step.Do {
	case disrupt.Cordon:
		err = drain.Cordon(w.ctx, w.Kubernetes, node)
	case disrupt.Evict:
		evicted, err = drain.Evict(w.ctx, w.Kubernetes, step.Pod, step.Grace)
	case disrupt.Pause, disrupt.Stop:
	}
	w.update(func(f *fleet.Fleet, now time.Time) {
		if err != nil {
			c.Failed(err, now)
		} else if evicted {
			c.Evicted(step.Pod)
			f.Tell(notice.Evicted, c.Server, fit.Name(step.Pod))
		}
	})
	return err == nil && step.Do == disrupt.Cordon
}

// markNode is the last look at a Node that we have drained, before each attempt to delete its server.
func (w *Workers) markNode(s *fleet.Server, id int64) error {
	var node string
	var dead bool
	w.Store.Read(func(v *fleet.View) { node, dead = v.NodeToMark(s) })
	var rescue bool
	var err error
	if dead {
		rescue, err = w.launcher.InRescue(api.WithPriority(w.ctx, api.Deleting), id)
	}
	if node != "" && !rescue && err == nil {
		err = drain.MarkForDeletion(w.ctx, w.Kubernetes, node, dead)
	}
	inUse := errors.Is(err, drain.ErrInUse)
	if err != nil && !inUse {
		return err
	}
	w.update(func(f *fleet.Fleet, now time.Time) { f.NodeMarked(s, inUse, rescue, now) })
	return nil
}

// relabel reads the server first, since an update replaces all of its labels.
func (w *Workers) relabel(a disrupt.Relabel) error {
	found, err := w.launcher.Get(w.ctx, a.Server)
	if err != nil || found == nil {
		return err
	}
	updated, _, err := w.Client.Server.Update(w.ctx, found, hcloud.ServerUpdateOpts{Labels: a.Change.Apply(found.Labels)})
	if err != nil {
		return fmt.Errorf("change the labels of server %d: %w", a.Server, err)
	}
	w.update(func(f *fleet.Fleet, now time.Time) {
		f.ServerRead(describe(f, updated)[0], now)
		f.Tell(notice.Relabelled, a.Server, "")
	})
	return nil
}
