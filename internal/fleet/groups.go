package fleet

import (
	"maps"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Group is a node group. The autoscaler simulates a group by any one of its
// Nodes, so each holds one server type in one location.
type Group struct {
	ID       string
	pool     *Pool
	offering model.Offering
	// offer is nil for a group that can only shrink.
	offer *offer

	// members and failed are the target. leaving is still listed, but not in the target.
	members, leaving serverSet
	failed           map[string]Failure
	// unreported holds the latest failures that left the target in silence.
	unreported []unreported

	// hidden leaves the group out of one loop. dropped is for good, though it answers for one more.
	hidden, dropped bool
}

// Target is the number of its instances that are not being deleted.
func (g *Group) Target() int { return len(g.members) + len(g.failed) }

func (g *Group) empty() bool { return g.Target()+len(g.leaving) == 0 }

func (g *Group) servers() []*Server {
	return slices.AppendSeq(slices.Collect(maps.Keys(g.members)), maps.Keys(g.leaving))
}

// expectsServers reports whether the autoscaler is counting on a server of this group.
func (g *Group) expectsServers(now time.Time) bool {
	return g.pool.anyPending(func(s *Server) bool { return s.group == g && !s.overdue(now) })
}

// Groups lists the groups that the autoscaler is to see.
func (v *View) Groups() []*Group {
	groups := make([]*Group, 0, len(v.groups))
	for _, p := range v.pools {
		for _, g := range p.groups {
			if !p.removed && !g.hidden {
				groups = append(groups, g)
			}
		}
	}
	return groups
}

// Group returns the group with that id, or nil.
func (v *View) Group(id string) *Group { return v.groups[id] }

func longID(p *Pool, o model.Offering) string {
	return p.spec.Name + "/" + o.ServerType + "/" + o.Location
}

func (f *Fleet) groupOf(p *Pool, offering model.Offering) *Group {
	if offering == p.named {
		return f.ensureGroup(p, p.spec.Name, offering)
	}
	return f.ensureGroup(p, longID(p, offering), offering)
}

func (f *Fleet) ensureGroup(p *Pool, id string, offering model.Offering) *Group {
	g := f.groups[id]
	if g == nil || g.pool != p {
		g = &Group{ID: id, pool: p, members: serverSet{}, leaving: serverSet{}, failed: map[string]Failure{}}
		f.groups[id] = g
	}
	if g.offering, g.dropped = offering, false; !slices.Contains(p.groups, g) {
		p.groups = append(p.groups, g)
	}
	return g
}

// groupFor keeps a server whose Node would mislead the autoscaler apart from those that it can buy.
func (f *Fleet) groupFor(s *Server) *Group {
	switch p, o := s.pool, s.pool.offerOf(s.Offering); {
	case o == nil:
		return f.groupOf(p, s.Offering)
	case s.unlike && s.outdated():
		if s.group == o.group {
			o.template.outdate()
		}
		return f.ensureGroup(p, longID(p, o.Offering)+"/outdated", o.Offering)
	default:
		return o.group
	}
}

// regroup gives each offer its group, and each server the one where it belongs.
func (f *Fleet) regroup(p *Pool) {
	previous := p.groups
	p.groups, p.regroup = nil, false
	var servers []*Server
	for _, g := range previous {
		g.offer, servers = nil, append(servers, g.servers()...)
	}
	for _, o := range p.offers {
		o.group = f.groupOf(p, o.Offering)
		o.group.offer = o
	}
	for _, g := range previous {
		f.ensureGroup(p, g.ID, g.offering)
	}
	for _, s := range servers {
		s.place(f.groupFor(s))
	}
}

// arrangeGroups moves the pool's name to its first offering, and drops empty groups.
//
// The autoscaler keeps a copy of a real Node under each id for ten years, and
// prefers it to our template. It forgets the copy only when a loop lacks the id.
// It also counts booting servers by id, so a group keeps its id until they are in.
func (f *Fleet) arrangeGroups(p *Pool, now time.Time) {
	settled := func(g *Group) bool { return len(g.failed) == 0 && !g.expectsServers(now) }
	if !p.removed {
		switch first, unnamed := p.offers[0], (model.Offering{}); {
		case p.named == unnamed && first.Offering != unnamed && settled(first.group):
			p.named, p.regroup, first.template = first.Offering, true, ourTemplate
		case p.named != unnamed && (p.named != first.Offering || first.template == staleCopy) && settled(f.groupOf(p, p.named)):
			p.named, p.regroup, first.template = unnamed, true, ourTemplate
		}
	}
	if p.regroup {
		f.regroup(p)
	}
	p.groups = slices.DeleteFunc(p.groups, func(g *Group) bool {
		if g.offer == nil || p.removed {
			for id := range g.failed {
				f.removeFailedInstance(id)
			}
		}
		if g.hidden = g.offer != nil && g.offer.template == staleCopy && g.empty(); g.hidden {
			g.offer.template = ourTemplate
		}
		g.dropped = g.offer == nil && g.empty()
		return g.dropped
	})
}
