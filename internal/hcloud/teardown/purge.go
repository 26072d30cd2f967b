package teardown

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/sync/errgroup"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	parallelDeletes = 16
	rounds          = 10
	pollInterval    = 2 * time.Second
	// idsPerRequest is the most actions that the API answers for.
	idsPerRequest = 25
	// slowestDelete outlasts a delete action, which takes up to 16 seconds. It is
	// the wait for one whose id we do not have.
	slowestDelete = 20 * time.Second
	actionTimeout = 2 * time.Minute
)

var errUnfinished = errors.New("its delete action was not seen to end within " + actionTimeout.String())

// Purge deletes the plan's servers and then its placement groups. It returns nil only if the delete
// actions have ended and a fresh listing shows nothing left. progress is told of each accepted delete.
func Purge(ctx context.Context, client *api.Client, plan Plan, progress func(done, all int)) error {
	p := purge{client: client, failures: map[int64]error{}, accepted: map[int64]bool{}, running: map[int64]int64{}}
	p.progress = func() { progress(len(p.accepted), len(plan.Servers)) }
	left := plan.Servers
	for round := 0; round < rounds && p.delete(ctx, left); round++ {
		if err := p.await(ctx); err != nil {
			return err
		}
		listed, err := List(ctx, client, model.PriceList{})
		if err != nil {
			return err
		}
		left = where(listed, plan.includes)
		for _, s := range left {
			if !slices.ContainsFunc(plan.Servers, func(shown Server) bool { return shown.ID == s.ID }) {
				return fmt.Errorf("server %s is new, so the autoscaler is still running; stop it and purge again", text.Printable(s.Name))
			}
		}
	}
	var errs []error
	for _, s := range plan.Servers {
		if errors.Is(p.failures[s.ID], errUnfinished) || slices.ContainsFunc(left, func(l Server) bool { return l.ID == s.ID }) {
			errs = append(errs, fmt.Errorf("server %s is left: %w", text.Printable(s.Name), p.why(s)))
		}
	}
	for _, g := range plan.Groups {
		if err := p.deleteGroup(ctx, g.ID, len(errs) == 0); err != nil {
			errs = append(errs, fmt.Errorf("placement group %s is left: %w", text.Printable(g.Name), err))
		}
	}
	return errors.Join(append(errs, plan.Incomplete())...)
}

type purge struct {
	client   *api.Client
	progress func()

	mu sync.Mutex
	// failures holds what went wrong in the last attempt at each server.
	failures map[int64]error
	accepted map[int64]bool
	// running maps each unfinished delete action to its server.
	running map[int64]int64
	// quietAt is when the deletes that gave us no action will have ended.
	quietAt time.Time
}

// delete reports whether it has tried anything.
func (p *purge) delete(ctx context.Context, servers []Server) bool {
	servers = where(servers, func(s Server) bool { return !s.Protected && worthTrying(p.failures[s.ID]) })
	var deletes errgroup.Group
	deletes.SetLimit(parallelDeletes)
	for _, s := range servers {
		deletes.Go(func() error {
			result, _, err := p.client.Server.DeleteWithResult(ctx, &hcloud.Server{ID: s.ID})
			p.record(s.ID, result, err)
			return nil
		})
	}
	_ = deletes.Wait() // Each failure is recorded.
	return len(servers) > 0
}

// worthTrying holds after a failed action too, since that brings the server back.
func worthTrying(last error) bool {
	_, actionFailed := errors.AsType[hcloud.ActionError](last)
	return last == nil || actionFailed || (api.Classify(last).Retryable() && !errors.Is(last, errUnfinished))
}

func (p *purge) record(server int64, result *hcloud.ServerDeleteResult, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && result.Action != nil {
		p.running[result.Action.ID] = server
	} else if worthTrying(err) || hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
		p.quietAt = time.Now().Add(slowestDelete)
	}
	if hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
		err = nil
	}
	p.failures[server] = err
	if err == nil && !p.accepted[server] {
		p.accepted[server] = true
		p.progress()
	}
}

// await waits for the delete actions. A server leaves the listing at once, but
// holds its network and its placement group until its action has ended.
func (p *purge) await(ctx context.Context) error {
	for deadline := time.Now().Add(actionTimeout); len(p.running) > 0 && time.Now().Before(deadline); {
		if err := api.Sleep(ctx, pollInterval); err != nil {
			return err
		}
		p.poll(ctx)
	}
	for _, server := range p.running {
		p.failures[server] = errUnfinished
	}
	clear(p.running)
	return api.Sleep(ctx, time.Until(p.quietAt))
}

// poll reads the oldest actions first, and stops where they still run, as the later ones will too.
func (p *purge) poll(ctx context.Context) {
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(p.running)), idsPerRequest) {
		actions, _, err := p.client.Action.List(ctx, hcloud.ActionListOpts{ID: ids})
		if err != nil {
			return // A failed poll says nothing, and the next may work.
		}
		before := len(p.running)
		for _, a := range actions {
			if a.Status == hcloud.ActionStatusError {
				p.failures[p.running[a.ID]] = hcloud.ActionError{Code: a.ErrorCode, Message: a.ErrorMessage}
			}
			if a.Status == hcloud.ActionStatusError || a.Status == hcloud.ActionStatusSuccess {
				delete(p.running, a.ID)
			}
		}
		if len(p.running) == before {
			return
		}
	}
}

func (p *purge) why(s Server) error {
	switch {
	case s.Protected:
		return errors.New("it is protected against deletion")
	case p.failures[s.ID] != nil:
		return p.failures[s.ID]
	}
	return errors.New("Hetzner still lists it") //nolint:staticcheck // A name.
}

// deleteGroup can wait for members that someone else deleted just before the purge.
func (p *purge) deleteGroup(ctx context.Context, id int64, wait bool) error {
	g, err := api.Retry(ctx, func() (*hcloud.PlacementGroup, error) {
		g, _, err := p.client.PlacementGroup.GetByID(ctx, id)
		return g, err
	})
	switch {
	case g == nil:
		return err
	case len(g.Servers) > 0 && wait:
		if err := api.Sleep(ctx, slowestDelete); err != nil {
			return err
		}
		return p.deleteGroup(ctx, id, false)
	case len(g.Servers) > 0:
		return errors.New("it still holds " + text.Count(len(g.Servers), "server"))
	}
	_, err = api.Retry(ctx, func() (*hcloud.Response, error) { return p.client.PlacementGroup.Delete(ctx, g) })
	if hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
		return nil
	}
	return err
}
