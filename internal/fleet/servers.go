package fleet

import (
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
)

// Server is a server in its place in the fleet. Workers only hand it back.
type Server struct {
	server.Server
	pool *Pool
	// group is nil while the server is not counted.
	group *Group
	// order is kept until the launch has ended.
	order *Order
	// repeat is the order of CreateRepeated.
	repeat   *Server
	launch   launchState
	deletion *deletion
	join     joinState
	standing standing
	use
	drain autoscaler.Deletion
	// problem says what holds its create or its delete up.
	problem string
	// comparedWith is the revision of its pool's settings that its Node was last compared with.
	comparedWith int
	// misleads is set if the autoscaler must not take its Node for what the pool would buy.
	misleads bool

	// price is zero while it is not known.
	price       model.Price
	billedHours int
	// idleSince is when the autoscaler marked its Node as unneeded.
	idleSince time.Time
	// dueUntil is the end of the latest paid hour in which it was due.
	dueUntil time.Time
	// keptUntil is the end of the latest paid hour for which it was kept.
	keptUntil time.Time

	// replacement is set while there is a cause to replace it.
	replacement  *replacement
	failedDrains int
	// linked is set once it has been paired with the server that it replaces.
	linked bool
	// shownReady is set once the autoscaler has seen it as a Ready node of its group.
	shownReady bool
}

// standing is how a server in the target is shown to the autoscaler.
type standing uint8

const (
	announced standing = iota
	unannounced
	// setAside is overdue, and in a group that takes no pods.
	setAside
	// due is at the end of its paid hour.
	due
	// retiring is being replaced.
	retiring
)

type launchState uint8

const (
	notLaunching launchState = iota
	launching
	launchFailed
)

type serverSet map[*Server]struct{}

func (set serverSet) put(s *Server, member bool) {
	if member {
		set[s] = struct{}{}
	} else {
		delete(set, s)
	}
}

// tidyAfter lets a deleted server leave its placement group.
const tidyAfter = 30 * time.Second

// tombstone remembers a server that is gone, since a listing may still show it.
type tombstone struct {
	at      time.Time
	origin  server.Origin
	drained bool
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

// outdated reports whether we built the server from other settings than its pool has now.
func (s *Server) outdated() bool { return s.Hash != "" && !s.current() && len(s.pool.offers) > 0 }

// current reports whether we built it from the present ones.
func (s *Server) current() bool {
	o := s.pool.offerOf(s.Offering)
	return o != nil && s.Hash == o.hash
}

// apply passes an event to the server's state machine, and has every index and
// size follow. It reports whether the event meant anything.
func (f *Fleet) apply(s *Server, event server.Event, now time.Time) bool {
	before := s.Phase()
	if !s.Apply(event, f.hasNode(s), now) {
		return false
	}
	phase := s.Phase()
	// A launch of our own is still awaited once there is a Node, to report how it ends.
	if s.launch == launching && phase != server.Starting && (!phase.InTarget() || s.Origin != server.Ordered) {
		s.launch = notLaunching
		f.emit(StopLaunch{s})
	}
	switch {
	case phase.Doomed() && !before.Doomed():
		s.deletion, s.problem = &deletion{began: now, by: event}, ""
		f.emit(Delete{s})
	case before.Doomed() && phase.InTarget():
		s.problem = ""
		f.clearFailure(s)
	}

	switch {
	case phase == server.Gone:
		s.place(nil)
	case !phase.Counted():
		s.standing = announced
		s.place(nil)
	case s.group == nil, phase == server.Ready && s.standing == unannounced:
		f.stand(s, announced)
	case phase == server.Ready && s.standing == setAside && f.move(s, announced, now):
	default:
		s.place(s.group)
	}
	if phase == server.Gone {
		f.forget(s, before, now)
	}
	return true
}

// place puts the server into the sets that its phase calls for.
func (s *Server) place(g *Group) {
	if old := s.group; old != nil {
		s.pool.add(s, -1)
		delete(old.members, s)
		delete(old.unannounced, s)
		delete(old.leaving, s)
	}
	if s.group = g; g != nil {
		s.pool.add(s, 1)
		g.members.put(s, s.Phase().InTarget() && s.standing != unannounced)
		g.unannounced.put(s, s.Phase().InTarget() && s.standing == unannounced)
		g.leaving.put(s, !s.Phase().InTarget())
	}
	s.pool.pending.put(s, s.Phase().Pending())
	s.pool.unclaimed.put(s, s.Phase() == server.Unclaimed)
}

func (f *Fleet) forget(s *Server, before server.Phase, now time.Time) {
	f.unname(s)
	if s.ID == 0 {
		return
	}
	if s.createOpen() {
		f.byName[s.repeat.Name] = s.repeat
		f.stand(s.repeat, s.repeat.standing)
	}
	if s.standing == retiring {
		f.backoffs.Note(backoff.NodeReplaced, backoff.Subject{Pool: s.Pool})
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
	s.Server.Server, s.ReadAt = reply, now
	f.setPrice(s, f.exactPrice(s.Offering, s.IPv4.IsValid()))
	f.byID[s.ID], f.byName[strings.ToLower(s.Name)] = s, s
	if s.Status == model.Running && s.StartedAt.IsZero() {
		s.StartedAt = now
	}
}

// Knows reports whether the server has a record, or had one.
func (v *View) Knows(id int64) bool { return v.byID[id] != nil || v.Leaving(id) }

// Leaving reports whether a server of ours is being deleted, or is gone.
func (v *View) Leaving(id int64) bool {
	_, gone := v.tombstones[id]
	return gone || (v.byID[id] != nil && v.byID[id].Phase().Leaving())
}
