// Package ownership judges which servers with a pool's label are this cluster's.
//
// A server is ours if this process created it, or if a Node of this cluster has its
// provider id. Our identity on it is enough only while it may still be joining, since two
// clusters can share one. Any other server may be a neighbour's: it is not counted, not
// shown to the autoscaler and never deleted. Nor is one that `try` has booted.
package ownership

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
)

// ListLag is how long a listing may trail a create or a delete.
const ListLag = 30 * time.Second

// Rules judge the servers of one pool.
type Rules struct {
	model.Identity
	// ActivatedAt is when this process began to work.
	ActivatedAt time.Time
	// JoinWindow is the age up to which a server may still join.
	JoinWindow  time.Duration
	PoolRemoved bool
}

// WorthFollowing judges a server of a pool that is not in the configuration.
func WorthFollowing(id model.Identity, s *model.Server) bool {
	if s.Cluster == "" {
		return s.Pool != "" && s.Flow.Known()
	}
	return s.Pool != "" && (s.Cluster == id.Name || id.Match(s) == model.SameUID)
}

// MayBeFromBefore reports whether an earlier process of ours may have launched
// the server, and it may still join. One that is newer than our work is not from before.
func (r Rules) MayBeFromBefore(s *model.Server, now time.Time) bool {
	return s.Flow.Known() && !s.Trial && now.Sub(s.CreatedAt) < r.JoinWindow && s.CreatedAt.Before(r.ActivatedAt.Add(ListLag))
}

// OriginOf judges a server that this process did not order and that has no Node here,
// at the first read of it since we began to work.
func (r Rules) OriginOf(s *model.Server, now time.Time) server.Origin {
	match, fromBefore := r.Match(s), r.MayBeFromBefore(s, now)
	// An earlier process may have left it switched off, which only its history can tell.
	unfinished := s.Flow.Known() && s.Status != model.Running
	switch {
	case s.Trial:
	case match == model.SameUID && fromBefore:
		return server.Labelled
	case match == model.Unlabelled && fromBefore && !r.PoolRemoved:
		return server.Presumed
	case (match == model.SameUID || match == model.SameName) && (unfinished || now.Sub(s.CreatedAt) < r.JoinWindow):
		return server.Presumed
	}
	return server.Unknown
}

// TooLate reports whether a server that was only presumed ours is past its time to join.
func (r Rules) TooLate(s *server.Server, now time.Time) bool {
	beingExamined := s.Phase() == server.Starting || (s.Phase() == server.Inherited && !s.HasRun())
	return s.Origin == server.Presumed && !beingExamined && s.Age(now) > r.JoinWindow
}

// MayBeANeighbours is true of a server that appeared while we were at work, although we did not order it.
func (r Rules) MayBeANeighbours(s *server.Server) bool {
	return s.Origin == server.Presumed && !s.HadNode() && s.CreatedAt.After(r.ActivatedAt.Add(ListLag))
}

// WhyNot says why an unclaimed server is not taken for this cluster's. It is
// empty for one whose labels name another cluster, which is not worth a report.
func WhyNot(id model.Identity, s *model.Server) string {
	match := id.Match(s)
	if s.Trial && (match == model.SameName || match == model.SameUID) {
		return "`try` has booted it; if that has ended, `purge --trials` deletes it"
	}
	switch match {
	case model.Unlabelled:
		return "it has no cluster's identity, and no Node here"
	case model.OtherUID:
		return "it is from another cluster, or from before this one was rebuilt"
	case model.SameName, model.SameUID:
		return "it has this cluster's identity, but no Node here"
	case model.OtherName:
	}
	return ""
}

// Report describes an unclaimed server for the status, if it is worth that.
func Report(id model.Identity, s *model.Server, catalog *cost.Catalog) (status.Unclaimed, bool) {
	price, _ := catalog.Price(s.Offering, s.IPv4.IsValid())
	why := WhyNot(id, s)
	return status.Unclaimed{
		Name: s.Name, ID: s.ID, Pool: s.Pool, Created: s.CreatedAt, Cluster: s.Cluster, ClusterUID: s.ClusterUID,
		Reason: why, HourlyCost: price.Hourly.Float(), MonthlyCost: price.Monthly.Float(),
	}, why != ""
}
