package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// retryListing is the longest wait after a listing has failed.
	retryListing = time.Minute
	// pageAttempts keeps one failed request from costing all the pages before it.
	pageAttempts = 4
	// longestSelector keeps the URL well within what any proxy takes.
	longestSelector = 1 << 10
	// maxFalseDoubts bounds what a listing that is wrongly empty can cost.
	maxFalseDoubts = 10
)

var errListShifted = errors.New("servers came or went between pages")

func (w *Workers) listServers() (time.Duration, error) {
	w.identify()
	var listing *fleet.Listing
	w.Store.Update(func(f *fleet.Fleet, now time.Time) { listing = f.BeginListing(now) })

	pages, err := w.readPages(listing)
	// A delete between pages can hide a server. The fleet is still empty, so list again.
	for again := 0; listing.First && errors.Is(err, errListShifted) && again < 2; again++ {
		pages, err = w.readPages(listing)
	}
	if err != nil && !errors.Is(err, errListShifted) {
		w.update(func(f *fleet.Fleet, _ time.Time) { f.ListingFailed(err.Error()) })
		if listing.First {
			return tickInterval, err
		}
		return retryListing, err
	}

	var next time.Duration
	w.update(func(f *fleet.Fleet, now time.Time) { next = f.ListingEnded(listing, pages, now) })
	return next, nil
}

// confirmServers reads the servers that may be gone. The next listing raises any doubt that is left.
func (w *Workers) confirmServers() (time.Duration, error) {
	for found := 0; found < maxFalseDoubts; {
		var id int64
		if w.update(func(f *fleet.Fleet, _ time.Time) { id = f.NextDoubted() }); id == 0 {
			break
		}
		err := w.ReadServer(w.ctx, id)
		if !ask(w, func(v *fleet.View) bool { return v.Leaving(id) }) && !errors.Is(err, fleet.ErrNotAMember) {
			found++
		}
	}
	return never, nil
}

// readPages hands each page over as it comes, so that one at most is in memory.
func (w *Workers) readPages(listing *fleet.Listing) (pages int, err error) {
	selector := model.PoolLabel
	if !listing.Everything {
		if len(listing.Pools) == 0 {
			return 0, nil
		}
		// Each name is a valid label value, so none can alter the selector.
		if names := strings.Join(listing.Pools, ","); len(names) <= longestSelector {
			selector += " in (" + names + ")"
		}
	}
	opts := hcloud.ServerListOpts{Sort: []string{"id:asc"}, ListOpts: hcloud.ListOpts{Page: 1, PerPage: api.PageSize, LabelSelector: selector}}

	var shifted error
	for total, seen := -1, 0; ; opts.Page++ {
		servers, resp, err := w.Client.Server.List(w.ctx, opts)
		for attempt := 1; err != nil && opts.Page > 1 && attempt < pageAttempts && api.Classify(err).Retryable() && api.Sleep(w.ctx, api.Pause(attempt)/4) == nil; attempt++ {
			servers, resp, err = w.Client.Server.List(w.ctx, opts)
		}
		if err != nil {
			return 0, fmt.Errorf("list servers: %w", err)
		}
		w.update(func(f *fleet.Fleet, now time.Time) { f.PageListed(listing, describe(f, servers...), now) })
		seen += len(servers)
		page := resp.Meta.Pagination
		if page == nil {
			return opts.Page, nil
		}
		last := page.NextPage <= opts.Page
		if (total >= 0 && page.TotalEntries != total) || (last && seen < page.TotalEntries) {
			shifted = errListShifted
		}
		if last {
			return opts.Page, shifted
		}
		total = page.TotalEntries
	}
}

// ReadServer tells the fleet how one server is now. It returns fleet.ErrNotAMember
// for one that exists and is in none of our pools.
func (w *Workers) ReadServer(ctx context.Context, id int64) error {
	found, err := w.launcher.Get(ctx, id)
	if err != nil {
		return err
	}
	w.update(func(f *fleet.Fleet, now time.Time) {
		if found == nil {
			f.ServerMissing(id, now)
		} else if !f.ServerRead(describe(f, found)[0], now) {
			err = fleet.ErrNotAMember
		}
	})
	return err
}

// describe converts servers, and tells the fleet of types that are new to it.
func describe(f *fleet.Fleet, servers ...*hcloud.Server) []model.Server {
	described := make([]model.Server, len(servers))
	for i, s := range servers {
		described[i] = catalog.DescribeServer(s)
		if inUse := f.TypesInUse(); s.ServerType != nil && inUse[s.ServerType.Name] == nil {
			inUse[s.ServerType.Name] = catalog.DescribeType(s.ServerType)
		}
	}
	return described
}
