package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/replace"
)

// A replacement buys a spare out of the autoscaler's sight, and holds it once it
// is Ready. The old node then moves to a group whose options make the autoscaler
// drain and delete it, under all of its own rules.

const (
	// drainPatience outlasts the autoscaler's five minutes between looks at a node that it could not remove.
	drainPatience = 20 * time.Minute
	// startUpTaintPatience is how long a Ready spare may keep pods away before it is used anyway.
	startUpTaintPatience = 3 * time.Minute
)

// replacement is the effort to replace one node.
type replacement struct {
	cause replace.Cause
	// spare is nil until it is ordered, and for a node that needs none.
	spare    *Server
	deadline time.Time
	// waitsFor says why it has not begun.
	waitsFor string
	inspection
}

func (s *Server) underReplacement() bool {
	return s.replacement != nil && (s.replacement.spare != nil || s.standing == retiring)
}

// isSpare reports whether the server was bought for a node that is still to go.
func (v *View) isSpare(s *Server) bool {
	old := v.byID[s.Replaces]
	return old != nil && old.replacement != nil && old.replacement.spare == s
}

// replaceNodes moves the pool's replacements on, and begins one if it may.
func (f *Fleet) replaceNodes(p *Pool, now time.Time) {
	if p.removed {
		return
	}
	var waiting []*Server
	servers, underWay := p.servers(), 0
	for _, s := range servers {
		f.relinkSpare(s)
	}
	for _, s := range servers {
		if s.Phase() == server.Ready {
			f.review(s, now)
		}
		if s.underReplacement() {
			underWay++
		} else if s.replacement != nil && s.Phase() == server.Ready {
			waiting = append(waiting, s)
		}
	}
	if p.replacementNote = ""; len(waiting) == 0 || underWay >= p.spec.Replace.MaxSurge {
		return
	}
	slices.SortFunc(waiting, func(a, b *Server) int {
		return cmp.Or(cmp.Compare(a.replacement.cause, b.replacement.cause), cmp.Compare(a.failedDrains, b.failedDrains), cmp.Compare(a.ID, b.ID))
	})
	f.beginReplacement(p, waiting, now)
}

// relinkSpare finds the spares of an earlier process by their labels.
func (f *Fleet) relinkSpare(s *Server) {
	old := f.byID[s.Replaces]
	if old == nil || old.pool != s.pool || s.linked || !s.Phase().InTarget() {
		return
	}
	if old.underReplacement() && old.standing != retiring {
		return // The spare that we know of may be from before another replica led, and gone.
	}
	if s.linked = true; old.standing != retiring {
		old.replacement = &replacement{spare: s}
	}
}

// review holds a Ready server's replacement against what is true now.
func (f *Fleet) review(s *Server, now time.Time) {
	if node, _ := f.nodes.Watched(s.ID); autoscaler.Draining(node) {
		// A restart of ours has lost its delete, and the minimum, which a spare raises, would keep a node that takes no pods.
		p := s.pool
		if atMinimum := p.size() <= p.minimum(); s.standing != retiring && (atMinimum || s.underReplacement()) && autoscaler.DrainAbandoned(node, now) && f.mayMove(s, now) {
			s.replacement, p.refilling = cmp.Or(s.replacement, &replacement{}), p.refilling || atMinimum
			f.stand(s, retiring)
		}
		return // A drain goes on whatever we do.
	}
	cause := f.causeOf(s, now)
	if cause == replace.None || (cause == replace.NotReady && f.manyDown(s.pool)) {
		if s.replacement != nil && (s.pool.offers[0].check.Image.ID != 0 || s.standing == retiring) { // Or the cause is not known yet.
			f.endReplacement(s, now)
		}
		return
	}
	if s.replacement == nil {
		s.replacement = &replacement{}
	}
	r := s.replacement
	r.cause = cause
	switch spare := r.spare; {
	case spare != nil && spare.Phase() == server.Unconfirmed: // It may exist.
	case spare != nil && (!spare.Phase().InTarget() || spare.standing == setAside || (spare.Phase() == server.Ready && f.unready(spare))):
		f.endReplacement(s, now)
	case s.standing == retiring && cause != replace.NotReady && s.pool.size() < s.pool.minimum() && spare == nil:
		f.endReplacement(s, now)
	case s.standing == retiring && f.pause.Running:
		r.deadline = now.Add(drainPatience)
	case s.standing == retiring && now.After(r.deadline) && f.mayMove(s, now):
		f.giveUpDrain(s, now)
	case s.standing != retiring && spare != nil && f.takesPods(spare, now):
		f.retire(s, now)
	}
}

// takesPods is true one loop after the autoscaler has seen the spare, since it lists Nodes before it asks us.
func (v *View) takesPods(spare *Server, now time.Time) bool {
	node, _ := v.nodes.Watched(spare.ID)
	return spare.shownReady && (len(nodetemplate.ForeignTaints(spare.pool.spec, node.Taints)) == 0 || now.Sub(spare.ReadyAt) > startUpTaintPatience)
}

func (f *Fleet) retire(s *Server, now time.Time) {
	if !f.mayMove(s, now) {
		return
	}
	s.replacement.deadline = now.Add(drainPatience)
	s.pool.refilling = s.pool.refilling || (s.replacement.cause == replace.NotReady && s.pool.size() <= s.pool.spec.MinSize)
	f.stand(s, retiring)
	f.notifyNode(Retiring, s, f.describeCause(s, s.replacement.cause))
}

// endReplacement makes ordinary nodes of both.
func (f *Fleet) endReplacement(s *Server, now time.Time) {
	if s.standing != retiring || f.move(s, announced, now) {
		s.replacement = nil
	}
}

func (f *Fleet) giveUpDrain(s *Server, now time.Time) {
	why := cmp.Or(s.replacement.drain.Doubt, "its pods may fit no other node; the autoscaler's log says")
	message := "the autoscaler did not remove " + s.Name + " within " + health.Brief(drainPatience) + ": " + why
	f.backoffs.Start(backoff.DrainFailed, backoff.Subject{Pool: s.Pool}, "", message, now, now)
	f.notifyNode(ReplacementBlocked, s, message)
	s.failedDrains++
	f.endReplacement(s, now)
}

func (v *View) manyDown(p *Pool) bool {
	down, all := 0, 0
	for s := range p.members() {
		if all++; s.Phase() == server.Ready && v.unready(s) {
			down++
		}
	}
	return replace.ManyDown(down, all) || replace.ManyDown(v.nodes.Down())
}

// countPromised counts the nodes that are about to leave the pool's size for a spare that is in it.
func (p *Pool) countPromised() {
	p.promised = 0
	for s := range p.members() {
		if s.underReplacement() && s.standing != retiring {
			p.promised++
		}
	}
}
