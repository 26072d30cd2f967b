package livecheck

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/ownership"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	pollInterval = 2 * time.Second
	// soon is as long as the provider lets Hetzner's state trail a create or a delete.
	soon = ownership.ListLag
	// patience goes past soon, so that the report can say by how much that was missed.
	patience = 3 * soon

	errActionUnread stopError = "an action could not be read"
)

// await waits until the actions have ended, or one has failed.
func (p *project) await(ctx context.Context, actions ...*hcloud.Action) error {
	return p.follow(ctx, actions, func(_, _ *hcloud.Action) {})
}

// follow is await that shows observe each two successive states of an action.
func (p *project) follow(ctx context.Context, actions []*hcloud.Action, observe func(before, after *hcloud.Action)) error {
	for {
		running := map[int64]*hcloud.Action{}
		for _, a := range actions {
			switch {
			case a == nil:
				return errActionUnread
			case a.Status == hcloud.ActionStatusError:
				return fmt.Errorf("action %s: %w", a.Command, hcloud.ActionError{Code: a.ErrorCode, Message: a.ErrorMessage})
			case a.Status != hcloud.ActionStatusSuccess:
				running[a.ID] = a
			}
		}
		if len(running) == 0 {
			return nil
		}
		if err := api.Sleep(ctx, pollInterval); err != nil {
			return err
		}
		poll := hcloud.ActionListOpts{ID: slices.Sorted(maps.Keys(running))}
		var err error
		actions, err = read(ctx, func() ([]*hcloud.Action, *hcloud.Response, error) { return p.client.Action.List(ctx, poll) })
		if err != nil {
			return fmt.Errorf("read actions: %w", err)
		}
		if len(actions) != len(running) {
			return errActionUnread
		}
		// The order by id puts a failed create before the start that it cancels.
		slices.SortFunc(actions, func(a, b *hcloud.Action) int { return cmp.Compare(a.ID, b.ID) })
		for _, a := range actions {
			observe(running[a.ID], a)
		}
	}
}

// condition is something that should soon be true.
type condition struct {
	name string
	met  func() (bool, error)
}

// timing says how long some conditions took.
type timing struct {
	late  bool
	times []string
}

// measure polls the conditions from now on, and adds the time at which each was met.
func (t *timing) measure(ctx context.Context, conditions ...condition) error {
	began := time.Now()
	for {
		var open []condition
		for _, c := range conditions {
			asked := time.Since(began)
			met, err := c.met()
			switch {
			case err != nil:
				return err
			case met:
				t.times = append(t.times, c.name+" after "+text.Duration(time.Since(began)))
			case asked >= patience:
				t.times = append(t.times, "not "+c.name+" after "+text.Duration(asked))
			default:
				open = append(open, c)
			}
			// Only a late "no" counts, since a late "yes" can come of a slow request.
			t.late = t.late || (!met && asked >= soon)
		}
		if len(open) == 0 {
			return nil
		}
		conditions = open
		if err := api.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func (t *timing) finding() Finding { return judge(!t.late, "%s", strings.Join(t.times, "; ")) }
