package bench

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
)

// Scenario is one row of the table.
type Scenario struct {
	Name, Title string

	cluster cluster.Config
	// alone gives the scenario the machine, since the CPU bounds its time.
	alone bool
	// long starts it before the others, so that the whole run ends sooner.
	long bool
	run  func(*trial) string
}

var (
	onePool   = []cluster.Pool{{Name: "a"}}
	largePool = []cluster.Pool{{Name: "a", Max: 200}}
	fourPools = []cluster.Pool{
		{Name: "a"},
		{Name: "b", Offering: cluster.Offering{Location: "nbg1"}},
		{Name: "c", Offering: cluster.Offering{Location: "hel1"}},
		{Name: "d", Offering: cluster.Offering{ServerType: "cpx22"}},
	}
	twoPools = fourPools[:2]
	slowJoin = cluster.Config{Pools: twoPools, Ranked: true, JoinDelay: 35 * time.Second}

	// tenth cuts the autoscaler's back-off and provision time to a tenth. Its rows have a star.
	tenth = []string{"--initial-node-group-backoff-duration=30s", "--max-node-group-backoff-duration=3m", "--max-node-provision-time=90s"}
)

// Scenarios returns every scenario, in the order of the table.
func Scenarios() []Scenario {
	return []Scenario{
		{
			Name: "up-200", Title: "200 servers up, no private network",
			cluster: cluster.Config{Pools: largePool, NoNetwork: true}, alone: true, run: scaleUp(200),
		},
		{
			Name: "up-50", Title: "50 servers up",
			cluster: cluster.Config{Pools: onePool}, run: scaleUp(50),
		},
		{
			Name: "down-200", Title: "200 servers down",
			cluster: cluster.Config{Pools: largePool, NoNetwork: true, Flags: cluster.QuickScaleDown()}, alone: true, run: scaleDown,
		},
		{
			Name: "down-200-chart", Title: "The same with the chart's flags",
			cluster: cluster.Config{Pools: largePool, NoNetwork: true, AsChart: true, Flags: cluster.QuickScaleDown()}, alone: true, run: scaleDown,
		},
		{
			Name: "idle", Title: "Idle, with 100 pool servers and 400 others",
			cluster: cluster.Config{Pools: largePool, Flags: []string{"--scale-down-unneeded-time=1h"}}, long: true, run: idle,
		},
		{
			Name: "slow-pool", Title: "Pods for pool b arrive while pool a's servers take 90 s",
			cluster: cluster.Config{Pools: twoPools}, run: slowPool,
		},
		{
			Name: "sold-out", Title: "Three of four ranked pools are sold out",
			cluster: cluster.Config{Pools: fourPools, Ranked: true}, run: soldOut,
		},
		{
			Name: "sold-out-chart", Title: "The same with the chart's flags",
			cluster: cluster.Config{Pools: fourPools, Ranked: true, AsChart: true}, run: soldOut,
		},
		{
			Name: "some-fail", Title: "Two ranked pools, 35 s to join; 3 of 10 fail to start in the first",
			cluster: slowJoin, run: someFail,
		},
		{
			Name: "stock-ends", Title: "Two ranked pools, 35 s to join; the first sells out after 7",
			cluster: slowJoin, run: stockEnds,
		},
		{
			Name: "lost-replies", Title: "The replies to 3 accepted creates are lost, no private network *",
			cluster: cluster.Config{Pools: onePool, NoNetwork: true, Flags: tenth}, run: lostReplies,
		},
		{
			Name: "deletes-refused", Title: "3 servers fail to start, and deletes are refused for 40 s *",
			cluster: cluster.Config{Pools: onePool, Flags: tenth}, run: deletesRefused,
		},
		{
			Name: "stuck-creates", Title: "3 creates never finish *",
			cluster: cluster.Config{Pools: onePool, Flags: tenth}, run: stuckCreates,
		},
		{
			Name: "killed", Title: "The provider is killed 5 s into the batch, no private network *",
			cluster: cluster.Config{Pools: onePool, NoNetwork: true, Flags: tenth}, run: killed,
		},
		{
			Name: "quota", Title: "20 pods, two pools, quota for 10 servers",
			cluster: cluster.Config{Pools: twoPools}, run: quota,
		},
		{
			Name: "rate-limit", Title: "20 pods, 40 requests left in the bucket *",
			cluster: cluster.Config{Pools: onePool, Flags: tenth}, run: rateLimit,
		},
		{
			Name: "api-down", Title: "The API is down for the first 30 s",
			cluster: cluster.Config{Pools: onePool}, run: apiDown,
		},
		{
			Name: "never-joins", Title: "Two ranked pools; no server of the first ever joins",
			cluster: cluster.Config{Pools: twoPools, Ranked: true, NeverJoins: "a"}, long: true, run: neverJoins,
		},
		{
			Name: "ready-timeout", Title: "The same with `readyTimeout: 90s`",
			cluster: cluster.Config{Pools: []cluster.Pool{{Name: "a", ReadyTimeout: "90s"}, fourPools[1]}, Ranked: true, NeverJoins: "a"}, run: shaped(10, cluster.Requesting("1200m")),
		},
		{
			Name: "larger-type", Title: "A pod fits only a larger fallback",
			cluster: cluster.Config{Pools: withFallbacks}, run: shaped(1, cluster.Requesting("6")),
		},
		{
			Name: "three-zones", Title: "Six pods spread over the three zones of a pool's fallbacks",
			cluster: cluster.Config{Pools: withFallbacks}, run: shaped(6, cluster.SpreadOverZones),
		},
		{
			Name: "first-create", Title: "From a pending pod to its create, in a pool with fallbacks",
			cluster: cluster.Config{Pools: withFallbacks}, run: firstCreate,
		},
		{
			Name: "first-create-chart", Title: "The same with the chart's flags",
			cluster: cluster.Config{Pools: withFallbacks, AsChart: true}, run: firstCreate,
		},
		{
			Name: "autoscaler-killed", Title: "The autoscaler is killed while 10 servers boot",
			cluster: slowJoin, run: autoscalerKilled,
		},
		{
			Name: "price", Title: "`--expander=price` with a cpx22 and a cx23 pool",
			cluster: cluster.Config{Pools: []cluster.Pool{fourPools[3], fourPools[0]}, Flags: []string{"--expander=price"}}, run: price,
		},
	}
}
