package allot

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// NewGroupAge is how long an empty group is left to the process that made it.
const NewGroupAge = time.Minute

type groupRoom struct {
	id   int64
	free int
}

// OwnGroups lists the groups that were made for the cluster with that identity, which may be empty.
func OwnGroups(ctx context.Context, client *api.Client, identity string) ([]*hcloud.PlacementGroup, error) {
	groups, err := client.PlacementGroup.AllWithOpts(ctx, hcloud.PlacementGroupListOpts{ListOpts: hcloud.ListOpts{LabelSelector: model.PlacementLabel}})
	if err != nil {
		return nil, fmt.Errorf("list placement groups: %w", err)
	}
	return slices.DeleteFunc(groups, func(g *hcloud.PlacementGroup) bool {
		return g.Labels[model.PlacementLabel] == "" || g.Labels[model.ClusterLabel] != identity
	}), nil
}

func (b *Batch) assignGroup(ctx context.Context, opts *hcloud.ServerCreateOpts) error {
	if opts.PlacementGroup != nil || (!b.pool.AutoPlacement && len(b.pool.PlacementGroups) == 0) {
		return nil
	}
	if b.room == nil {
		if err := b.readGroups(ctx); err != nil {
			return err
		}
	}
	at := slices.IndexFunc(b.room, func(g *groupRoom) bool { return g.free > 0 })
	if at < 0 {
		if !b.pool.AutoPlacement {
			return fmt.Errorf("%w among the pool's placementGroups", ErrGroupsFull)
		}
		id, err := b.createGroup(ctx)
		if err != nil {
			return err
		}
		at, b.room = len(b.room), append(b.room, &groupRoom{id, model.PlacementGroupSize})
	}
	b.room[at].free--
	opts.PlacementGroup = &hcloud.PlacementGroup{ID: b.room[at].id}
	return nil
}

func (b *Batch) readGroups(ctx context.Context) error {
	groups, err := api.Retry(ctx, func() ([]*hcloud.PlacementGroup, error) {
		if b.pool.AutoPlacement {
			return OwnGroups(ctx, b.client, b.identity)
		}
		return b.client.PlacementGroup.All(ctx)
	})
	if err != nil {
		return err
	}
	b.room = []*groupRoom{}
	for _, g := range groups {
		listed := slices.Contains(b.pool.PlacementGroups, g.Name) || slices.Contains(b.pool.PlacementGroups, strconv.FormatInt(g.ID, 10))
		if listed || (b.pool.AutoPlacement && g.Labels[model.PoolLabel] == b.pool.Name) {
			b.room = append(b.room, &groupRoom{g.ID, model.PlacementGroupSize - len(g.Servers)})
		}
	}
	return nil
}

// createGroup keeps one name through its attempts, so that a lost reply makes no second group.
func (b *Batch) createGroup(ctx context.Context) (int64, error) {
	opts := hcloud.PlacementGroupCreateOpts{
		Name: b.pool.Name + "-" + strings.ToLower(rand.Text()[:8]), Type: hcloud.PlacementGroupTypeSpread,
		Labels: map[string]string{model.PlacementLabel: "auto", model.PoolLabel: b.pool.Name},
	}
	if b.identity != "" {
		opts.Labels[model.ClusterLabel] = b.identity
	}
	group, err := api.Retry(ctx, func() (*hcloud.PlacementGroup, error) {
		result, _, err := b.client.PlacementGroup.Create(ctx, opts)
		if hcloud.IsError(err, hcloud.ErrorCodeUniquenessError) {
			result.PlacementGroup, _, err = b.client.PlacementGroup.GetByName(ctx, opts.Name)
		}
		if err == nil && result.PlacementGroup == nil {
			err = errors.New("it is not listed yet")
		}
		return result.PlacementGroup, err
	})
	switch {
	case api.Classify(err) == api.Quota:
		return 0, fmt.Errorf("%w, and the project may have no more groups", ErrGroupsFull)
	case err != nil:
		return 0, fmt.Errorf("create a placement group: %w", err)
	}
	return group.ID, nil
}

// lostGroup believes a refusal over the count, as Hetzner has refused a tenth server.
func (b *Batch) lostGroup(opts *hcloud.ServerCreateOpts, err error) bool {
	refusal, refused := errors.AsType[hcloud.Error](err)
	if !refused || opts.PlacementGroup == nil || !strings.Contains(strings.ToLower(refusal.Message), "placement group") ||
		(api.Classify(err) != api.Full && !strings.Contains(refusal.Message, "not found")) {
		return false
	}
	for _, g := range b.room {
		if g.id == opts.PlacementGroup.ID {
			g.free, opts.PlacementGroup = 0, nil
			return true
		}
	}
	return false
}

// RemoveEmptyGroups deletes our groups that hold no server. It reports whether to look again soon.
func (a *Allotter) RemoveEmptyGroups(ctx context.Context, identity string) (again bool, err error) {
	groups, err := OwnGroups(ctx, a.client, identity)
	for _, g := range groups {
		if len(g.Servers) > 0 {
			continue
		}
		if time.Since(g.Created) < NewGroupAge {
			again = true
			continue
		}
		busy, failure := a.removeIfEmpty(ctx, g.ID)
		again, err = again || busy, errors.Join(err, failure)
	}
	return again, err
}

func (a *Allotter) removeIfEmpty(ctx context.Context, id int64) (busy bool, err error) {
	if !a.filling.TryAcquire(everyBatch) {
		return true, nil
	}
	defer a.filling.Release(everyBatch)
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // Orders wait for the lock.
	defer cancel()
	g, _, err := a.client.PlacementGroup.GetByID(ctx, id)
	if g != nil && len(g.Servers) == 0 {
		_, err = a.client.PlacementGroup.Delete(ctx, g)
	}
	return false, err
}
