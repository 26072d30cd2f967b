package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const (
	// answerWithin keeps a call inside the gRPC client's default timeout of five seconds.
	answerWithin = 2800 * time.Millisecond
	// blockingGrace is how far past the creation timeout a blocking scale-up waits.
	blockingGrace = 30 * time.Second
)

// scaleUp raises the target, and then waits for as long as the mode says.
func (m *manager) scaleUp(ctx context.Context, g *NodeGroup, delta int) error {
	b, err := m.order(g, delta)
	if b == nil {
		return err
	}
	blocking := b.cfg.ScaleUpMode == config.Blocking
	done, patience := b.answered, answerWithin
	if blocking {
		done, patience = b.finished, b.cfg.CreationTimeout+blockingGrace
	}
	select {
	case <-done:
	case <-time.After(patience):
	case <-ctx.Done():
	case <-m.ctx.Done():
	}

	defer m.lock()()
	now := time.Now()
	m.waiting--
	m.lastCall, b.callerWaits = now, false
	if m.ctx.Err() != nil {
		return errStopped
	}
	err = b.err()
	if blocking && b.unfinished > 0 {
		err = errors.Join(err, fmt.Errorf("%d launches have not ended, and go on in the background", b.unfinished))
	}
	if err == nil || !g.mayReport() || (!blocking && g.expectsServers(now)) {
		return nil
	}
	g.shun(now)
	return err
}

// order records the servers and starts their batch. The batch is nil if the gate allows none.
func (m *manager) order(g *NodeGroup, delta int) (*batch, error) {
	defer m.lock()()
	if m.ctx.Err() != nil {
		return nil, errStopped
	}
	now, p := time.Now(), g.pool
	m.strikeUnvetted(p, now)
	m.assess(p, now)
	if p.room() > 0 && !p.removed {
		p.asked(now)
	}
	gate := g.gate(now)
	if gate.Headroom == 0 {
		return nil, g.decline(gate, now)
	}

	b := newBatch(m, g)
	for range min(delta, gate.Headroom) {
		if s := b.addServer(now); s != nil {
			b.servers = append(b.servers, s)
		}
	}
	if len(b.servers) == 0 {
		return nil, errors.New("no server name is free: the pool's name leaves too few characters")
	}
	m.log.Info("Scaling up", "pool", p.name, "group", g.id, "asked", delta, "servers", len(b.servers))
	b.unfinished = len(b.servers)
	m.waiting++
	m.assess(p, now)
	m.spawn(b.run)
	return b, nil
}

// decline answers a scale-up for which there is no headroom. An error backs the
// group off, which would also stop its booting servers from counting.
func (g *NodeGroup) decline(gate status.Gate, now time.Time) error {
	cause := cmp.Or(gate.Message, fmt.Sprintf("the pool is at its maximum of %d", g.pool.spec.MaxSize))
	g.m.log.Info("Scale-up declined", "pool", g.pool.name, "group", g.id, "reason", gate.Reason, "cause", cause)
	final := g.mayReport() || gate.Reason == status.Unlisted
	if !final || gate.Reason == status.Fallback || g.expectsServers(now) {
		return nil
	}
	g.shun(now)
	if gate.Reason == "" {
		return errors.New(cause)
	}
	return gateError(gate)
}

// withdraw takes back an order that has no server yet.
func (m *manager) withdraw(s *server) {
	m.log.Info("Order withdrawn", "pool", s.pool.name, "server", s.name)
	s.unwanted = true
	if s.sent {
		m.servers.advance(s, doubtful) // Its create settles the doubt.
	} else {
		m.servers.advance(s, gone)
	}
}
