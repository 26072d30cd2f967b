package api_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func newClient(base http.RoundTripper) *api.Client {
	return api.New(sim.Token, sim.Endpoint, 0.2, base)
}

func read(ctx context.Context, c *api.Client) error {
	_, _, err := c.Server.GetByID(ctx, 1)
	return err
}

func poll(ctx context.Context, c *api.Client) error {
	_, _, err := c.Action.List(ctx, hcloud.ActionListOpts{ID: []int64{1}})
	return err
}

// hammer calls as fast as the budget allows, and counts the calls that were answered.
func hammer(t *testing.T, c *api.Client, d time.Duration, call func(context.Context, *api.Client) error) (n int) {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	defer cancel()
	for call(ctx, c) == nil {
		n++
	}
	return n
}

func TestBelowTheReserveHalfOfTheRefillIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(sim.Options{})
		client := newClient(cloud)
		cloud.SetRemaining(sim.MainBucket, 1000)
		assert.InDelta(t, 280, hammer(t, client, time.Millisecond, read), 2, "all above the reserve of 720 is free")

		cloud.SetRemaining(sim.MainBucket, 100)
		assert.InDelta(t, 300, hammer(t, client, 10*time.Minute, read), 2)
		assert.InDelta(t, 400, cloud.Remaining(sim.MainBucket), 2)
		assert.InDelta(t, 400, client.Budget()[0].Remaining, 2)
		assert.Zero(t, cloud.Counts().Status(http.StatusTooManyRequests))
	})
}

func TestActionsHaveTheirOwnBudgetOnlyIfTheProjectSaysSo(t *testing.T) {
	for _, c := range []struct {
		limit   sim.RateLimit
		buckets int
		paced   bool
	}{{sim.TwoBuckets, 2, false}, {sim.OneBucket, 1, true}} {
		synctest.Test(t, func(t *testing.T) {
			cloud := sim.New(sim.Options{RateLimit: c.limit, ReadLatency: 100 * time.Millisecond})
			client := newClient(cloud)
			cloud.SetRemaining(sim.MainBucket, 50)
			require.NoError(t, read(t.Context(), client))
			assert.Equal(t, c.paced, hammer(t, client, 20*time.Second, poll) <= 10)
			assert.Len(t, client.Budget(), c.buckets)
		})
	}
}

func TestUrgentRequestsGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(sim.Options{})
		client := newClient(cloud)
		cloud.SetRemaining(sim.MainBucket, 10)
		require.NoError(t, read(t.Context(), client))
		cloud.ResetRequests()
		var calls sync.WaitGroup
		for id, priority := range []api.Priority{api.Routine, api.Launching, api.Deleting, api.Launching} {
			calls.Go(func() {
				_, _, err := client.Server.GetByID(api.WithPriority(t.Context(), priority), int64(id+1))
				assert.NoError(t, err)
			})
			synctest.Wait()
		}
		calls.Wait()
		var order []int64
		for _, r := range cloud.Requests() {
			order = append(order, r.ID)
		}
		assert.Equal(t, []int64{3, 2, 4, 1}, order)
	})
}

func TestRateLimitIsWaitedOutAndNeverShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(sim.Options{RateLimit: sim.NoRateLimit})
		cloud.Inject(sim.Fault{For: time.Minute, Refusal: &sim.Refusal{Status: http.StatusTooManyRequests, Message: sim.Token[:32]}})
		_, _, err := newClient(cloud).Server.Create(t.Context(), hcloud.ServerCreateOpts{
			Name: "a", ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "debian-13"},
		})
		require.NoError(t, err)
		assert.Len(t, cloud.Servers(), 1)
		assert.LessOrEqual(t, cloud.Counts().Status(http.StatusTooManyRequests), 8)
	})
}

func TestGuardIsAskedAfterTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(sim.Options{})
		client := newClient(cloud)
		cloud.SetRemaining(sim.MainBucket, 10)
		require.NoError(t, read(t.Context(), client))
		began, tooLate := time.Now(), errors.New("too late")
		require.ErrorIs(t, read(api.WithGuard(t.Context(), func() error {
			if time.Since(began) > time.Second {
				return tooLate
			}
			return nil
		}), client), tooLate)
		assert.Equal(t, 1, cloud.Counts().Total())
	})
}

func TestEveryRequestHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(sim.Options{})
		cloud.Inject(sim.Fault{Hang: sim.Forever})
		began := time.Now()
		require.ErrorIs(t, read(t.Context(), newClient(cloud)), context.DeadlineExceeded)
		assert.Equal(t, 30*time.Second, time.Since(began))
	})
}
