package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// beforeSaving is the age at which a server has two minutes left until it may be replaced to save money.
const beforeSaving = 49 * time.Minute

// consolidate runs a test under the stock flags, on a pool at its maximum whose servers run so many pods of 900m in all.
// A cx33 holds four such pods, and a cx43 eight.
func consolidate(t *testing.T, servers []sim.ServerSpec, pods int, test func(*testing.T, scene)) {
	t.Helper()
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{{Name: "work", Max: len(servers), KeepPaidHour: true, More: cluster.Keys{
			"serverTypes": []string{"cx33", "cx43", "cx53"}, "replace": cluster.Keys{"consolidate": true},
		}}},
		RunsPods: true, Evicts: true,
		Prepare: func(cloud *sim.Cloud) {
			for _, server := range servers {
				server.Labels = map[string]string{model.PoolLabel: "work"}
				_, err := cloud.AddServer(server)
				assert.NoError(t, err)
			}
		},
	}, func(t *testing.T, s scene) {
		s.runUnderBudget("web", pods, 1, cluster.Requesting("900m"))
		test(t, s)
	})
}

// awaitSwap waits until so many servers have gone, and checks that one purchase and one eviction of each of their pods were all that it took.
func (s scene) awaitSwap(gone, moved int, because string) {
	s.t.Helper()
	before, serving := len(s.Servers("")), s.Ready("web")
	s.await("the old servers have gone", func() bool {
		require.GreaterOrEqual(s.t, s.Ready("web"), serving-1, "the budget was broken")
		return len(s.Cloud.Deletions()) == gone
	})
	s.await("all pods are Ready", func() bool { return s.Ready("web") == serving })
	time.Sleep(25 * time.Second) // In two more scans, a surplus would be bought.
	assert.Len(s.t, s.Bought(""), before+1)
	assert.Equal(s.t, moved, s.Evictions())
	assert.Equal(s.t, moved, s.Disrupted())
	assert.Contains(s.t, strings.Join(s.events("HetznerReplacing"), "\n"), because)
}

func TestTwoFullNodesMergeIntoOne(t *testing.T) {
	const day = 24 * time.Hour
	servers := []sim.ServerSpec{{ServerType: "cx33", Age: day + beforeSaving}, {ServerType: "cx33", Age: day + 10*time.Minute}}
	consolidate(t, servers, 8, func(t *testing.T, s scene) {
		s.awaitSwap(2, 8, "fit one cx43")
		assert.Equal(t, map[string]int{"cx43/fsn1": 1}, byOffering(s.Servers("")))
	})
}

func TestLargeNodeIsDownsizedBeforeItsNextHour(t *testing.T) {
	consolidate(t, []sim.ServerSpec{{ServerType: "cx53", Age: beforeSaving}}, 3, func(t *testing.T, s scene) {
		s.awaitSwap(1, 3, "its pods fit a cx33")
		assert.Equal(t, map[string]int{"cx33/fsn1": 1}, byOffering(s.Servers("")))
		deleted := s.Cloud.Deletions()[0]
		assert.Less(t, deleted.Time.Sub(deleted.Server.Created), time.Hour)
	})
}

func TestNodeIsUpsizedForPodsThatWaitAtTheMaximum(t *testing.T) {
	consolidate(t, []sim.ServerSpec{{ServerType: "cx33"}, {ServerType: "cx33"}}, 8, func(t *testing.T, s scene) {
		s.deployAs("more", 2, cluster.Requesting("900m"))
		s.awaitSwap(1, 4, "pods wait at the pool's maximum")
		assert.Equal(t, map[string]int{"cx33/fsn1": 1, "cx43/fsn1": 1}, byOffering(s.Servers("")))
		assert.Equal(t, 2, s.Ready("more"))
	})
}
