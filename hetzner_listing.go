package hetzner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch"
)

const (
	// Listings cost 120 requests an hour at most, up to 500 servers. They only
	// show what others did: our own changes reach the cache at once.
	intervalPerPage = 30 * time.Second
	minListInterval = time.Minute
	maxListInterval = 5 * time.Minute
	secondListing   = 20 * time.Second
	// listLag is how long a listing may trail a create or a delete before we ask why.
	listLag       = 30 * time.Second
	graveLifetime = time.Hour
	// maxConfirmed bounds what a listing that is wrongly empty can cost.
	maxConfirmed = 50
)

var errListShifted = errors.New("servers came or went between pages")

// list brings the cache up to date, and returns when to do so again. A listing
// only adds: that a server is gone takes a read of that server to prove.
func (m *manager) list(ctx context.Context) (time.Duration, error) {
	var pools []*pool
	var first bool
	m.locked(func() { pools, first = slices.Clone(m.pools), !m.active })
	began := time.Now()

	pages, doubted, err := m.readPages(ctx, pools)
	// A delete between two pages hides a living server, and there is no record yet to miss it by.
	for again := 0; first && errors.Is(err, errListShifted) && again < 2; again++ {
		pages, doubted, err = m.readPages(ctx, pools)
	}
	if errors.Is(err, errListShifted) {
		err = nil
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	m.locked(func() { doubted = append(doubted, m.endListing(pools, began, err)...) })
	if err != nil {
		return 0, err
	}

	m.confirmAll(ctx, doubted)
	return min(max(time.Duration(pages)*intervalPerPage, minListInterval), maxListInterval), nil
}

func (m *manager) confirmAll(ctx context.Context, ids []int64) {
	for _, id := range ids[:min(len(ids), maxConfirmed)] {
		found, err := m.launcher.Get(ctx, id)
		if err != nil {
			return // The next listing raises the same doubt.
		}
		m.locked(func() { m.confirm(id, found) })
	}
}

// readPages takes each page in as it comes, so that one at most is in memory.
// It returns the ids of servers that are listed although we think them gone.
func (m *manager) readPages(ctx context.Context, pools []*pool) (pages int, revenants []int64, err error) {
	if len(pools) == 0 {
		return 0, nil, nil
	}
	// The loader lets only valid label values through as names, so none can alter the selector.
	names := make([]string, len(pools))
	for i, p := range pools {
		names[i] = p.name
	}
	opts := hcloud.ServerListOpts{Sort: []string{"id:asc"}, ListOpts: hcloud.ListOpts{
		Page: 1, PerPage: api.PageSize,
		LabelSelector: fmt.Sprintf("%s in (%s)", config.PoolLabel, strings.Join(names, ",")),
	}}

	var shifted error
	for total, seen := -1, 0; ; opts.Page++ {
		servers, resp, err := m.client.Server.List(ctx, opts)
		if err != nil {
			return 0, nil, fmt.Errorf("list servers: %w", err)
		}
		m.locked(func() {
			for _, found := range servers {
				if grave, buried := m.servers.graves[found.ID]; !buried {
					m.takeIn(found)
				} else if time.Since(grave.at) > listLag {
					revenants = append(revenants, found.ID)
				}
			}
		})
		seen += len(servers)
		page := resp.Meta.Pagination
		if page == nil {
			return opts.Page, revenants, nil
		}
		last := page.NextPage <= opts.Page
		if (total >= 0 && page.TotalEntries != total) || (last && seen < page.TotalEntries) {
			shifted = errListShifted
		}
		if last {
			return opts.Page, revenants, shifted
		}
		total = page.TotalEntries
	}
}

// endListing records the outcome, and returns the ids of servers that the listing lacked.
func (m *manager) endListing(pools []*pool, began time.Time, err error) (missing []int64) {
	switch {
	case err != nil && (m.listErr == nil || api.Classify(err) != api.Classify(m.listErr)):
		m.log.Error(err, "Cannot list servers; keeping the last good state and retrying")
	case err == nil && m.listErr != nil:
		m.log.Info("Listing servers works again")
	}
	if m.listErr = err; err != nil {
		return nil
	}
	m.listedAt = time.Now()
	for _, p := range pools {
		p.listed = true
	}
	maps.DeleteFunc(m.servers.graves, func(_ int64, g grave) bool { return time.Since(g.at) > graveLifetime })
	for id, s := range m.servers.byID {
		if s.deletion == nil && s.heardAt.Before(began) && began.Sub(s.created) > listLag {
			missing = append(missing, id)
		}
	}
	slices.Sort(missing)
	return missing
}

// confirm acts on a fresh read of one server, which is nil if it is gone.
func (m *manager) confirm(id int64, found *hcloud.Server) {
	s := m.servers.byID[id]
	switch {
	case found != nil:
		grave, buried := m.servers.graves[id]
		delete(m.servers.graves, id)
		// A failed server is left to recovery, since it may have joined meanwhile.
		if s = m.takeIn(found); s != nil && buried && grave.drained {
			m.log.Info("A deleted server is still there; deleting it again", "pool", s.pool.name, "server", s.name)
			m.beginDeletion(s, &deletion{drained: true})
		}
	case s != nil && s.stage == launching && !s.joined:
		m.fail(s, launch.ErrGone)
	case s != nil && s.deletion == nil:
		m.log.Info("Server was deleted by someone else", "pool", s.pool.name, "server", s.name)
		m.servers.advance(s, gone)
	}
}

// poolOf returns the pool that a server's labels put it in, or nil.
func (m *manager) poolOf(found *hcloud.Server) *pool {
	if cluster := found.Labels[config.ClusterLabel]; cluster != "" && cluster != m.cfg.ClusterName {
		return nil
	}
	return m.byPool[found.Labels[config.PoolLabel]]
}

// takeIn adds or updates the record of a server, and returns it if the server is ours.
func (m *manager) takeIn(found *hcloud.Server) *server {
	p, s := m.poolOf(found), m.servers.byID[found.ID]
	if s != nil && s.pool != p {
		m.log.Info("Server was relabelled and has left its pool", "pool", s.pool.name, "server", s.name)
		m.servers.release(s)
		s = nil
	}
	if p == nil {
		return nil
	}
	if t := found.ServerType; t != nil && m.typesInUse[t.Name] == nil {
		m.typesInUse[t.Name] = t
	}

	if s == nil {
		if order := m.servers.named(found.Name); order != nil && order.id == 0 {
			return nil // Its create is still open, and adopts it.
		}
		s = &server{name: found.Name, pool: p, stage: settled, created: found.Created, cohort: found.Created, found: true}
		s.blindIn, s.blindUntil = m.loop, time.Now()
		s.unexamined = launch.Flow(found.Labels[config.LaunchLabel]).Known()
	}
	m.servers.update(s, found)
	to := s.stage
	if found.Status == hcloud.ServerStatusDeleting {
		to = deleting
	} else if to == deleting && s.deletion == nil {
		to = settled
	}

	// With a cluster name, a server without one is ours only once its Node is seen here.
	var group *NodeGroup
	if s.group != nil || found.Labels[config.ClusterLabel] == m.cfg.ClusterName {
		group = m.groupFor(s)
	}
	m.servers.move(s, to, group)
	return s
}
