package sim_test

import (
	"context"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestFaultsBeforeAndAfterTheEffect(t *testing.T) {
	for _, tt := range []struct {
		fault sim.Fault
		want  error
	}{
		{sim.Fault{Refusal: sim.ProxyError}, hcloud.ErrStatusCode},
		{sim.Fault{Drop: true}, syscall.ECONNRESET},
		{sim.Fault{Hang: sim.Forever}, context.DeadlineExceeded},
	} {
		for _, when := range []string{"never", "now", "later"} {
			inProject(t, sim.Options{}, func(t *testing.T, p project) {
				f := tt.fault
				f.Route, f.Count, f.Applied = sim.CreateServer, 1, when == "now"
				if when == "later" {
					f.AppliedAfter = time.Minute
				}
				p.Inject(f)
				assert.Empty(t, p.listed())

				ctx, cancel := context.WithTimeout(p.ctx, time.Second)
				defer cancel()
				_, _, err := p.api.Server.Create(ctx, order("a"))
				require.ErrorIs(t, err, tt.want)
				assert.Equal(t, when == "now", len(p.Servers()) == 1)
				assert.Equal(t, when == "now", p.Requests()[1].Applied)
				time.Sleep(time.Minute)
				assert.Equal(t, when != "never", len(p.Servers()) == 1)
				p.create("b")
			})
		}
	}
}

func TestFaultWindowRemovalAndHeal(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		p.Inject(sim.Fault{Refusal: sim.Unavailable, Delay: time.Minute, For: time.Minute})
		p.create("before")
		time.Sleep(time.Minute)
		requireRefusal(t, p.try("during"), 503, "unavailable")
		time.Sleep(time.Minute)
		s := p.create("after").Server

		remove := p.Inject(sim.Fault{Refusal: sim.Locked, Match: func(r sim.Request) bool { return r.ID == s.ID }})
		p.create("other")
		requireRefusal(t, p.delete(s), 423, "locked")
		remove()
		require.NoError(t, p.delete(s))

		p.SetDown(true)
		p.SetRevoked(true)
		p.SetQuota(sim.ServerQuota, 0)
		p.SetStock("cx23", "fsn1", 0)
		require.ErrorIs(t, p.try("down"), syscall.ECONNREFUSED)
		p.Heal()
		p.create("healed")
		assert.Equal(t, sim.Counts{
			{Route: sim.CreateServer, Status: 201}: 4, {Route: sim.CreateServer, Status: 503}: 1, {Route: sim.CreateServer, Status: 0}: 1,
			{Route: sim.DeleteServer, Status: 423}: 1, {Route: sim.DeleteServer, Status: 200}: 1,
		}, p.Counts())
	})
}

func TestWriteTakesEffectHalfwayThroughItsLatency(t *testing.T) {
	inProject(t, sim.Options{WriteLatency: 4 * time.Second}, func(t *testing.T, p project) {
		for servers, patience := range []time.Duration{time.Second, 3 * time.Second} {
			ctx, cancel := context.WithTimeout(p.ctx, patience)
			_, _, err := p.api.Server.Create(ctx, order("a"))
			cancel()
			require.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Len(t, p.Servers(), servers)
		}
	})
}

func TestOverHTTP(t *testing.T) {
	cloud := sim.New(sim.Options{})
	server := httptest.NewServer(cloud)
	defer server.Close()
	p := project{cloud, cloud.Client(hcloud.WithEndpoint(server.URL+"/v1"), hcloud.WithHTTPClient(server.Client())), t, t.Context()}

	p.Inject(sim.Fault{Drop: true, Applied: true, Count: 1})
	require.ErrorContains(t, p.try("a"), "EOF")
	requireRefusal(t, p.try("a"), 409, "uniqueness_error")
	assert.Equal(t, []string{"a"}, p.listed())
}

func TestTokens(t *testing.T) {
	for _, old := range []bool{false, true} {
		inProject(t, quirky(sim.Quirks{OldErrors: old}), func(t *testing.T, p project) {
			p.SetReadOnly(true)
			assert.Empty(t, p.listed())
			if old {
				requireRefusal(t, p.try("a"), 401, "token_readonly")
			} else {
				requireRefusal(t, p.try("a"), 403, "forbidden")
			}
			p.RequireToken("another")
			resp := requireRefusal(t, p.try("a"), 401, "unauthorized")
			assert.Empty(t, resp.Header.Get("RateLimit-Limit"))
		})
	}
}

func TestRateLimit(t *testing.T) {
	for _, mode := range []sim.RateLimit{sim.TwoBuckets, sim.OneBucket} {
		for _, harsh := range []bool{false, true} {
			inProject(t, sim.Options{RateLimit: mode, Quirks: sim.Quirks{Counts429: harsh, TokenIn429: harsh}}, func(t *testing.T, p project) {
				p.SetRemaining(sim.MainBucket, 2)
				result, resp, err := p.api.Server.Create(p.ctx, order("a"))
				require.NoError(t, err)
				assert.Equal(t, hcloud.Ratelimit{Limit: 3600, Remaining: 1, Reset: time.Unix(time.Now().Unix()+3599, 0)}, resp.Meta.Ratelimit)

				_, resp, err = p.api.Action.GetByID(p.ctx, result.Action.ID)
				require.NoError(t, err)
				if mode == sim.TwoBuckets {
					assert.Equal(t, 7199, resp.Meta.Ratelimit.Remaining)
					requireRefusal(t, p.try("a"), 409, "uniqueness_error")
				}
				err = p.try("b")
				requireRefusal(t, err, 429, "rate_limit_exceeded")
				time.Sleep(10 * time.Second)
				if harsh {
					require.ErrorContains(t, err, sim.Token[:32]+"...")
					assert.Equal(t, 9, p.Remaining(sim.MainBucket))
				} else {
					require.ErrorContains(t, err, "limit of 3600 requests per hour reached")
					assert.Equal(t, 10, p.Remaining(sim.MainBucket))
				}
			})
		}
	}
	inProject(t, sim.Options{RateLimit: sim.NoRateLimit}, func(_ *testing.T, p project) {
		p.SetRemaining(sim.MainBucket, 0)
		p.create("a")
	})
}
