// Package nodeview joins what Kubernetes and the autoscaler show of the cluster's
// Nodes, and knows how old that is. Any sign of a Node counts. The lack of one
// counts only in a view that is known to be current.
package nodeview

import (
	"maps"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// shownFor outlasts a few broken loops, since forgetting a Node costs its pods.
	shownFor = 5 * time.Minute
	// showingTakes is the time from the start of a loop until it has shown every Node.
	showingTakes = 2 * time.Second
	// emptyLoopsFor is how long loops must show nothing before that is believed at all.
	emptyLoopsFor = 10 * time.Second
)

// key is a server's id or, for a Node that names none, the first label of its name.
type key struct {
	id   int64
	host string
}

func keyOf(name, providerID string) key {
	if id := model.ParseProviderID(providerID); id != 0 {
		return key{id: id}
	}
	return hostKey(name)
}

func hostKey(name string) key {
	host, _, _ := strings.Cut(name, ".")
	return key{host: strings.ToLower(host)}
}

type watched struct {
	model.Node
	at time.Time
	// list is the number of the latest list before it.
	list int
}

type sighting struct {
	name, providerID string
	loop             loop
	// deleted is set if Kubernetes has since reported the Node's deletion.
	deleted bool
}

// loop is one of the autoscaler's loops, each of which shows every Node.
type loop struct {
	number int
	began  time.Time
	shown  int
}

// View is the cluster's Nodes. Use New.
type View struct {
	watched map[key]watched
	lists   int
	// heardAt is when Kubernetes last showed that watched is current.
	heardAt time.Time
	// problem says why Kubernetes cannot be asked.
	problem string

	shown             map[key]*sighting
	current, previous loop
	// firstLoopAt is the first loop since the autoscaler was last away.
	firstLoopAt time.Time
	// complete is set once the autoscaler has gone on from showing to acting.
	complete bool
}

// New returns an empty view. The problem is empty if there is access to Kubernetes.
func New(problem string) View {
	return View{watched: map[key]watched{}, shown: map[key]*sighting{}, problem: problem}
}

// Listed replaces what Kubernetes has shown by a list that was begun at the given time.
func (v *View) Listed(nodes []model.Node, began time.Time) {
	v.problem = ""
	v.lists++
	for _, node := range nodes {
		if !v.watched[keyOf(node.Name, node.ProviderID)].at.After(began) { // Or the watch is ahead of the list.
			v.Changed(node, began)
		}
	}
	maps.DeleteFunc(v.watched, func(_ key, w watched) bool { return w.list < v.lists && !w.at.After(began) })
	v.Heard(began)
}

// ListFailed drops all that Kubernetes has shown, since it can no longer be checked.
func (v *View) ListFailed(problem string) {
	clear(v.watched)
	v.problem = problem
}

// Changed records a Node from the watch.
func (v *View) Changed(node model.Node, now time.Time) {
	k := keyOf(node.Name, node.ProviderID)
	// A late change of the condition suggests that it was Ready once, unless we have seen otherwise.
	if old, known := v.watched[k]; known && node.Readiness != model.Ready {
		node.Readiness = min(old.Readiness, model.WasReady)
	}
	v.forget(node, now) // It may just have got its provider id.
	v.watched[k] = watched{node, now, v.lists}
}

// Deleted forgets a Node from the watch.
func (v *View) Deleted(node model.Node, now time.Time) {
	if s := v.shown[keyOf(node.Name, node.ProviderID)]; s != nil {
		s.deleted = true
	}
	v.forget(node, now)
}

func (v *View) forget(node model.Node, now time.Time) {
	for _, k := range []key{keyOf(node.Name, node.ProviderID), hostKey(node.Name)} {
		if v.watched[k].Name == node.Name {
			delete(v.watched, k)
		}
	}
	v.Heard(now)
}

// Heard records a sign of life from the watch.
func (v *View) Heard(now time.Time) {
	if now.After(v.heardAt) {
		v.heardAt = now
	}
}

// BeginLoop records the start of one of the autoscaler's loops.
func (v *View) BeginLoop(now time.Time) {
	if v.firstLoopAt.IsZero() {
		v.firstLoopAt = now
	}
	v.previous, v.current, v.complete = v.current, loop{number: v.current.number + 1, began: now}, false
}

// CompleteLoop records that the autoscaler is acting, which it does after showing its Nodes.
func (v *View) CompleteLoop() { v.complete = true }

// ForgetLoops voids the loops of an autoscaler that has been away.
func (v *View) ForgetLoops() {
	v.current, v.previous, v.firstLoopAt = loop{number: v.current.number}, loop{}, time.Time{}
}

// Show records a Node that the autoscaler has asked about.
func (v *View) Show(name, providerID string, now time.Time) {
	v.current.shown++
	k := keyOf(name, providerID)
	s := v.shown[k]
	if s == nil {
		s = &sighting{}
		v.shown[k] = s
	}
	*s = sighting{name: name, providerID: providerID, loop: loop{number: v.current.number, began: now}}
}

// Expire forgets the Nodes that the autoscaler has stopped showing.
func (v *View) Expire() {
	maps.DeleteFunc(v.shown, func(_ key, s *sighting) bool {
		return v.current.number-s.loop.number > 1 && !v.previous.began.IsZero() && v.current.began.Sub(s.loop.began) > shownFor
	})
}

// Registered reports whether a Node has the server's provider id.
func (v *View) Registered(id int64) bool {
	_, exists := v.get(key{id: id})
	return exists
}

// Exists is Registered by the latest view alone. It is for reports, and too quick to ground a delete.
func (v *View) Exists(id int64) bool {
	if _, watched := v.watched[key{id: id}]; watched {
		return true
	}
	s := v.shown[key{id: id}]
	return s != nil && !s.deleted && v.current.number-s.loop.number <= 1
}

// Find returns the Node that has the server's provider id, or else its host name.
func (v *View) Find(s *model.Server) (model.Node, bool) {
	if node, exists := v.get(key{id: s.ID}); exists && s.ID != 0 {
		return node, true
	}
	return v.get(hostKey(s.Name))
}

func (v *View) get(k key) (model.Node, bool) {
	if node, exists := v.watched[k]; exists {
		return node.Node, true
	}
	if s := v.shown[k]; s != nil {
		return model.Node{Name: s.name, ProviderID: s.providerID}, true
	}
	return model.Node{}, false
}

// Watched returns the Node with the server's provider id, as Kubernetes has shown it.
func (v *View) Watched(id int64) (model.Node, bool) {
	node, exists := v.watched[key{id: id}]
	return node.Node, exists
}

// Down returns when each Node that has stopped being Ready did so, by its name, and the number of all Nodes.
func (v *View) Down() (since map[string]time.Time, all int) {
	since = map[string]time.Time{}
	for _, node := range v.watched {
		if node.Readiness == model.WasReady {
			since[node.Name] = node.Since
		}
	}
	return since, len(v.watched)
}

// Capacity adds up all Nodes, and counts them.
func (v *View) Capacity() (size model.Size, nodes int) {
	for _, node := range v.watched {
		size = size.Plus(node.Capacity)
	}
	return size, len(v.watched)
}

// Problem says why Kubernetes cannot be asked, and is empty if it can.
func (v *View) Problem() string { return v.problem }

// HeardSince reports whether Kubernetes has confirmed the view since then.
func (v *View) HeardSince(then time.Time) bool { return v.problem == "" && !v.heardAt.Before(then) }

// Silent reports whether the watch must be checked by a list. A sound one gets a bookmark each minute.
// urgent is set for a Node that cannot wait for that: one that is not yet Ready, or is to change its group.
func (v *View) Silent(urgent bool, now time.Time) bool {
	silence := 90 * time.Second
	if urgent {
		silence = 10 * time.Second
	}
	return !v.HeardSince(now.Add(-silence))
}

// CurrentAt is when Kubernetes last confirmed the view, and zero while it cannot be asked.
func (v *View) CurrentAt() time.Time {
	if v.problem != "" {
		return time.Time{}
	}
	return v.heardAt
}

// Looped reports whether the autoscaler has begun a loop since it was last away.
func (v *View) Looped() bool { return !v.firstLoopAt.IsZero() }

// Evidence is how well the lack of a Node is proven.
type Evidence uint8

// The degrees of evidence.
const (
	// Stale proves nothing.
	Stale Evidence = iota
	// Empty is a current view with no Node at all, which may be a fault.
	Empty
	// Current is a current view with other Nodes in it.
	Current
)

// Since judges what has been seen since then.
func (v *View) Since(then, now time.Time) Evidence {
	last := v.previous
	if v.complete || (v.current.shown > 0 && now.Sub(v.current.began) >= showingTakes) {
		last = v.current
	}
	looped := !last.began.Before(then)
	switch {
	case v.HeardSince(then) && len(v.watched) > 0, looped && last.shown > 0:
		return Current
	case looped && (v.complete || now.Sub(v.firstLoopAt) >= emptyLoopsFor):
		return Empty
	}
	return Stale
}
