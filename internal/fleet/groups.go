package fleet

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// Group is a node group. The autoscaler simulates a group by any one of its
// Nodes, so each holds one server type in one location.
type Group struct {
	ID       string
	pool     *Pool
	offering model.Offering
	// offer is nil for a group that can only shrink.
	offer *offer
	role  role

	// members and failed are the target. leaving is still listed, but not in the target.
	members, leaving serverSet
	// unannounced is out of the autoscaler's sight.
	unannounced serverSet
	failed      map[string]Failure
	// unreported holds the latest failures that left the target in silence.
	unreported []unreported

	// hidden leaves the group out of one loop. dropped is for good, though it answers for one more.
	hidden, dropped bool
	// keepsPaid is set while its unneeded nodes stay for their paid hour.
	keepsPaid bool
	// starting is set while it has a Node that has never been Ready, and hasUnready while one is known not to be.
	starting, hasUnready bool
	// readinessUnknown is set while Kubernetes cannot be asked.
	readinessUnknown bool
	// In this loop: how often its size was read, and by how much that is overstated.
	sizeReads, placeholders int
}

type role uint8

const (
	offeringGroup role = iota
	// overdueGroup has a template with no room for pods, so that none waits for its servers.
	overdueGroup
	// dueGroup holds the nodes whose paid hour is ending.
	dueGroup
	// retiringGroup holds the nodes that are being replaced, for the autoscaler to drain.
	retiringGroup
)

// working is false for a group whose servers do not count towards the pool's size.
func (g *Group) working() bool { return g.role == offeringGroup || g.role == dueGroup }

// Target is the number of its instances that are not being deleted.
func (g *Group) Target() int { return len(g.members) + len(g.failed) }

func (g *Group) occupied() int { return g.Target() + len(g.unannounced) + len(g.leaving) }

func (g *Group) empty() bool { return g.occupied() == 0 }

func (g *Group) servers() []*Server {
	return slices.AppendSeq(slices.AppendSeq(slices.Collect(maps.Keys(g.members)), maps.Keys(g.unannounced)), maps.Keys(g.leaving))
}

// expected is how many servers of this group the autoscaler is counting on.
func (g *Group) expected(now time.Time) (n int) {
	for s := range g.pool.pending {
		if s.group == g && s.standing == announced && !s.overdue(now) {
			n++
		}
	}
	return n
}

func (g *Group) expectsServers(now time.Time) bool {
	return g.pool.anyPending(func(s *Server) bool { return s.group == g && s.standing == announced && !s.overdue(now) })
}

// Groups lists the groups that the autoscaler is to see.
func (v *View) Groups(now time.Time) []*Group {
	groups := make([]*Group, 0, len(v.groups))
	for _, p := range v.pools {
		for _, g := range p.groups {
			if !p.removed && !g.hidden {
				groups = append(groups, g)
			}
		}
	}
	// What the autoscaler does with the last group tells nothing, so that must not be a pool's only open one.
	if n := len(groups); n > 1 && groups[n-2].pool == groups[n-1].pool && v.Limit(groups[n-1], now).Headroom > 0 && v.Limit(groups[n-2], now).Reason == status.Fallback {
		groups[n-2], groups[n-1] = groups[n-1], groups[n-2]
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
		g = &Group{ID: id, pool: p, members: serverSet{}, leaving: serverSet{}, unannounced: serverSet{}, failed: map[string]Failure{}}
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
	case s.standing == setAside:
		return s.group
	case s.standing == due:
		return f.sideGroup(s, "/due", dueGroup)
	case s.standing == retiring:
		return f.sideGroup(s, "/retiring", retiringGroup)
	case o == nil:
		return f.groupOf(p, s.Offering)
	case s.misleads && s.standing == announced:
		if s.group == o.group {
			o.template.outdate()
		}
		return f.sideGroup(s, "/different", offeringGroup)
	default:
		return o.group
	}
}

func (f *Fleet) sideGroup(s *Server, suffix string, role role) *Group {
	g := f.ensureGroup(s.pool, longID(s.pool, s.Offering)+suffix, s.Offering)
	g.role = role
	return g
}

// stand moves a server to the group for its new standing.
func (f *Fleet) stand(s *Server, standing standing) {
	s.standing = standing
	s.place(f.groupFor(s))
}

// regroup gives each offer its group, and each server the one where it belongs.
func (f *Fleet) regroup(p *Pool, now time.Time) {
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
		if g := f.groupFor(s); g == s.group || f.mayMove(s, now) {
			s.place(g)
		} else {
			p.regroup = true
		}
	}
}

// arrangeGroups moves the pool's name to its first offering, and drops empty groups.
//
// The autoscaler keeps a copy of a real Node under each id for ten years, and
// prefers it to our template. It forgets the copy only when a loop lacks the id.
// It also counts booting servers by id, so a group keeps its id until they are in.
func (f *Fleet) arrangeGroups(p *Pool, now time.Time) {
	for _, g := range p.groups {
		for s := range g.members {
			s.drain.BeginLoop(now)
		}
		for s := range g.leaving {
			s.drain.BeginLoop(now)
		}
	}
	settled := func(g *Group) bool { return len(g.failed)+g.expected(now) == 0 && f.mayMoveAll(g, now) }
	if !p.removed {
		switch first, unnamed := p.offers[0], (model.Offering{}); {
		case p.named == unnamed && first.Offering != unnamed && settled(first.group):
			p.named, p.regroup, first.template = first.Offering, true, ourTemplate
		case p.named != unnamed && (p.named != first.Offering || first.template == staleCopy) && settled(f.groupOf(p, p.named)):
			p.named, p.regroup, first.template = unnamed, true, ourTemplate
		}
	}
	f.setOverdueAside(p, now)
	if p.regroup {
		f.regroup(p, now)
	}
	f.replaceNodes(p, now)
	p.countPromised()
	f.keepPaidHours(p, now)
	f.noteReadiness(p)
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

// setOverdueAside frees the pods that the autoscaler has planned onto servers that
// do not come. It still deletes them, at any minimum. Each loop's get a new group,
// since it caches a group's instances and would lose its timers for them.
func (f *Fleet) setOverdueAside(p *Pool, now time.Time) {
	for _, g := range p.groups {
		for s := range g.members {
			if g.role != overdueGroup {
				break
			}
			if s.Phase() == server.Ready { // It has come after all.
				f.move(s, announced, now)
			}
		}
	}
	var aside *Group
	for s := range p.pending {
		// One whose Node merely lacks the provider id does its work, and must not be replaced.
		if p.removed || s.standing == setAside || !s.overdue(now) || !f.knownUnready(s, now) || (!s.HadNode() && f.hasNode(s)) || !f.mayMove(s, now) {
			continue
		}
		if aside == nil {
			p.setAside++
			aside = f.ensureGroup(p, fmt.Sprintf("%s/overdue/%d", p.spec.Name, p.setAside), s.Offering)
			aside.role = overdueGroup
		}
		s.standing = setAside
		s.place(aside)
		f.notify(SetAside, s, "")
	}
}
