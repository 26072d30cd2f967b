package fleet

import (
	"maps"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/ownership"
)

const tombstoneLifetime = time.Hour

// Listing is one listing of servers. It only adds: that a server is gone takes a
// read of that server to prove.
type Listing struct {
	// Pools names the pools to list.
	Pools []string
	// Everything also asks for the servers of pools that we do not know.
	Everything bool
	// First is true while the autoscaler waits for it.
	First bool

	began time.Time
	// reappeared holds the servers that are listed although we think them gone.
	reappeared []int64
}

// BeginListing says what to list.
func (f *Fleet) BeginListing(now time.Time) *Listing {
	return &Listing{Pools: slices.Sorted(maps.Keys(f.byPool)), Everything: f.listEverything, First: f.mode == loading, began: now}
}

// PageListed takes in one page.
func (f *Fleet) PageListed(l *Listing, page []model.Server, now time.Time) {
	for _, listed := range page {
		if t, gone := f.tombstones[listed.ID]; !gone {
			f.upsert(listed, now)
		} else if now.Sub(t.at) > ownership.ListLag {
			l.reappeared = append(l.reappeared, listed.ID)
		}
	}
}

// ListingFailed records why there is no listing.
func (f *Fleet) ListingFailed(problem string) {
	if f.listProblem == "" {
		f.emit(Notice{Topic: notice.ListingFailed, Detail: problem})
	}
	f.listProblem = problem
}

// ListingEnded takes in the end of a listing of so many pages, and returns the time until the next.
func (f *Fleet) ListingEnded(l *Listing, pages int, now time.Time) time.Duration {
	var doubtful []int64
	if f.listProblem != "" {
		f.emit(Notice{Topic: notice.ListingWorks})
	}
	f.listProblem, f.listedAt = "", l.began
	if l.Everything && !l.began.Before(f.activatedAt) {
		f.listEverything = false
	}
	for _, p := range f.pools {
		p.listed = p.listed || l.Everything || slices.Contains(l.Pools, p.Spec.Name)
		f.noteUsable(p, now)
	}
	if f.mode == loading {
		f.emit(Run{Job: ReadCatalog})
	}
	maps.DeleteFunc(f.tombstones, func(_ int64, t tombstone) bool { return now.Sub(t.at) > tombstoneLifetime })
	for id, s := range f.byID {
		switch {
		case s.Phase().Doomed() || !s.ReadAt.Before(l.began) || l.began.Sub(s.KnownAt) <= ownership.ListLag:
		case s.Phase() == server.Unclaimed:
			f.apply(s, server.Vanished, now)
		default:
			doubtful = append(doubtful, id)
		}
	}
	slices.Sort(doubtful)
	f.doubted = slices.Concat(l.reappeared, doubtful)
	if len(f.doubted) > 0 {
		f.emit(Run{Job: ConfirmServers})
	}
	booting := slices.ContainsFunc(f.pools, func(p *pool) bool { return len(p.pending) > 0 })
	return ownership.ListInterval(pages, l.First, booting || f.nodes.Problem() != "")
}

// doubt has a server read afresh.
func (f *Fleet) doubt(id int64) {
	f.doubted = append(f.doubted, id)
	f.emit(Run{Job: ConfirmServers})
}

// NextDoubted returns a server to read, or 0.
func (f *Fleet) NextDoubted() (id int64) {
	if len(f.doubted) > 0 {
		id, f.doubted = f.doubted[0], f.doubted[1:]
	}
	return id
}

// ServerRead takes in a fresh read of one server, and reports whether it is in one of our pools.
func (f *Fleet) ServerRead(read model.Server, now time.Time) bool {
	s := f.upsert(read, now)
	delete(f.tombstones, read.ID)
	return s != nil
}

// ServerMissing records that a read has shown the server to be gone.
func (f *Fleet) ServerMissing(id int64, now time.Time) {
	switch s := f.byID[id]; {
	case s == nil:
	case s.Phase().Doomed():
		f.DeleteSucceeded(s, now)
	case s.Phase() == server.Starting:
		f.launchFailed(s, backoff.Failure{Reason: status.StartFailed, Message: "server " + s.Name + " was deleted by someone else"}, true, now)
	default:
		if s.Phase().Counted() {
			f.tellOfRemoval(s, nil, now)
		}
		f.apply(s, server.Vanished, now)
	}
}

// upsert adds or updates the record of a server. It returns nil for one that is in none of our pools.
func (f *Fleet) upsert(listed model.Server, now time.Time) *Server {
	s := f.byID[listed.ID]
	if s != nil && (s.Pool != listed.Pool || s.Cluster != listed.Cluster || s.ClusterUID != listed.ClusterUID || s.Trial != listed.Trial) {
		f.notify(notice.LeftPool, s, "its labels were changed")
		f.apply(s, server.Vanished, now)
		delete(f.tombstones, s.ID)
		s = nil
	}
	if s == nil {
		s = f.discover(listed, now)
	}
	if s == nil {
		return nil
	}
	firstRead := s.ReadAt.Before(f.activatedAt)
	f.update(s, listed, now)

	if s.Phase() == server.Unclaimed {
		f.claim(s, firstRead, now)
	}
	switch {
	case s.Status == model.Deleting:
		f.matchNode(s, now)
		f.apply(s, server.ListedDeleting, now)
		return s
	case s.Phase() == server.DeletedByOther:
		f.apply(s, server.ListedAlive, now)
	case s.Phase() == server.Discarding && s.deletion.UnlessStarted && s.Status == model.Running:
		f.notify(notice.DeleteCancelled, s, "it has started after all")
		s.SlowUntil = now
		f.apply(s, server.StartedLate, now)
	}
	if s.Phase() != server.Ready {
		f.matchNode(s, now)
	}
	return s
}
