package fleet

import (
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

// tidyAfter lets a deleted server leave its placement group.
const tidyAfter = 30 * time.Second

// Server is a server in its place in the fleet. Workers only hand it back.
type Server struct {
	server.Server
	// number orders the servers, so that the same events always lead to the same choices.
	number int
	pool   *pool
	// group is nil while the server is not counted.
	group *Group
	// order is kept until the launch has ended.
	order *Order
	// repeat is the order of CreateRepeated.
	repeat   *Server
	deletion *deletion.Effort
	// drain follows the autoscaler's deletion of its Node.
	drain autoscaler.Deletion
	meter cost.Meter
	// comparedWith is the revision of its pool's template that its Node was last compared with.
	comparedWith int
	// misleads is set if the autoscaler must not take its Node for what the pool would buy.
	misleads bool
}

// serverSet is sorted by number. A loop that may change a set must go through a clone of it.
type serverSet []*Server

func (set serverSet) find(s *Server) (int, bool) {
	return slices.BinarySearchFunc(set, s.number, func(other *Server, number int) int { return other.number - number })
}

func (set *serverSet) put(s *Server, member bool) {
	if at, found := set.find(s); member && !found {
		*set = slices.Insert(*set, at, s)
	} else if found && !member {
		*set = slices.Delete(*set, at, at+1)
	}
}

// tombstone remembers a server that is gone, since a listing may still show it.
type tombstone struct {
	at      time.Time
	origin  server.Origin
	drained bool
}

func (f *Fleet) newServer(facts server.Server, p *pool) *Server {
	f.records++
	return &Server{Server: facts, number: f.records, pool: p}
}

func (v *View) named(name string) *Server { return v.byName[strings.ToLower(name)] }

func (v *View) byInstanceID(instanceID string) *Server {
	if name, isAlias := strings.CutPrefix(instanceID, model.AliasPrefix); isAlias {
		return v.named(name)
	}
	return v.byID[model.ParseProviderID(instanceID)]
}

func (v *View) hasNode(s *Server) bool {
	_, exists := v.nodes.Find(&s.Server.Server)
	return exists
}

func (s *Server) overdue(now time.Time) bool { return s.Overdue(s.pool.Spec.ReadyTimeout, now) }

// apply passes an event to the server's state machine, and has every index and
// size follow. It reports whether the event meant anything.
func (f *Fleet) apply(s *Server, event server.Event, now time.Time) bool {
	before := s.Phase()
	if !s.Apply(event, f.hasNode(s), now) {
		return false
	}
	phase := s.Phase()
	// A launch of our own is still awaited once there is a Node, to report how it ends.
	if s.Launch == server.Followed && phase != server.Starting && (!phase.InTarget() || s.Origin != server.Ordered) {
		s.Launch = server.NotFollowed
		f.emit(StopLaunch{s})
	}
	switch {
	case phase.Doomed() && !before.Doomed():
		s.deletion, s.Problem = deletion.Begin(event, now), ""
		f.emit(Delete{s})
	case before.Doomed() && phase.InTarget():
		s.Problem = ""
		f.clearFailure(s)
	}

	switch {
	case phase == server.Gone:
		f.forget(s, before, now)
	case !phase.Counted():
		s.place(nil)
	case s.group == nil:
		f.show(s, f.firstVisibility(s, now))
	case phase == server.Ready && s.Visibility == server.Unannounced:
		f.show(s, server.Announced)
	default:
		s.place(s.group)
	}
	return true
}

// show moves a server to the group for its new visibility.
func (f *Fleet) show(s *Server, visibility server.Visibility) {
	s.Visibility = visibility
	s.place(f.groupFor(s))
}

// place puts the server into the sets that its phase calls for.
func (s *Server) place(g *Group) {
	if old := s.group; old != nil && old != g {
		old.hold(s, false)
	}
	s.spend(-1)
	s.group = g
	s.spend(1)
	if g != nil {
		g.hold(s, true)
	}
	s.pool.pending.put(s, s.Phase().Pending())
	s.pool.unclaimed.put(s, s.Phase() == server.Unclaimed)
}

// spend adds the price of a counted server to what the caps are compared with, or with -1 takes it out.
func (s *Server) spend(n int) {
	if s.group != nil {
		s.pool.Spending.Add(s.meter.Price, n)
		s.pool.Project.Spending.Add(s.meter.Price, n)
	}
}

func (s *Server) reprice() {
	s.spend(-1)
	s.meter.Price = s.pool.Project.Catalog.ExactPrice(s.Offering, s.IPv4.IsValid())
	s.spend(1)
}

func (f *Fleet) forget(s *Server, before server.Phase, now time.Time) {
	if node, _ := f.nodes.Watched(s.ID); s.group != nil && !f.pods.Load(node.Name).Used && nodetemplate.MayKeepPodsAway(s.pool.Spec, node.Taints) {
		s.group.template.Outdate() // Or the autoscaler's copy of this Node would fit no pod, for good.
	}
	s.place(nil)
	f.unname(s)
	if s.ID == 0 {
		return
	}
	if s.createOpen() {
		f.byName[s.repeat.Name] = s.repeat
		f.show(s.repeat, s.repeat.Visibility)
	}
	if s.InOwnPlacementGroup {
		f.emit(Run{Job: TidyGroups, After: tidyAfter})
	}
	delete(f.byID, s.ID)
	if before != server.Unclaimed {
		f.tombstones[s.ID] = tombstone{at: now, origin: s.Origin, drained: before == server.DeleteAsked || before == server.Deleting}
	}
}

func (f *Fleet) unname(s *Server) {
	if f.named(s.Name) == s {
		delete(f.byName, strings.ToLower(s.Name))
	}
}

// update takes in what a reply says about the server.
func (f *Fleet) update(s *Server, reply model.Server, now time.Time) {
	if s.ID != 0 && s.Offering != reply.Offering {
		s.pool.regroup = true // Someone has rescaled it.
	}
	f.unname(s)
	s.Read(reply, now)
	s.reprice()
	f.byID[s.ID] = s
	f.byName[strings.ToLower(s.Name)] = s
}

// Knows reports whether the server has a record, or had one.
func (v *View) Knows(id int64) bool { return v.byID[id] != nil || v.Leaving(id) }

// Leaving reports whether a server of ours is being deleted, or is gone.
func (v *View) Leaving(id int64) bool {
	_, gone := v.tombstones[id]
	return gone || (v.byID[id] != nil && v.byID[id].Phase().Leaving())
}
