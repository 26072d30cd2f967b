package hetzner

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch"
)

// delayed notes why an order has to wait, and logs the first cause.
func (m *manager) delayed(s *server, err error) {
	err = s.redact(err)
	if s.problem == "" && m.ctx.Err() == nil {
		m.log.Error(err, "Create is delayed; retrying under the same name", "pool", s.pool.name, "server", s.name)
	}
	s.problem = err.Error()
}

// accept gives an order its server. The channel closes when the launch has ended.
func (m *manager) accept(s *server, created *hcloud.Server, job launch.Job) <-chan struct{} {
	m.retract(s) // We may have given it up, and now it counts as itself.
	m.servers.update(s, created)
	s.created, s.problem = time.Now(), ""
	m.log.Info("Server created", "pool", s.pool.name, "server", s.name, "id", s.id, "adopted", len(job.Actions) == 0)
	if s.unwanted && !m.hasNode(s) {
		return m.beginDeletion(s, &deletion{}).tried
	}
	return m.follow(s, func(ctx context.Context) error {
		job.ServerID = created.ID
		return m.launcher.Finish(ctx, job)
	})
}

// follow runs finish in the background and acts on its verdict.
func (m *manager) follow(s *server, finish func(context.Context) error) <-chan struct{} {
	ctx, cancel := context.WithCancel(m.ctx)
	m.servers.advance(s, launching)
	s.cancelLaunch = cancel
	ended := make(chan struct{})
	m.spawn(func() {
		defer close(ended)
		defer cancel()
		err := finish(ctx)

		var d *deletion
		m.locked(func() {
			if ctx.Err() == nil {
				m.conclude(s, err)
				d = s.deletion
			}
		})
		// A blocking scale-up should not return while its failed server is easily deleted.
		if d != nil {
			d.await(m.ctx, time.Now().Add(answerWithin))
		}
	})
	return ended
}

func (m *manager) conclude(s *server, err error) {
	switch {
	case errors.Is(err, launch.ErrUnproven):
		m.servers.advance(s, settled)
	case errors.Is(err, launch.ErrGone) && s.joined:
		m.servers.advance(s, gone)
	case err != nil:
		m.fail(s, err)
	default:
		m.servers.advance(s, settled)
		if s.status != hcloud.ServerStatusRunning && time.Since(s.created) > quickestJoin {
			s.startedAt = time.Now()
		}
		s.status, s.group.startFailures = hcloud.ServerStatusRunning, 0
		s.privateAddress = s.privateAddress || s.flow != launch.Plain
		if !s.found {
			m.metrics.launched(s)
		}
		m.log.Info("Server started", "pool", s.pool.name, "server", s.name, "after", brief(time.Since(s.cohort)))
	}
}

// recoverLaunch takes up the launch of a server that an earlier process created.
// A running server waits until the autoscaler has had time to show us its Node:
// with one it is never touched, and costs no request.
func (m *manager) recoverLaunch(s *server, now time.Time) {
	if !s.unexamined || s.pool.removed || m.hasNode(s) || (s.status == hcloud.ServerStatusRunning && !m.vetted(s, now)) {
		return
	}
	s.unexamined = false
	cfg, spec := m.cfg, s.pool.spec
	job := launch.Job{ServerID: s.id, Flow: s.flow, Resumed: true, Timeout: cfg.CreationTimeout}
	m.log.Info("Examining a launch that was begun earlier", "pool", s.pool.name, "server", s.name)
	m.follow(s, func(ctx context.Context) error {
		for failures := 1; job.Flow != launch.Plain; failures++ {
			plan, err := m.catalog.ResolveNetwork(api.WithPriority(ctx, api.Launching), cfg, spec)
			if err == nil {
				job.Network, job.Subnet = plan.Network, plan.Subnet
				if job.Subnet == nil { // Better that Hetzner refuses a missing range than chooses another.
					_, job.Subnet, _ = net.ParseCIDR(spec.Subnet.String())
				}
				break
			}
			if err := api.Sleep(ctx, api.Pause(failures)); err != nil {
				return err
			}
		}
		return m.launcher.Finish(ctx, job)
	})
}
