package teardown

import (
	"testing"
	"testing/synctest"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

func TestPurge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(sim.Options{Quirks: sim.Quirks{LateRelease: true, DeletedLinger: 2 * settle}})
		client := api.New(sim.Token, sim.Endpoint, 0, cloud)
		add := func(name, cluster, pool string) int64 {
			labels := map[string]string{model.PoolLabel: pool, model.ClusterLabel: cluster, model.PlacementLabel: "auto"}
			group, _, err := client.PlacementGroup.Create(t.Context(), hcloud.PlacementGroupCreateOpts{Name: name, Type: "spread", Labels: labels})
			require.NoError(t, err)
			s, err := cloud.AddServer(sim.ServerSpec{Name: name, Labels: labels, PlacementGroup: group.PlacementGroup.ID})
			require.NoError(t, err)
			return s.ID
		}
		purge := func(scope Scope) (left []string, err error) {
			servers, err := List(t.Context(), client, model.PriceList{})
			require.NoError(t, err)
			err = Purge(t.Context(), client, scope, scope.Of(servers), func(int, int) {})
			for _, s := range cloud.Servers() {
				left = append(left, s.Name)
			}
			require.Len(t, cloud.PlacementGroups(), len(left))
			return left, err
		}
		add("web", "ours", "web")
		db := add("db", "ours", "db")
		add("theirs", "theirs", "web")
		add("old", "", "web")
		cloud.SetProtected(db, true)
		cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Locked, Count: 2})

		left, err := purge(Scope{Cluster: "ours"})
		require.ErrorContains(t, err, "server db is left: it is protected")
		require.Equal(t, []string{"db", "theirs", "old"}, left)
		left, err = purge(Scope{Cluster: "ours", Pool: "web", Unlabelled: true})
		require.NoError(t, err)
		require.Equal(t, []string{"db", "theirs"}, left)
	})
}
