package hetzner

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

var errWithdrawn = errors.New("the order was withdrawn")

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
