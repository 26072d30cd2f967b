package sim_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// project is a Cloud with an SDK client, in virtual time.
type project struct {
	*sim.Cloud
	api *hcloud.Client
	t   *testing.T
	ctx context.Context
}

func inProject(t *testing.T, opts sim.Options, test func(*testing.T, project)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(opts)
		test(t, project{cloud, cloud.Client(), t, t.Context()})
	})
}

func quirky(q sim.Quirks) sim.Options { return sim.Options{Quirks: q} }

type change = func(*hcloud.ServerCreateOpts)

func order(name string, changes ...change) hcloud.ServerCreateOpts {
	opts := hcloud.ServerCreateOpts{
		Name: name, ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "ubuntu-24.04"}, Location: &hcloud.Location{Name: "fsn1"},
	}
	for _, change := range changes {
		change(&opts)
	}
	return opts
}

func stopped(o *hcloud.ServerCreateOpts) { o.StartAfterCreate = new(false) }

func private(o *hcloud.ServerCreateOpts) { o.PublicNet = &hcloud.ServerCreatePublicNet{} }

func ofType(name string) change {
	return func(o *hcloud.ServerCreateOpts) { o.ServerType.Name = name }
}

func in(location string) change {
	return func(o *hcloud.ServerCreateOpts) { o.Location.Name = location }
}

func on(network *hcloud.Network) change {
	return func(o *hcloud.ServerCreateOpts) { o.Networks = append(o.Networks, network) }
}

func (p project) try(name string, changes ...change) error {
	_, _, err := p.api.Server.Create(p.ctx, order(name, changes...))
	return err
}

func (p project) create(name string, changes ...change) hcloud.ServerCreateResult {
	p.t.Helper()
	result, _, err := p.api.Server.Create(p.ctx, order(name, changes...))
	require.NoError(p.t, err)
	return result
}

func (p project) delete(s *hcloud.Server) error {
	_, _, err := p.api.Server.DeleteWithResult(p.ctx, s)
	return err
}

func (p project) get(id int64) *hcloud.Server {
	p.t.Helper()
	s, _, err := p.api.Server.GetByID(p.ctx, id)
	require.NoError(p.t, err)
	return s
}

func (p project) names(opts hcloud.ServerListOpts) (names []string) {
	p.t.Helper()
	servers, err := p.api.Server.AllWithOpts(p.ctx, opts)
	require.NoError(p.t, err)
	for _, s := range servers {
		names = append(names, s.Name)
	}
	return names
}

func (p project) listed() []string { return p.names(hcloud.ServerListOpts{}) }

func (p project) add(spec sim.ServerSpec) *hcloud.Server {
	p.t.Helper()
	s, err := p.AddServer(spec)
	require.NoError(p.t, err)
	return &hcloud.Server{ID: s.ID}
}

func (p project) network(spec sim.Network) *hcloud.Network {
	p.t.Helper()
	id, err := p.AddNetwork(spec)
	require.NoError(p.t, err)
	return &hcloud.Network{ID: id}
}

// outcomes maps each command of a create to its action's status, or error code.
func (p project) outcomes(result hcloud.ServerCreateResult) map[string]string {
	p.t.Helper()
	out := map[string]string{}
	for _, a := range append(result.NextActions, result.Action) {
		a, _, err := p.api.Action.GetByID(p.ctx, a.ID)
		require.NoError(p.t, err)
		if out[a.Command] = string(a.Status); a.ErrorCode != "" {
			out[a.Command] = a.ErrorCode
		}
	}
	return out
}

func requireRefusal(t *testing.T, err error, status int, code string) *hcloud.Response {
	t.Helper()
	var refusal hcloud.Error
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, code, string(refusal.Code), refusal.Message)
	require.Equal(t, status, refusal.Response().StatusCode)
	return refusal.Response()
}

func TestSeedFixesBootTimesWithinTheJitter(t *testing.T) {
	bootTimes := func(seed uint64) (times []time.Duration) {
		inProject(t, sim.Options{Seed: seed, Jitter: 0.2}, func(_ *testing.T, p project) {
			for _, name := range []string{"a", "b", "c"} {
				p.create(name)
			}
			time.Sleep(time.Minute)
			for _, s := range p.Servers() {
				times = append(times, s.RunningSince.Sub(s.Created))
			}
		})
		return times
	}
	first := bootTimes(1)
	assert.Equal(t, first, bootTimes(1))
	assert.NotEqual(t, first, bootTimes(2))
	for _, d := range first {
		assert.InDelta(t, 15, d.Seconds(), 3)
	}
}
