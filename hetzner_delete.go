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
		errs = append(errs, d.refusal)
	}
	if m.ctx.Err() != nil {
		errs = append(errs, errStopped) // Nobody is left to retry.
	}
	err := errors.Join(errs...)
	for _, d := range deletions {
		// After any error the autoscaler lets pods back onto every node of the call.
		if err != nil && d.canHandBack && d.open() {
			m.keep(d.server)
		}
		d.canHandBack = false
	}
	return err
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
	case !s.blindUntil.IsZero() && m.loop == s.blindIn:
		return nil, fmt.Errorf("server %q may have a Node that the provider has not been shown yet; ask again in the next loop", s.name)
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
