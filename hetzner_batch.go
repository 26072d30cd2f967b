package hetzner

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const (
	// waveSize sends 200 creates in five seconds, and bounds those that can be
	// refused before the first refusal is known.
	waveSize = 12
	// wavePatience is how long a slow reply may hold the next wave up.
	wavePatience = time.Second
)

var errWithdrawn = errors.New("the order was withdrawn")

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

// create buys one server. If the API rejects the first of a batch, what it
// names may have been made anew under another id, so that is looked up again.
func (b *batch) create(s *server, plan catalog.Plan, first bool) catalog.Plan {
	m := b.m
	order := launch.Order{
		Opts:    b.createOpts(s.name, plan),
		Wanted:  func() error { return b.stillWanted(s, true) },
		Delayed: func(err error) { m.locked(func() { m.delayed(s, err) }) },
	}
	var receipt launch.Receipt
	err := b.stillWanted(s, false)
	if err == nil {
		receipt, err = m.launcher.Create(m.ctx, order)
	}

	switch {
	case errors.Is(err, launch.ErrNameTaken):
		if other := b.replace(s); other != nil {
			return b.create(other, plan, first)
		}
	case first && !receipt.Doubt && api.Classify(err) == api.Rejected:
		m.catalog.Forget()
		if fresh, freshErr := b.resolve(); freshErr != nil {
			err = errors.Join(err, freshErr)
		} else if !slices.Equal(idsOf(fresh), idsOf(plan)) || !reflect.DeepEqual(fresh.Subnet, plan.Subnet) {
			b.create(s, fresh, false)
			return fresh
		}
	}
	b.settle(s, order, plan, receipt, err)
	return plan
}

func idsOf(plan catalog.Plan) []int64 {
	ids := []int64{plan.Image.ID}
	if plan.Network != nil {
		ids = append(ids, plan.Network.ID)
	}
	if plan.SSHKey != nil {
		ids = append(ids, plan.SSHKey.ID)
	}
	if plan.PlacementGroup != nil {
		ids = append(ids, plan.PlacementGroup.ID)
	}
	for _, firewall := range plan.Firewalls {
		ids = append(ids, firewall.ID)
	}
	return ids
}

// stillWanted is asked before the create queues for the budget, and again as it leaves.
func (b *batch) stillWanted(s *server, leaving bool) error {
	defer b.m.lock()()
	if s.stage != requested {
		return errWithdrawn
	}
	if g := s.group; !s.sent && g.lastFailedAt.After(s.cohort) {
		return gateError(closed(g.failedStart.reason, g.failedStart.message))
	}
	if b.refusal != nil {
		return *b.refusal
	}
	if gate, refused := s.group.refusal(time.Now()); refused {
		return gateError(gate)
	}
	if s.outdated() {
		return gateError(closed(status.Unlisted, "the pool's settings changed before the create was sent"))
	}
	s.sent = s.sent || leaving
	return nil
}

// replace orders under a new name, since the old one is somebody else's.
func (b *batch) replace(s *server) *server {
	defer b.m.lock()()
	if s.stage != requested || b.renamed >= len(b.servers)+2 {
		return nil
	}
	other := b.addServer(s.cohort)
	if other != nil {
		b.renamed++
		b.m.servers.advance(s, gone)
	}
	return other
}

// settle acts on the answer to one create.
func (b *batch) settle(s *server, order launch.Order, plan catalog.Plan, receipt launch.Receipt, err error) {
	m := b.m
	defer m.lock()()
	if m.ctx.Err() != nil {
		return
	}
	job := launch.Job{Flow: flowOf(plan), Actions: receipt.Actions, Timeout: b.cfg.CreationTimeout, Network: plan.Network, Subnet: plan.Subnet}
	if receipt.Server != nil {
		ended := m.accept(s, receipt.Server, job)
		b.launches.Go(func() {
			select {
			case <-ended:
			case <-m.ctx.Done():
			}
			m.locked(func() { b.unfinished-- })
		})
		return
	}

	b.unfinished--
	if s.stage == requested {
		m.refuse(s, err, receipt.Doubt)
	} else if !receipt.Doubt {
		m.servers.advance(s, gone)
	}
	if s.stage == doubtful {
		m.spawn(func() { m.settleDoubt(s, order, job) })
	}
}

// doubtTime lets a create that was still under way finish and show in lists.
const doubtTime = time.Minute

// settleDoubt looks once more for a server whose create we gave up. Until then
// it counts against the pool's maximum.
func (m *manager) settleDoubt(s *server, order launch.Order, job launch.Job) {
	if api.Sleep(m.ctx, doubtTime) != nil {
		return
	}
	found, _ := m.launcher.Find(api.WithPriority(m.ctx, api.Launching), order) // It fails only for another's server, or on stop.
	defer m.lock()()
	if found == nil {
		m.servers.advance(s, gone)
		return
	}
	m.accept(s, found, job)
}
