package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// Group is a node group. The autoscaler simulates a group by any one of its
// Nodes, so each holds one server type in one location.
type Group struct {
	ID       string
	pool     *pool
	offering model.Offering
	// offer is nil for a group that can only shrink.
	offer *offering.Offer
	// overdue marks a group whose template has no room for pods, so that none waits for its servers.
	overdue bool

	// members and failed are the target. leaving is still listed, but not in the target.
	members, leaving serverSet
	failed           []autoscaler.Instance
	unreported       autoscaler.Unreported
	// unannounced and successors are out of the autoscaler's sight.
	unannounced, successors serverSet

	// hidden leaves the group out of one loop. dropped is for good, though it answers for one more.
	hidden, dropped bool
	template        autoscaler.Template
	options         autoscaler.OptionsGate
	// asks counts its scale-ups since a server of the pool last started.
	asks int
}

// Target is the number of its instances that are not being deleted.
func (g *Group) Target() int { return len(g.members) + len(g.failed) }

func (g *Group) occupied() int {
	return g.Target() + len(g.unannounced) + len(g.successors) + len(g.leaving)
}

// hold puts the server into the one set that it belongs in, or into none.
func (g *Group) hold(s *Server, held bool) {
	inTarget := held && s.Phase().InTarget()
	g.members.put(s, inTarget && !s.Visibility.Hidden())
	g.unannounced.put(s, inTarget && s.Visibility == server.Unannounced)
	g.successors.put(s, inTarget && s.Visibility == server.Successor)
	g.leaving.put(s, held && !inTarget)
}

// expectsServers reports whether the autoscaler is counting on a server of this group.
func (g *Group) expectsServers(now time.Time) bool {
	return slices.ContainsFunc(g.pool.pending, func(s *Server) bool { return s.group == g && s.Expected(g.pool.Spec.ReadyTimeout, now) })
}

func (f *Fleet) groupOf(p *pool, offering model.Offering) *Group {
	if offering == p.named {
		return f.ensureGroup(p, p.Spec.Name, offering)
	}
	return f.ensureGroup(p, longID(p, offering), offering)
}

func longID(p *pool, o model.Offering) string {
	return p.Spec.Name + "/" + o.ServerType + "/" + o.Location
}

func (f *Fleet) ensureGroup(p *pool, id string, offering model.Offering) *Group {
	g := f.groups[id]
	if g == nil || g.pool != p {
		g = &Group{ID: id, pool: p}
		f.groups[id] = g
	}
	g.offering, g.dropped = offering, false
	if !slices.Contains(p.groups, g) {
		p.groups = append(p.groups, g)
	}
	return g
}

// groupFor keeps a server whose Node would mislead the autoscaler apart from those that it can buy.
func (f *Fleet) groupFor(s *Server) *Group {
	switch p, o := s.pool, s.pool.Offers.Of(s.Offering); {
	case s.Visibility == server.SetAside:
		return s.group
	case o == nil:
		return f.groupOf(p, s.Offering)
	case s.misleads && s.Visibility == server.Announced:
		if s.group == p.groupOf(o) {
			s.group.template.Outdate()
		}
		return f.ensureGroup(p, longID(p, s.Offering)+"/different", s.Offering)
	default:
		return p.groupOf(o)
	}
}

// regroup gives each offer its group, and each server the one where it belongs.
func (f *Fleet) regroup(p *pool, now time.Time) {
	previous, servers := p.groups, slices.Collect(p.servers())
	p.groups, p.regroup = nil, false
	for _, g := range previous {
		g.offer = nil
	}
	for _, o := range p.Offers {
		f.groupOf(p, o.Offering).offer = o
	}
	for _, g := range previous {
		f.ensureGroup(p, g.ID, g.offering)
	}
	for _, s := range servers {
		if g := f.groupFor(s); g == s.group || f.mayMove(s, now) {
			s.place(g)
		} else {
			p.regroup = true
		}
	}
}

// mayMove reports whether the server may change its group now, which it must not while
// the autoscaler may be deleting its Node. If it may not, the Node is held for this loop,
// so that no deletion begins before the caller asks again in the next one.
func (f *Fleet) mayMove(s *Server, now time.Time) bool {
	node, _ := f.nodes.Watched(s.ID)
	may := s.Phase() == server.Deleting || s.drain.RuledOut(node, f.nodes.CurrentAt(), now)
	if !may {
		f.awaitingMove.put(s, true)
	}
	return may
}

// arrangeGroups settles which groups the autoscaler sees in this loop, and which servers they hold.
func (f *Fleet) arrangeGroups(p *pool, now time.Time) {
	if !p.removed {
		f.moveName(p, now)
	}
	f.setOverdueAside(p, now)
	if p.regroup {
		f.regroup(p, now)
	}
	// An autoscaler that has not read the template of an empty group by now has a copy from before this process.
	const fewLoops = 30 * time.Second
	copiesMayBeStale := f.startedAt.IsZero() && now.Sub(f.activatedAt) >= fewLoops && (f.pods.Waiting() > 0 || !f.pods.Began())

	p.groups = slices.DeleteFunc(p.groups, func(g *Group) bool {
		for (g.offer == nil || p.removed) && len(g.failed) > 0 {
			f.removeFailedInstance(g.failed[0].ID)
		}
		g.options.BeginLoop(slices.ContainsFunc(p.pending, func(s *Server) bool {
			return s.group == g && s.Phase() == server.Registered && !s.Visibility.Hidden()
		}))
		stale := g.template == autoscaler.StaleCopy || (g.template == autoscaler.UnknownTemplate && copiesMayBeStale)
		g.hidden = g.offer != nil && g.occupied() == 0 && stale
		if g.hidden {
			g.template = autoscaler.OurTemplate
		}
		g.dropped = g.offer == nil && g.occupied() == 0
		return g.dropped
	})
}

// moveName gives the pool's name to the group of its first offering. No group has the name for one loop
// in between, so that the autoscaler forgets its copy of a Node. That also rids the group of a stale copy.
func (f *Fleet) moveName(p *pool, now time.Time) {
	first, unnamed := p.groups[0], model.Offering{}
	holder, name := first, first.offering
	if p.named != unnamed {
		holder, name = f.groupOf(p, p.named), unnamed
	}
	if name == p.named || (p.named == first.offering && first.template != autoscaler.StaleCopy) {
		return
	}
	// The autoscaler counts booting servers by id, so a group keeps its id until they are in.
	if len(holder.failed) > 0 || holder.expectsServers(now) {
		return
	}
	allMay := true
	for _, s := range slices.Concat(holder.members, holder.leaving) { // All are asked, so that all are held at once.
		allMay = f.mayMove(s, now) && allMay
	}
	if allMay {
		p.named = name
		f.regroup(p, now)
		p.groups[0].template = autoscaler.OurTemplate
	}
}

func (p *pool) outdateTemplates() {
	for _, g := range p.groups {
		g.template.Outdate()
	}
}

// setOverdueAside frees the pods that the autoscaler has planned onto servers that do not come.
// It still deletes those servers, at any minimum. Each loop uses a new group, because the
// autoscaler caches a group's instances and would lose its timers for them.
func (f *Fleet) setOverdueAside(p *pool, now time.Time) {
	for _, g := range p.groups {
		if !g.overdue {
			continue
		}
		for _, s := range slices.Clone(g.members) {
			if s.Phase() == server.Ready && f.mayMove(s, now) { // It has come after all.
				f.show(s, server.Announced)
			}
		}
	}
	var aside *Group
	for _, s := range p.pending {
		// A server whose Node merely lacks the provider id does its work, and must not be replaced.
		works := !s.HadNode() && f.hasNode(s)
		if p.removed || s.Visibility == server.SetAside || !s.overdue(now) || !health.KnownUnready(&s.Server, f.nodes, now) || works || !f.mayMove(s, now) {
			continue
		}
		if aside == nil {
			p.setAside++
			aside = f.ensureGroup(p, fmt.Sprintf("%s/overdue/%d", p.Spec.Name, p.setAside), s.Offering)
			aside.overdue = true
		}
		s.Visibility = server.SetAside
		s.place(aside)
		f.notify(notice.SetAside, s, "")
	}
}
