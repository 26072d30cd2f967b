package e2e_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func byOffering(servers []sim.Server) map[string]int {
	counts := map[string]int{}
	for _, s := range servers {
		counts[s.ServerType+"/"+s.Location]++
	}
	return counts
}

func TestFallbacksServeWhileSoldOutAndNoLonger(t *testing.T) {
	pool := cluster.Pool{Name: "work", Fallbacks: []cluster.Offering{{Location: "nbg1"}, {ServerType: "cpx22"}}}
	allWays(t, cluster.Config{Pools: []cluster.Pool{pool}}, func(t *testing.T, s scene) {
		s.Cloud.SetStock("cx23", "fsn1", 0)
		s.Cloud.SetStock("cx23", "nbg1", 0)

		s.place(cluster.AnyPool, 10)
		require.Equal(t, map[string]int{"cpx22/fsn1": 10}, byOffering(s.Bought("work")))
		assert.Equal(t, 2, s.Cloud.Counts().Status(http.StatusPreconditionFailed))

		s.Cloud.Heal()
		// Both rests of three minutes began before the first server was bought.
		time.Sleep(time.Until(s.Bought("work")[0].Created.Add(3 * time.Minute)))
		s.place(cluster.AnyPool, 14)
		assert.Equal(t, map[string]int{"cpx22/fsn1": 10, "cx23/fsn1": 4}, byOffering(s.Bought("work")))
	})
}

func TestPriceExpanderPicksTheCheaperPool(t *testing.T) {
	// The types have the same cores and memory. The cheap pool is neither first nor last, by flag or by name.
	pools := []cluster.Pool{
		{Name: "a", Offering: cluster.Offering{ServerType: "cpx22"}},
		{Name: "b", Offering: cluster.Offering{ServerType: "cx23"}},
		{Name: "c", Offering: cluster.Offering{ServerType: "cpx22", Location: "hel1"}},
	}
	allWays(t, cluster.Config{Pools: pools, Flags: []string{"--expander=price"}}, func(t *testing.T, s scene) {
		// Three rounds, so that a random choice would hardly pass.
		for pods := 2; pods <= 6; pods += 2 {
			s.place(cluster.AnyPool, pods)
		}
		assert.Equal(t, map[string]int{"cx23/fsn1": 6}, byOffering(s.Bought("")))
	})
}

func TestPoolAddedToTheFileScalesUp(t *testing.T) {
	old := cluster.Pool{Name: "old", InFile: true}
	allWays(t, cluster.Config{Pools: []cluster.Pool{old}}, func(t *testing.T, s scene) {
		s.place("old", 1)

		added := cluster.Pool{Name: "added", InFile: true, Tainted: true, Offering: cluster.Offering{ServerType: "cax11", Location: "nbg1"}}
		require.NoError(t, s.SetPools([]cluster.Pool{old, added}))
		s.place("added", 3)

		assert.Equal(t, map[string]int{"cx23/fsn1": 1, "cax11/nbg1": 3}, byOffering(s.Bought("")))
		assert.Empty(t, s.Cloud.Deletions())
	})
}
