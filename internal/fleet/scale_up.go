package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// Option is the autoscaler's estimate that so many nodes of a group take these pods.
type Option struct {
	Group string
	Nodes int
	Pods  []*corev1.Pod
}

// BestOptions returns the group of the best option of each pool.
func (f *Fleet) BestOptions(options []Option, now time.Time) (groups []string) {
	f.expander.Called()
	clear(f.chosen)
	estimates := map[*pool][]offering.Estimate{}
	for _, option := range options {
		if g := f.groups[option.Group]; g == nil || g.offer == nil || len(g.pool.Offers) == 1 {
			groups = append(groups, option.Group)
		} else {
			estimates[g.pool] = append(estimates[g.pool], offering.Estimate{Offer: g.offer, Nodes: option.Nodes, Pods: option.Pods, Headroom: f.limit(g, now).Headroom})
		}
	}
	rates := f.LowestRates()
	for _, p := range f.pools {
		if len(estimates[p]) > 0 {
			choice := p.Choose(estimates[p], rates, now)
			g := p.groupOf(estimates[p][choice.Option].Offer)
			f.chosen[g] = choice
			groups = append(groups, g.ID)
		}
	}
	return groups
}

// Increase orders up to delta servers. The order is nil if none may be added.
// Otherwise the caller waits for it, and then calls Answer.
func (f *Fleet) Increase(g *Group, delta int, now time.Time) (*Order, error) {
	p := g.pool
	f.nodes.CompleteLoop()
	f.reconcile(p, now)
	if p.Room() > 0 && !p.removed {
		p.Health.Asked(now)
	}
	f.asked = true
	adopted := f.adopt(g, delta, now)
	delta -= adopted
	if adopted > 0 && (delta == 0 || f.purchaseLimit(g, now).Headroom == 0) {
		return nil, nil
	}
	if p.corrected {
		return nil, nil // The template changed in this loop, so let the autoscaler compute its request again.
	}
	forPods := delta > f.MinSize(g, now)-g.Target()
	if forPods && g.offer != nil && p.PutOff(g.offer, now) {
		f.emit(Notice{Topic: notice.NotBuyingAgain, Pool: p.Spec.Name, Group: g.ID})
		return nil, nil
	}
	g.asks++
	// The autoscaler goes by sizes from the start of its loop, so only the offering's own limit counts.
	limit := p.Limit(g.offer, now)
	if limit.Headroom == 0 {
		return nil, f.decline(g, limit, now)
	}
	servers, needed := f.agreeTo(g, min(delta, limit.Headroom), forPods, now)
	if servers == 0 {
		return nil, nil
	}
	order := f.newOrder(g, server.Announced, now)
	why := forMinimum
	if forPods {
		why = fmt.Sprintf("for waiting pods; the autoscaler asked for %d", delta)
	}
	if !f.buy(order, servers, why) {
		return nil, errors.New("no server name is free: the pool's name leaves too few characters")
	}
	if forPods {
		bought := make([]*server.Server, len(order.Servers))
		for i, s := range order.Servers {
			bought[i] = &s.Server
		}
		// A request that uses up the headroom may have been cut short by it.
		p.Bought(g.offer, bought, servers >= needed && delta < limit.Headroom)
	}
	f.reconcile(p, now)
	f.caller.Block()
	return order, nil
}

// agreeTo returns how many servers of a scale-up to buy now, which may be none, and how many its pods need.
func (f *Fleet) agreeTo(g *Group, asked int, forPods bool, now time.Time) (servers, needed int) {
	p := g.pool
	if choice, chosen := f.chosen[g]; chosen {
		return min(asked, choice.Nodes), choice.Needed
	}
	if forPods && len(p.Offers) > 1 {
		if len(f.chosen) == 0 && f.expander.Missed(now) {
			f.emit(Notice{Topic: notice.ExpanderBypassed})
		}
		if p.PreferredTo(g.offer, now) != nil {
			return 0, asked // The next loop shows the autoscaler the better offering alone, or asks the expander.
		}
	}
	return p.Share(g.offer, asked, now), asked
}

// decline answers a scale-up for which there is no headroom. An error backs the
// group off, which would also stop its booting servers from counting.
func (f *Fleet) decline(g *Group, limit offering.Limit, now time.Time) error {
	cause := cmp.Or(limit.Message, fmt.Sprintf("the pool is at its maximum of %d", g.pool.Spec.MaxSize))
	f.emit(Notice{Topic: notice.ScaleUpDeclined, Pool: g.pool.Spec.Name, Group: g.ID, Reason: limit.Reason, Detail: cause})
	if (!g.reportsFailures(now) && limit.Reason != status.Unlisted) || g.expectsServers(now) {
		return nil
	}
	f.noteAutoscalerBackoff(g, now)
	if limit.Reason != "" {
		cause = string(limit.Reason) + ": " + cause
	}
	return errors.New(cause)
}

// Answer ends the caller's wait, and returns what it is to be told.
func (f *Fleet) Answer(order *Order, now time.Time) error {
	f.caller.Unblock(now)
	order.awaited = false
	g, blocking, message := order.group, order.Config.ScaleUpMode == model.Blocking, order.outcome.String()
	if blocking && !order.Done() {
		message = strings.TrimSpace(message + "\nsome launches have not ended, and go on in the background")
	}
	if message == "" || !g.reportsFailures(now) || (!blocking && g.expectsServers(now)) {
		return nil
	}
	f.noteAutoscalerBackoff(g, now)
	return errors.New(message)
}

// Decrease cancels up to n orders that have not been sent.
func (f *Fleet) Decrease(g *Group, n int, now time.Time) {
	f.noteAutoscalerBackoff(g, now) // The autoscaler calls this when it has timed the group out.
	for _, s := range slices.Clone(g.members) {
		if n > 0 && s.Phase() == server.Queued {
			f.cancel(s, "the autoscaler cancelled the order", now)
			n--
		}
	}
}
