package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/sync/errgroup"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/allot"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	parallelDeletes = 16
	// settle outlasts a delete's action, which can fail and bring the server back.
	settle = 6 * time.Second
	rounds = 10
)

// Groups returns the placement groups that were made for the scope.
func (scope Scope) Groups(ctx context.Context, client *api.Client) ([]*hcloud.PlacementGroup, error) {
	groups, err := api.Retry(ctx, func() ([]*hcloud.PlacementGroup, error) { return allot.OwnGroups(ctx, client, scope.Cluster) })
	if scope.Unlabelled && err == nil {
		var more []*hcloud.PlacementGroup
		more, err = allot.OwnGroups(ctx, client, "")
		groups = append(groups, more...)
	}
	return slices.DeleteFunc(groups, func(g *hcloud.PlacementGroup) bool {
		return scope.Pool != "" && g.Labels[model.PoolLabel] != scope.Pool
	}), err
}

// Purge deletes the servers and then the scope's placement groups. It returns nil
// only if a fresh listing shows nothing left. progress is told of each delete.
func Purge(ctx context.Context, client *api.Client, scope Scope, servers []Server, progress func(done, all int)) error {
	p := purge{launcher: launch.New(client), progress: progress, results: map[int64]error{}, all: len(servers)}
	left := servers
	for round := 0; round < rounds && p.delete(ctx, left); round++ {
		if err := api.Sleep(ctx, settle); err != nil {
			return err
		}
		listed, err := List(ctx, client, model.PriceList{})
		if err != nil {
			return err
		}
		left = scope.Of(listed)
		for _, s := range left {
			if !slices.ContainsFunc(servers, func(shown Server) bool { return shown.ID == s.ID }) {
				return fmt.Errorf("server %s is new, so the autoscaler is still running; stop it and purge again", text.Printable(s.Name))
			}
		}
	}
	var errs []error
	for _, s := range left {
		errs = append(errs, fmt.Errorf("server %s is left: %w", text.Printable(s.Name), p.why(s)))
	}
	return errors.Join(append(errs, deleteGroups(ctx, client, scope))...)
}

type purge struct {
	launcher *launch.Launcher
	progress func(done, all int)
	all      int

	mu      sync.Mutex
	results map[int64]error
	done    int
}

// delete reports whether it has tried anything.
func (p *purge) delete(ctx context.Context, servers []Server) bool {
	servers = slices.DeleteFunc(slices.Clone(servers), func(s Server) bool {
		return s.Protected || (p.results[s.ID] != nil && !api.Classify(p.results[s.ID]).Retryable())
	})
	var deletes errgroup.Group
	deletes.SetLimit(parallelDeletes)
	for _, s := range servers {
		deletes.Go(func() error {
			err := p.launcher.Delete(ctx, s.ID)
			p.mu.Lock()
			defer p.mu.Unlock()
			if earlier, tried := p.results[s.ID]; err == nil && (!tried || earlier != nil) {
				p.done++
				p.progress(p.done, p.all)
			}
			p.results[s.ID] = err
			return nil
		})
	}
	_ = deletes.Wait() // Failures are in the results.
	return len(servers) > 0
}

func (p *purge) why(s Server) error {
	switch {
	case s.Protected:
		return errors.New("it is protected against deletion")
	case p.results[s.ID] != nil:
		return p.results[s.ID]
	}
	return errors.New("Hetzner still lists it") //nolint:staticcheck // A name.
}

func deleteGroups(ctx context.Context, client *api.Client, scope Scope) error {
	groups, err := scope.Groups(ctx, client)
	for _, g := range groups {
		failure := errors.New("it still holds " + text.Count(len(g.Servers), "server"))
		if len(g.Servers) == 0 {
			_, failure = api.Retry(ctx, func() (*hcloud.Response, error) { return client.PlacementGroup.Delete(ctx, g) })
		}
		if failure != nil && !hcloud.IsError(failure, hcloud.ErrorCodeNotFound) {
			err = errors.Join(err, fmt.Errorf("placement group %s is left: %w", text.Printable(g.Name), failure))
		}
	}
	return err
}
