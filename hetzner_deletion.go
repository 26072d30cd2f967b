package hetzner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const (
	// refusedDeletePause follows a refusal that takes a person to mend, such as protection.
	refusedDeletePause = time.Minute
	// parallelDeletes sends 200 deletes within the time that a caller waits.
	parallelDeletes = 32
	// eagerAttempts go ahead of listings. Later ones must not starve them.
	eagerAttempts = 5
	// pausePerStuck keeps all stuck deletes together within half of the budget's refill.
	pausePerStuck = 2 * time.Second
	// blindAfter without a loop, the autoscaler may know of Nodes that we do not.
	blindAfter = 30 * time.Second
	// loopPatience is how long an autoscaler that is free to loop gets to do so.
	loopPatience = 20 * time.Second
)

var errRescued = errors.New("the delete was called off")

// deletion is the effort to delete one server.
type deletion struct {
	server *server
	// drained means that the autoscaler emptied its Node. Any other deletion is
	// called off as soon as a Node shows up.
	drained bool
	// canHandBack is true until the caller has been told that the server will go.
	canHandBack bool
	// tried closes after the first attempt. refusal is then set if the server was handed back.
	tried   chan struct{}
	refusal error
	// plainlyRefused is the kind of the latest failure, so that only a change is logged.
	plainlyRefused bool
}

func (d *deletion) await(ctx context.Context, until time.Time) {
	select {
	case <-d.tried:
	case <-time.After(time.Until(until)):
	case <-ctx.Done():
	}
}

// beginDeletion takes the server out of the target, and deletes it in the background.
func (m *manager) beginDeletion(s *server, d *deletion) *deletion {
	d.server, d.tried = s, make(chan struct{})
	s.deletion, s.problem = d, ""
	m.servers.advance(s, deleting)
	id := s.id
	m.spawn(func() { m.keepDeleting(d, id) })
	return d
}

// keep ends a deletion and puts the server back in the target.
func (m *manager) keep(s *server) {
	s.deletion, s.problem = nil, ""
	m.retract(s)
	m.servers.advance(s, settled)
}

// open is false once the server is gone, kept, or no longer ours.
func (d *deletion) open() bool { return d.server.deletion == d && d.server.stage == deleting }

// promised reports whether the autoscaler has been told that the drained server will go.
func (d *deletion) promised() bool { return d != nil && d.drained && !d.canHandBack }

func (m *manager) keepDeleting(d *deletion, id int64) {
	guarded := api.WithGuard(m.ctx, func() error {
		defer m.lock()()
		if !d.open() {
			return errRescued
		}
		return nil
	})
	m.deletions.Add(1)
	defer m.deletions.Add(-1)
	for attempt := 1; ; attempt++ {
		priority, slots, pause := api.Deleting, m.deleteSlots, api.Pause(attempt)
		if attempt > eagerAttempts {
			priority, slots = api.Routine, m.retrySlots
			pause = max(pause, time.Duration(m.deletions.Load())*pausePerStuck)
		} else if attempt > 1 {
			priority, slots = api.Launching, m.retrySlots
		}
		ctx := api.WithPriority(guarded, priority)
		m.awaitSight(ctx, d, id)
		slots <- struct{}{} // Every holder ends with the provider's context.
		err := m.launcher.Delete(ctx, id)
		<-slots

		over := m.deleteAnswered(d, err, attempt)
		if attempt == 1 {
			close(d.tried)
		}
		if !api.Classify(err).Passing() {
			pause = max(pause, refusedDeletePause)
		}
		if over || api.Sleep(m.ctx, pause) != nil {
			return
		}
	}
}

// awaitSight holds back the delete of a server that may have joined unseen: it
// has run for a while, there is no watch, and the autoscaler is blocked in a
// scale-up or is talking to another replica.
func (m *manager) awaitSight(ctx context.Context, d *deletion, id int64) {
	m.mu.Lock()
	loop := m.loop
	blind := !d.drained && m.watcher == nil && time.Since(m.loopAt) > blindAfter && time.Since(d.server.created) > quickestJoin
	m.mu.Unlock()
	if !blind {
		return
	}
	if found, err := m.launcher.Get(ctx, id); err == nil && (found == nil || found.Status != hcloud.ServerStatusRunning) {
		return
	}
	for patience := loopPatience; patience > 0 && api.Sleep(ctx, tick) == nil; {
		m.locked(func() {
			if !d.open() || m.loop >= loop+2 {
				patience = 0
			} else if m.active && m.waiting == 0 {
				patience -= tick
			}
		})
	}
}

// deleteAnswered acts on one attempt, and reports whether the deletion is over.
func (m *manager) deleteAnswered(d *deletion, err error, attempt int) bool {
	defer m.lock()()
	s := d.server
	switch {
	case err == nil && s.stage != gone:
		m.log.Info("Server deleted", "pool", s.pool.name, "server", s.name)
		m.servers.advance(s, gone)
		m.reopenAfterDelete(s)
		return true
	case !d.open() || m.ctx.Err() != nil:
		return true
	}

	plain := !api.Classify(err).Passing()
	f := failure{reason: status.DeleteRefused, err: fmt.Errorf("delete server %q: %w", s.name, err)}
	// Only a first attempt can hand back: an earlier one might have worked unseen.
	if plain && attempt == 1 && d.canHandBack {
		m.noteFailure(s, f, "Delete refused; the server stays")
		d.refusal = f.err
		m.keep(s)
		return true
	}
	if attempt == 1 || plain != d.plainlyRefused {
		m.noteFailure(s, f, "Delete failed; retrying until the server is gone")
	}
	s.problem, d.plainlyRefused = f.err.Error(), plain
	return false
}
