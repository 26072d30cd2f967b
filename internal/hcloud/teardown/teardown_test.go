package teardown

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

type project struct {
	*sim.Cloud
	t      *testing.T
	client *api.Client
}

func inProject(t *testing.T, name string, quirks sim.Quirks, test func(*testing.T, project)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			cloud := sim.New(sim.Options{Quirks: quirks})
			test(t, project{cloud, t, api.New(sim.Token, sim.Endpoint, 0, cloud)})
		})
	})
}

func (p project) group(name, cluster, pool string) int64 {
	labels := map[string]string{model.PoolLabel: pool, model.ClusterLabel: cluster, model.PlacementLabel: "auto"}
	made, _, err := p.client.PlacementGroup.Create(p.t.Context(), hcloud.PlacementGroupCreateOpts{Name: name, Type: "spread", Labels: labels})
	require.NoError(p.t, err)
	return made.PlacementGroup.ID
}

func (p project) server(name, cluster, uid, pool string, group int64) int64 {
	labels := map[string]string{model.PoolLabel: pool, model.ClusterLabel: cluster, model.ClusterUIDLabel: uid}
	s, err := p.AddServer(sim.ServerSpec{Name: name, Labels: labels, PlacementGroup: group})
	require.NoError(p.t, err)
	return s.ID
}

// add makes a server in a placement group of its own.
func (p project) add(name, cluster, pool string) int64 {
	return p.server(name, cluster, "", pool, p.group(name, cluster, pool))
}

func (p project) purge(scope Scope) (left []string, err error) {
	all, err := List(p.t.Context(), p.client, model.PriceList{})
	require.NoError(p.t, err)
	plan, err := NewPlan(p.t.Context(), p.client, scope, all)
	if err == nil {
		err = Purge(p.t.Context(), p.client, plan, func(int, int) {})
	}
	for _, s := range p.Servers() {
		left = append(left, s.Name)
	}
	return left, err
}

func TestPurge(t *testing.T) {
	late := sim.Quirks{LateRelease: true}
	inProject(t, "keeps to its scope", sim.Quirks{LateRelease: true, DeletedLinger: 30 * time.Second}, func(t *testing.T, p project) {
		p.add("web", "ours", "web")
		p.SetProtected(p.add("db", "ours", "db"), true)
		p.add("theirs", "theirs", "web")
		p.add("old", "", "web")
		p.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Locked, Count: 2})

		left, err := p.purge(Scope{Cluster: "ours"})
		require.ErrorContains(t, err, "server db is left: it is protected")
		require.ErrorContains(t, err, "1 more server may be this cluster's")
		require.Equal(t, []string{"db", "theirs", "old"}, left)
		require.Len(t, p.PlacementGroups(), 3)
		left, err = p.purge(Scope{Cluster: "ours", Pool: "web", Unlabelled: true})
		require.NoError(t, err)
		require.Equal(t, []string{"db", "theirs"}, left)
		require.Len(t, p.PlacementGroups(), 2)
	})
	inProject(t, "awaits the actions, with few requests", late, func(t *testing.T, p project) {
		for range 121 {
			p.server("", "ours", "", "web", 0)
		}
		p.Inject(sim.Fault{Route: sim.PollActions, Refusal: sim.ServerError, Count: 2})
		left, err := p.purge(Scope{Cluster: "ours"})
		require.NoError(t, err)
		require.Empty(t, left)
		require.InDelta(t, 17, time.Since(p.Deletions()[120].Time).Seconds(), 1)
		require.Less(t, p.Counts().Total(), 121+25)
	})
	inProject(t, "outlasts a delete whose reply was lost", late, func(t *testing.T, p project) {
		p.server("web", "ours", "", "web", 0)
		p.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.ServerError, Applied: true, Count: 1})
		_, err := p.purge(Scope{Cluster: "ours"})
		require.NoError(t, err)
		require.GreaterOrEqual(t, time.Since(p.Deletions()[0].Time), 16*time.Second)
	})
	inProject(t, "outlasts someone else's delete", late, func(t *testing.T, p project) {
		p.Delete(p.add("web", "ours", "web"))
		_, err := p.purge(Scope{Cluster: "ours"})
		require.NoError(t, err)
		require.Empty(t, p.PlacementGroups())
	})
	inProject(t, "deletes again after a failed action", late, func(t *testing.T, p project) {
		p.SetFate(sim.First(1, "", sim.Fate{FailedDeletes: 1}))
		_, _, err := p.client.Server.Create(t.Context(), hcloud.ServerCreateOpts{
			Name: "web", ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "ubuntu-24.04"},
			Labels: map[string]string{model.PoolLabel: "web", model.ClusterLabel: "ours"},
		})
		require.NoError(t, err)
		_, err = p.purge(Scope{Cluster: "ours"})
		require.NoError(t, err)
		time.Sleep(time.Minute)
		require.Empty(t, p.Servers())
	})
	inProject(t, "fails if it cannot see an action end", late, func(t *testing.T, p project) {
		p.add("web", "ours", "web")
		p.Inject(sim.Fault{Route: sim.PollActions, Refusal: sim.ServerError})
		_, err := p.purge(Scope{Cluster: "ours"})
		require.ErrorIs(t, err, errUnfinished)
	})
	inProject(t, "leaves a namesake its servers and groups", late, func(t *testing.T, p project) {
		shared := p.group("shared", "prod", "web")
		p.server("blue-1", "prod", "blue", "web", shared)
		p.server("blue-2", "prod", "blue", "web", p.group("blue", "prod", "web"))
		p.server("green", "prod", "green", "web", shared)
		p.server("no-uid", "prod", "", "web", 0)
		left, err := p.purge(Scope{Cluster: "blue", Pool: "web", Unlabelled: true})
		require.NoError(t, err)
		require.Equal(t, []string{"green"}, left)
		require.Equal(t, []int{1}, p.PlacementGroups())
	})
}
