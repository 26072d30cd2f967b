package hetzner

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const (
	// refusedDeletePause follows a refusal that takes a person to mend, such as protection.
	refusedDeletePause = time.Minute
	// parallelDeletes sends 200 deletes within the time that a caller waits.
	parallelDeletes = 32
)

var errRescued = errors.New("the delete was called off")

// deletion is the effort to delete one server.
type deletion struct {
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

func (m *manager) deleteNodes(g *NodeGroup, nodes []*corev1.Node) error {
	deadline := time.Now().Add(answerWithin)
	ctx, cancel := context.WithDeadline(api.WithPriority(m.ctx, api.Deleting), deadline)
	defer cancel()

	var errs []error
	var deletions []*deletion
	for _, node := range nodes {
		if node == nil {
			continue
		}
		d, err := m.deleteNode(ctx, g, node)
		if err != nil {
			errs = append(errs, fmt.Errorf("delete node %q of %s: %w", node.Name, g.id, err))
		} else if d != nil {
			deletions = append(deletions, d)
		}
	}
	for _, d := range deletions {
		d.await(m.ctx, deadline)
	}

	defer m.lock()()
	for _, d := range deletions {
		d.canHandBack = false
		errs = append(errs, d.refusal)
	}
	if m.ctx.Err() != nil {
		errs = append(errs, errStopped) // Nobody is left to retry.
	}
	return errors.Join(errs...)
}

// deleteNode starts one deletion. Both results are nil if nothing is left to wait for.
func (m *manager) deleteNode(ctx context.Context, g *NodeGroup, node *corev1.Node) (*deletion, error) {
	instanceID, kind := node.Spec.ProviderID, kindOf(node)
	if err := m.lookUp(ctx, instanceID, kind); err != nil {
		return nil, err
	}

	defer m.lock()()
	// A failed instance is only a report. Its server, if it has one, is already being deleted.
	if dismissed := m.dismiss(instanceID); (dismissed && kind != realNode) || kind == failedNode {
		return nil, nil
	}
	s := m.servers.byInstanceID(instanceID)
	switch {
	case s == nil:
		return nil, nil
	case s.pool != g.pool || s.pool.removed || (s.group == nil && kind != realNode):
		return nil, fmt.Errorf("server %q is not a member of the group", s.name)
	case kind == realNode:
		m.sight(node.Name, instanceID)
	case m.hasNode(s):
		return nil, m.refuseUndrained(s)
	}

	switch s.stage {
	case requested:
		m.withdraw(s)
	case doubtful:
		s.unwanted = true
	case launching, settled:
		m.gaveUpOn(s, time.Now())
		m.log.Info("Deleting server", "pool", s.pool.name, "server", s.name, "drained", kind == realNode)
		return m.beginDeletion(s, &deletion{drained: kind == realNode, canHandBack: kind == realNode}), nil
	case deleting, gone:
		return s.deletion, nil
	}
	return nil, nil
}

// lookUp makes sure that an id which the cache lacks is really gone. It may be
// a member that no listing has shown yet, or not ours at all.
func (m *manager) lookUp(ctx context.Context, instanceID string, kind nodeKind) error {
	id, isServer := parseProviderID(instanceID)
	m.mu.Lock()
	_, buried := m.servers.graves[id]
	known := buried || m.servers.byID[id] != nil || kind == failedNode
	m.mu.Unlock()
	switch {
	case known || isAlias(instanceID):
		return nil
	case !isServer:
		return fmt.Errorf("its provider id %q names no Hetzner Cloud server", instanceID)
	}

	found, err := m.launcher.Get(ctx, id)
	if err != nil || found == nil {
		return err
	}
	defer m.lock()()
	if m.takeIn(found) == nil {
		return fmt.Errorf("server %q is not a member of the group", found.Name)
	}
	return nil
}

// refuseUndrained protects a working node that the autoscaler takes for a
// server that never registered, and would delete with its pods.
func (m *manager) refuseUndrained(s *server) error {
	err := fmt.Errorf("server %q has a Node, which would go with its pods", s.name)
	if !s.joined {
		err = fmt.Errorf("%w: %s", err, s.namesakeProblem())
	}
	if !s.refusedUndrained {
		s.refusedUndrained = true
		m.noteFailure(s, failure{reason: status.DeleteRefused, err: err}, "Refusing to delete a server that the autoscaler calls unregistered")
	}
	return err
}

// beginDeletion takes the server out of the target, and deletes it in the background.
func (m *manager) beginDeletion(s *server, d *deletion) *deletion {
	d.tried = make(chan struct{})
	s.deletion, s.problem = d, ""
	m.servers.advance(s, deleting)
	id := s.id
	m.spawn(func() { m.keepDeleting(s, id, d) })
	return d
}

// keep ends a deletion and puts the server back in the target.
func (m *manager) keep(s *server) {
	s.deletion, s.problem = nil, ""
	m.retract(s)
	m.servers.advance(s, settled)
}

func (m *manager) keepDeleting(s *server, id int64, d *deletion) {
	guarded := api.WithGuard(m.ctx, func() error {
		defer m.lock()()
		if s.deletion != d || s.stage != deleting {
			return errRescued
		}
		return nil
	})
	// Retries queue with the launches, so that many stuck deletes cannot starve them.
	priority := api.Deleting
	for attempt := 1; ; attempt, priority = attempt+1, api.Launching {
		m.deleteSlots <- struct{}{} // Every holder ends with the provider's context.
		err := m.launcher.Delete(api.WithPriority(guarded, priority), id)
		<-m.deleteSlots
		over := m.deleteAnswered(s, d, err, attempt)
		if attempt == 1 {
			close(d.tried)
		}
		pause := refusedDeletePause
		if api.Classify(err).Passing() {
			pause = api.Pause(attempt)
		}
		if over || api.Sleep(m.ctx, pause) != nil {
			return
		}
	}
}

// deleteAnswered acts on one attempt, and reports whether the deletion is over.
func (m *manager) deleteAnswered(s *server, d *deletion, err error, attempt int) bool {
	defer m.lock()()
	switch {
	case err == nil && s.stage != gone:
		m.log.Info("Server deleted", "pool", s.pool.name, "server", s.name)
		m.servers.advance(s, gone)
		m.reopenAfterDelete(s)
		return true
	case s.deletion != d || s.stage != deleting || m.ctx.Err() != nil:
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
