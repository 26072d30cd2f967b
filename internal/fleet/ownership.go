package fleet

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/ownership"
)

// Identity is what marks this cluster's servers.
func (v *View) Identity() model.Identity { return v.identity }

func (v *View) ownership(p *pool) ownership.Rules {
	return ownership.Rules{Identity: v.identity, ActivatedAt: v.activatedAt, JoinWindow: v.project.Config.CreationTimeout + p.Spec.ReadyTimeout, PoolRemoved: p.removed}
}

// Identified records the cluster's UID, as read from Kubernetes.
func (f *Fleet) Identified(uid string, now time.Time) {
	if f.identity.UID != "" {
		return
	}
	f.identity.UID, f.listEverything = uid, true
	if f.mode == active {
		f.emit(Run{Job: ListServers})
	}
	// The pools open now, and cannot wait for that listing to count their servers.
	for _, p := range f.pools {
		for _, s := range slices.Concat(p.pending, p.unclaimed) {
			switch match := f.identity.Match(&s.Server.Server); {
			case s.Origin == server.Presumed && match == model.OtherUID:
				f.apply(s, server.Released, now)
			case match == model.SameUID && s.Phase() == server.Unclaimed:
				f.claim(s, true, now)
			case match == model.SameUID && s.Origin == server.Presumed && f.ownership(p).MayBeFromBefore(&s.Server.Server, now):
				s.Origin = server.Labelled
			}
		}
		f.noteUsable(p, now)
	}
}

// awaitingIdentity returns a booting server that may be our own, while Kubernetes does not tell us the identity that it carries.
func (v *View) awaitingIdentity(p *pool, now time.Time) *Server {
	if v.identity.String() == "" && v.hasKubernetes {
		for _, s := range p.unclaimed {
			if s.Cluster != "" && v.ownership(p).MayBeFromBefore(&s.Server.Server, now) {
				return s
			}
		}
	}
	return nil
}

// countsAll is false while the pool may have a server that its size leaves out: one
// whose create may have worked, or one that a Node which we have yet to see will
// claim. Until then we buy nothing of our own accord.
func (v *View) countsAll(p *pool, now time.Time) bool {
	for _, g := range p.groups {
		if slices.ContainsFunc(g.leaving, func(s *Server) bool { return s.Phase() == server.Unconfirmed }) {
			return false
		}
	}
	return v.nodesHaveClaimed(p, now)
}

func (v *View) nodesHaveClaimed(p *pool, now time.Time) bool {
	return len(p.unclaimed) == 0 || v.nodes.Since(v.activatedAt, now) != nodeview.Stale
}

// discover makes a record for a server that is, or may turn out to be, ours.
func (f *Fleet) discover(listed model.Server, now time.Time) *Server {
	if order := f.named(listed.Name); order != nil && order.createOpen() {
		return nil // Its create is still open, and adopts it.
	}
	p := f.byPool[listed.Pool]
	if p == nil {
		if !ownership.WorthFollowing(f.identity, &listed) {
			return nil
		}
		p = f.newPool(listed.Pool, now)
		f.pools = append(f.pools, p)
	}
	s := f.newServer(server.Listed(listed, f.tombstones[listed.ID].origin, now), p)
	s.place(nil)
	return s
}

// claim goes by a server's labels and its past. Its Node claims it in matchNode.
// firstRead is true at the first read of the server since we began to work.
func (f *Fleet) claim(s *Server, firstRead bool, now time.Time) {
	if s.Origin == server.Unknown && firstRead {
		s.Origin = f.ownership(s.pool).OriginOf(&s.Server.Server, now)
	}
	switch {
	case f.tombstones[s.ID].drained:
		f.notify(notice.Deleting, s, "it reappeared after it was deleted")
		f.apply(s, server.Reappeared, now)
	case s.Origin != server.Unknown:
		f.apply(s, server.Claimed, now)
	}
}
