package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

const forMinimum = "for the pool's minimum"

// Order is the servers of one purchase, with the settings of that moment. Its
// exported fields never change.
type Order struct {
	Settings
	Identity model.Identity
	Servers  []*Server
	// Replaces and AlsoReplaces are the ids of the servers that a successor is for.
	Replaces, AlsoReplaces int64

	group *Group
	at    time.Time
	// why ends the sentence that the servers are bought.
	why        string
	visibility server.Visibility
	// renamed holds the servers that replace those whose name was taken.
	renamed []*Server
	// awaited is true while the autoscaler waits for the outcome.
	awaited bool
	outcome offering.Outcome
	// refusal is the reason of its first refused create.
	refusal status.Reason
}

func (f *Fleet) newOrder(g *Group, visibility server.Visibility, now time.Time) *Order {
	return &Order{
		Settings: Settings{f.project.Config, g.pool.Spec, g.offering, g.offer.Hash}, Identity: f.identity,
		group: g, at: now, visibility: visibility, awaited: visibility == server.Announced,
	}
}

// buy fills an order with up to n servers, and reports whether it could name any.
func (f *Fleet) buy(order *Order, n int, why string) bool {
	order.why = why
	for range n {
		if s := f.queue(order); s != nil {
			order.Servers = append(order.Servers, s)
		}
	}
	if len(order.Servers) > 0 {
		f.emit(Notice{Topic: notice.ScalingUp, Pool: order.Pool.Name, Group: order.group.ID, Detail: fmt.Sprintf("%d %s", len(order.Servers), why)})
		f.emit(Provision{order})
	}
	return len(order.Servers) > 0
}

// queue adds a server to the target, or returns nil if no name is free.
func (f *Fleet) queue(order *Order) *Server {
	const tries = 64 // A very long pool name leaves few digits.
	for range tries {
		name := order.Pool.ServerName(f.randomHex())
		if f.named(name) == nil && f.failed[model.AliasPrefix+name] == nil {
			s := f.ordered(order, name)
			f.byName[name] = s
			s.place(order.group)
			return s
		}
	}
	return nil
}

func (f *Fleet) ordered(order *Order, name string) *Server {
	wanted := model.Server{Name: name, Pool: order.Pool.Name, Offering: order.Offering, Hash: order.Hash, Replaces: order.Replaces, AlsoReplaces: order.AlsoReplaces}
	s := f.newServer(server.Order(wanted, order.at), order.group.pool)
	s.order, s.Visibility = order, order.visibility
	if o := s.pool.Offers.Of(order.Offering); o != nil {
		s.meter.Price = s.pool.Price(o)
	}
	return s
}

// Done reports whether the caller need wait no longer: in blocking mode once
// every launch has ended, and otherwise once every create has been answered.
func (o *Order) Done() bool {
	busy := func(s *Server) bool {
		return s.Phase().Ordering() || (o.Config.ScaleUpMode == model.Blocking && (s.Launch == server.Followed || !s.DeleteTried()))
	}
	for _, s := range slices.Backward(o.Servers) {
		if busy(s) {
			return false
		}
	}
	return !slices.ContainsFunc(o.renamed, busy)
}

// fillMinimum buys what a schedule asks for, or what a dead node has left
// missing. The autoscaler would do that only with a flag.
func (f *Fleet) fillMinimum(p *pool, now time.Time) {
	p.refilling = p.refilling && p.size() < p.Spec.MinSize
	if p.Shortfall() <= 0 || (p.scheduled == 0 && !p.refilling) || !f.countsAll(p, now) {
		return
	}
	totals := f.totals()
	headroom := func(o *offering.Offer) int { return p.OwnLimit(o, 0, totals, now).Headroom }
	if o := p.Best(func(o *offering.Offer) bool { return headroom(o) > 0 }); o != nil {
		p.Health.Asked(now)
		f.buy(f.newOrder(p.groupOf(o), server.Unannounced, now), p.Share(o, min(p.Shortfall(), headroom(o)), now), forMinimum)
	}
}

func (f *Fleet) cancel(s *Server, why string, now time.Time) {
	if f.apply(s, server.OrderCancelled, now) {
		f.notify(notice.OrderCancelled, s, why)
	}
}
