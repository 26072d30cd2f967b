package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// Order is the servers of one scale-up, with the settings of that moment. Its
// exported fields never change.
type Order struct {
	Settings
	Identity model.Identity
	Servers  []*Server
	// Replaces is the id of the server that a spare is for.
	Replaces int64

	group    *Group
	at       time.Time
	standing standing
	// renamed holds the servers that replace those whose name was taken.
	renamed []*Server
	// awaited is true while the caller waits for the answer, which these go into.
	awaited          bool
	failures, unsent []string
	// refusal is the reason of its first refused create.
	refusal status.Reason
}

// Increase orders up to delta servers. The order is nil if none may be added.
// Otherwise the caller waits for it, and then calls Answer.
func (f *Fleet) Increase(g *Group, delta int, now time.Time) (*Order, error) {
	p := g.pool
	f.nodes.CompleteLoop()
	f.reconcile(p, now)
	if p.room() > 0 && !p.removed {
		p.clock.Asked(now)
	}
	f.loop.Asked = true
	adopted := f.adopt(g, delta)
	if delta -= adopted; adopted > 0 && (delta == 0 || f.purchaseLimit(g, now).Headroom == 0) {
		return nil, nil
	}
	if p.corrected {
		return nil, nil // It asks again at once if the pods fit the new template.
	}
	forPods := !f.isShortfall(g, delta, now)
	if g.offer != nil {
		if forPods && f.putOffRepeat(p, g.offer, now) {
			return nil, nil
		}
		g.offer.asks++
	}
	// The sizes that it goes by are from the start of the loop, so only the offering's own limit counts.
	limit := f.ownLimit(p, g.offer, now)
	if limit.Headroom == 0 {
		return nil, f.decline(g, limit, now)
	}
	servers, err := f.agreeTo(p, g.offer, min(delta, limit.Headroom), now)
	if servers == 0 {
		return nil, err
	}
	f.loop.Bought, p.putOff = true, request{}

	order := f.order(g.offer, servers, announced, fmt.Sprintf("of the %d asked for", delta), now)
	if order == nil {
		return nil, errors.New("no server name is free: the pool's name leaves too few characters")
	}
	if forPods {
		needed := delta
		if choice, chosen := f.chosen[g]; chosen {
			needed = choice.Needed
		}
		// A request that uses up the headroom may have been cut short by it.
		f.recordPurchase(g.offer, order.Servers, servers >= needed && delta < limit.Headroom)
	}
	f.reconcile(p, now)
	f.caller.Block()
	return order, nil
}

// order buys servers. The autoscaler awaits those that it has asked for.
func (f *Fleet) order(o *offer, servers int, standing standing, why string, now time.Time) *Order {
	g := o.group
	order := &Order{Settings: Settings{f.cfg, g.pool.spec, g.offering, o.hash}, Identity: f.identity, group: g, at: now, standing: standing, awaited: standing == announced}
	for range servers {
		if s := f.queue(order); s != nil {
			order.Servers = append(order.Servers, s)
		}
	}
	if len(order.Servers) == 0 {
		return nil
	}
	f.emit(Notice{Topic: ScalingUp, Pool: g.pool.spec.Name, Group: g.ID, Detail: fmt.Sprintf("%d %s", len(order.Servers), why)})
	f.emit(Provision{order})
	return order
}

// queue adds a server to the target, or returns nil if no name is free.
func (f *Fleet) queue(order *Order) *Server {
	const tries = 64 // A very long pool name leaves few digits.
	for range tries {
		name := order.Pool.ServerName(f.randomHex())
		if f.named(name) == nil && f.failed[model.AliasPrefix+name] == nil {
			s := order.server(name)
			if o := order.group.offer; o != nil {
				s.price = f.priceOf(s.pool, o)
			}
			f.byName[name] = s
			s.place(order.group)
			return s
		}
	}
	return nil
}

func (o *Order) server(name string) *Server {
	wanted := model.Server{Name: name, Pool: o.Pool.Name, Offering: o.Offering, Hash: o.Hash, Replaces: o.Replaces}
	return &Server{Server: server.Order(wanted, o.at), pool: o.group.pool, order: o, standing: o.standing}
}

// decline answers a scale-up for which there is no headroom. An error backs the
// group off, which would also stop its booting servers from counting.
func (f *Fleet) decline(g *Group, limit offering.Limit, now time.Time) error {
	cause := cmp.Or(limit.Message, fmt.Sprintf("the pool is at its maximum of %d", g.pool.spec.MaxSize))
	f.emit(Notice{Topic: ScaleUpDeclined, Pool: g.pool.spec.Name, Group: g.ID, Reason: limit.Reason, Detail: cause})
	if (!f.reportsFailures(g, now) && limit.Reason != status.Unlisted) || g.expectsServers(now) {
		return nil
	}
	f.noteAutoscalerBackoff(g, now)
	if limit.Reason != "" {
		cause = string(limit.Reason) + ": " + cause
	}
	return errors.New(cause)
}

// Done reports whether the caller need wait no longer: in blocking mode once
// every launch has ended, and otherwise once every create has been answered.
func (o *Order) Done() bool {
	busy := func(s *Server) bool {
		return s.Phase().Ordering() || (o.Config.ScaleUpMode == model.Blocking && (s.launch == launching || !s.DeleteTried()))
	}
	for _, s := range slices.Backward(o.Servers) {
		if busy(s) {
			return false
		}
	}
	return !slices.ContainsFunc(o.renamed, busy)
}

// Answer ends the caller's wait, and returns what it is to be told.
func (f *Fleet) Answer(order *Order, now time.Time) error {
	f.caller.Unblock(now)
	order.awaited = false
	// A refusal is said once, however many orders it stopped.
	lines := order.failures
	if len(lines) == 0 {
		lines = order.unsent[:min(1, len(order.unsent))]
	}
	text := strings.Join(lines, "\n")
	if stopped := len(order.failures) + len(order.unsent) - len(lines); stopped > 0 {
		text += fmt.Sprintf("; that stopped %d more", stopped)
	}

	g, blocking := order.group, order.Config.ScaleUpMode == model.Blocking
	if blocking && !order.Done() {
		text = strings.TrimSpace(text + "\nsome launches have not ended, and go on in the background")
	}
	if text == "" || !f.reportsFailures(g, now) || (!blocking && g.expectsServers(now)) {
		return nil
	}
	f.noteAutoscalerBackoff(g, now)
	return errors.New(text)
}

// Decrease cancels up to n orders that have not been sent.
func (f *Fleet) Decrease(g *Group, n int, now time.Time) {
	f.noteAutoscalerBackoff(g, now) // It calls this when it has timed the group out.
	for s := range g.members {
		if n > 0 && s.Phase() == server.Queued {
			f.cancel(s, "the autoscaler took it back", now)
			n--
		}
	}
}

func (f *Fleet) cancel(s *Server, why string, now time.Time) {
	if f.apply(s, server.OrderCancelled, now) {
		f.notify(OrderCancelled, s, why)
	}
}
