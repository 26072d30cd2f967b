package hetzner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch"
)

const (
	// waveSize sends 200 creates in five seconds, and bounds those that can be
	// refused before the first refusal is known.
	waveSize = 12
	// wavePatience is how long a slow reply may hold the next wave up.
	wavePatience = time.Second
)

// batch is the servers of one scale-up, with the settings of that moment.
type batch struct {
	m        *manager
	group    *NodeGroup
	cfg      *config.Config
	spec     config.Pool
	offering config.Offering
	hash     string
	servers  []*server

	// answered closes when every create has had its answer, finished when every launch has ended.
	answered, finished chan struct{}
	launches           sync.WaitGroup

	// Guarded by the manager's lock.
	callerWaits bool
	unfinished  int
	renamed     int
	// refusal stops the creates that have not been sent.
	refusal *gateError
	errs    []error
	unsent  []error
}

func newBatch(m *manager, g *NodeGroup) *batch {
	return &batch{
		m: m, group: g, cfg: m.cfg, spec: g.pool.spec, offering: g.offering, hash: g.hash,
		answered: make(chan struct{}), finished: make(chan struct{}), callerWaits: true,
	}
}

func (b *batch) fallback() bool { return b.offering != b.spec.Offerings[0] }

// addServer puts one more order in the target, or returns nil if no name is free.
func (b *batch) addServer(cohort time.Time) *server {
	name, ok := b.m.newName(b.spec)
	if !ok {
		return nil
	}
	s := &server{
		name: name, pool: b.group.pool, batch: b, offering: b.offering, hash: b.hash, fallback: b.fallback(),
		created: time.Now(), cohort: cohort,
	}
	b.m.servers.move(s, requested, b.m.groupFor(s))
	return s
}

// err joins the batch's errors. A refusal is said once, however many orders it stopped.
func (b *batch) err() error {
	errs := b.errs
	if len(errs) == 0 && len(b.unsent) > 0 {
		errs = b.unsent[:1]
	}
	err := errors.Join(errs...)
	if stopped := len(b.errs) + len(b.unsent) - len(errs); stopped > 0 {
		return fmt.Errorf("%w; that stopped %d more", err, stopped)
	}
	return err
}

// run sends the first create alone, so that a sold-out type costs one request.
func (b *batch) run() {
	plan, err := b.resolve()
	if err != nil {
		for _, s := range b.servers {
			b.settle(s, launch.Order{}, plan, launch.Receipt{}, err)
		}
	} else {
		b.createInWaves(b.servers[1:], b.create(b.servers[0], plan, true))
	}
	close(b.answered)
	b.launches.Wait()
	close(b.finished)
}

// createInWaves waits for a wave's answers before it sends the next. Filling
// each place as it frees would send creates while a refusal is being read.
func (b *batch) createInWaves(servers []*server, plan catalog.Plan) {
	var creates errgroup.Group
	creates.SetLimit(2 * waveSize)
	for wave := range slices.Chunk(servers, waveSize) {
		answered := make(chan struct{}, len(wave))
		for _, s := range wave {
			creates.Go(func() error {
				b.create(s, plan, false)
				answered <- struct{}{}
				return nil
			})
		}
		patience, cancel := context.WithTimeout(b.m.ctx, wavePatience)
		for range wave {
			select {
			case <-answered:
			case <-patience.Done():
			}
		}
		cancel()
	}
	_ = creates.Wait() // Failures go to settle.
}

// resolve looks the batch's names up. It waits out a short outage.
func (b *batch) resolve() (catalog.Plan, error) {
	m, began := b.m, time.Now()
	for failures := 1; ; failures++ {
		plan, err := m.catalog.Resolve(api.WithPriority(m.ctx, api.Launching), b.cfg, b.spec, b.offering)
		if err == nil {
			m.locked(func() { m.noteResolved(b.group, b.hash, plan) })
			if err := plan.Err(); err != nil {
				return plan, unusableError{err}
			}
			return plan, nil
		}
		if !api.Classify(err).Passing() || time.Since(began) > b.cfg.CreationTimeout {
			return plan, err
		}
		m.locked(func() { m.delayed(b.servers[0], err) })
		if err := api.Sleep(m.ctx, api.Pause(failures)); err != nil {
			return plan, err
		}
	}
}
