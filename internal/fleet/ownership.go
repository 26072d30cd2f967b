package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// A server with a pool's label is ours if this process created it, or if a Node of
// this cluster has its provider id. Our identity on it is enough only while it may
// still be joining, since two clusters can share one. Any other server may be a
// neighbour's: it is not counted, not shown to the autoscaler and never deleted.

// Identity is what marks this cluster's servers.
func (v *View) Identity() model.Identity { return v.identity }

// Identified records the cluster's UID, as read from Kubernetes.
func (f *Fleet) Identified(uid string, now time.Time) {
	if f.identity.UID != "" {
		return
	}
	f.identity.UID, f.listEverything = uid, true
	if f.mode == active {
		f.emit(Run{Job: ListServers})
	}
	// Their pools open now, and cannot wait for that listing to count them.
	for _, s := range f.byID {
		switch match := f.identity.Match(&s.Server.Server); {
		case s.Origin == server.Presumed && match == model.OtherUID:
			f.apply(s, server.Released, now)
		case match == model.SameUID && s.Phase() == server.Unclaimed:
			f.claim(s, true, now)
		case match == model.SameUID && s.Origin == server.Presumed && f.mayBeFromBefore(&s.Server.Server, s.pool, now):
			s.Origin = server.Labelled
		}
	}
}

// joinWindow is the age up to which a server of the pool may still join.
func (v *View) joinWindow(p *Pool) time.Duration { return v.cfg.CreationTimeout + p.spec.ReadyTimeout }

// mayBeFromBefore reports whether an earlier process of ours may have launched
// the server, and it may still join. One that is newer than our work is not from before.
func (v *View) mayBeFromBefore(s *model.Server, p *Pool, now time.Time) bool {
	return s.Flow.Known() && now.Sub(s.CreatedAt) < v.joinWindow(p) && s.CreatedAt.Before(v.activatedAt.Add(listLag))
}

// awaitingIdentity keeps a pool from buying again what may be our own booting
// servers, while Kubernetes does not tell us the identity that they carry.
func (v *View) awaitingIdentity(p *Pool, _ *offer, now time.Time) (offering.Limit, bool) {
	if v.identity.String() == "" && v.hasKubernetes {
		for s := range p.unclaimed {
			if s.Cluster != "" && v.mayBeFromBefore(&s.Server.Server, p, now) {
				return offering.Closed(status.NoListing, "server "+s.Name+" may be ours, but the cluster's identity cannot be read from Kubernetes"), true
			}
		}
	}
	return offering.Limit{}, false
}

// countsAll is false while the pool may have a server that its size leaves out: one
// whose create may have worked, or one that a Node which we have yet to see will
// claim. Until then we buy nothing of our own accord.
func (v *View) countsAll(p *Pool, now time.Time) bool {
	for _, g := range p.groups {
		for s := range g.leaving {
			if s.Phase() == server.Unconfirmed {
				return false
			}
		}
	}
	return v.nodesHaveClaimed(p, now)
}

func (v *View) nodesHaveClaimed(p *Pool, now time.Time) bool {
	return len(p.unclaimed) == 0 || v.nodes.Since(v.activatedAt, now) != nodeview.Stale
}

// discover makes a record for a server that is, or may turn out to be, ours.
func (f *Fleet) discover(listed model.Server, now time.Time) *Server {
	if order := f.named(listed.Name); order != nil && order.createOpen() {
		return nil // Its create is still open, and adopts it.
	}
	p := f.byPool[listed.Pool]
	if p == nil {
		unidentified := listed.Flow.Known() && listed.Cluster == ""
		identified := listed.Cluster != "" && (listed.Cluster == f.identity.Name || listed.Cluster == f.identity.UID)
		if listed.Pool == "" || (!unidentified && !identified) {
			return nil
		}
		p = f.newPool(listed.Pool, now)
		f.pools = append(f.pools, p)
	}

	s := &Server{Server: server.Listed(listed, f.tombstones[listed.ID].origin, now), pool: p}
	s.place(nil)
	return s
}

// claim goes by a server's labels and its past. Its Node claims it in matchNode.
// firstRead is true at the first read of the server since we began to work.
func (f *Fleet) claim(s *Server, firstRead bool, now time.Time) {
	if s.Origin == server.Unknown {
		s.Origin = f.originOf(s, firstRead, now)
	}
	switch {
	case f.tombstones[s.ID].drained:
		f.notify(Deleting, s, "it is back after its delete")
		f.apply(s, server.Reappeared, now)
	case s.Origin != server.Unknown:
		f.apply(s, server.Claimed, now)
		f.hideFromNewAutoscaler(s, now)
	}
}

// originOf judges a server that this process did not order, and that has no Node here.
func (v *View) originOf(s *Server, firstRead bool, now time.Time) server.Origin {
	listed := &s.Server.Server
	match, fromBefore := v.identity.Match(listed), firstRead && v.mayBeFromBefore(listed, s.pool, now)
	// An earlier process may have left it switched off, which only its history can tell.
	unfinished := firstRead && s.Flow.Known() && s.Status != model.Running
	switch {
	case match == model.SameUID && fromBefore:
		return server.Labelled
	case match == model.Unlabelled && fromBefore && !s.pool.removed:
		return server.Presumed
	case (match == model.SameUID || match == model.SameName) && firstRead && (unfinished || s.Age(now) < v.joinWindow(s.pool)):
		return server.Presumed
	}
	return server.Unknown
}

// releaseIfLate stops counting a server that was only presumed ours, once it is past its time to join.
func (f *Fleet) releaseIfLate(s *Server, now time.Time) {
	beingExamined := s.Phase() == server.Starting || (s.Phase() == server.Inherited && !s.HasRun())
	if s.Origin == server.Presumed && !beingExamined && s.Age(now) > f.joinWindow(s.pool) && s.overdue(now) {
		f.apply(s, server.Released, now)
	}
}

// mayBeANeighbours is true of a server that appeared while we were at work, although we did not order it.
func (v *View) mayBeANeighbours(s *Server) bool {
	return s.Origin == server.Presumed && !s.HadNode() && s.CreatedAt.After(v.activatedAt.Add(listLag))
}

// worthReporting leaves out the unclaimed servers whose labels name another cluster.
func (v *View) worthReporting(s *Server) bool {
	return v.identity.Match(&s.Server.Server) != model.OtherName
}

// unclaimedStatus lists the servers that cost money, may once have been ours, and are not counted.
func (v *View) unclaimedStatus() (list []status.Unclaimed) {
	for _, p := range v.pools {
		for s := range p.unclaimed {
			if !v.worthReporting(s) {
				continue
			}
			why := "it has this cluster's identity, but no Node here"
			if match := v.identity.Match(&s.Server.Server); match == model.Unlabelled {
				why = "it has no cluster's identity, and no Node here"
			} else if match == model.OtherUID {
				why = "it is from another cluster, or from before this one was rebuilt"
			}
			price, _ := v.price(s.Offering, s.IPv4.IsValid())
			list = append(list, status.Unclaimed{
				Name: s.Name, ID: s.ID, Pool: s.Pool, Created: s.CreatedAt, Cluster: s.Cluster, ClusterUID: s.ClusterUID,
				Reason: why, HourlyCost: price.Hourly.Float(), MonthlyCost: price.Monthly.Float(),
			})
		}
	}
	slices.SortFunc(list, func(a, b status.Unclaimed) int { return cmp.Compare(a.ID, b.ID) })
	return list
}
