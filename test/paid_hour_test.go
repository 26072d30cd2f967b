package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestEmptyNodesStayUntilTheirPaidHourNearlyEnds(t *testing.T) {
	t.Parallel()
	const m = time.Minute
	for _, unneeded := range []time.Duration{10 * m, m, 10 * time.Second} {
		withStockFlags(t, plainPool+"}\n  other: "+plainPool+", labels: {other: x}}", func(a *harness.Autoscaler) {
			a.UnneededTime = unneeded
			a.AddDaemonSet("agent", 100, 100)
			adopt(a, sim.ServerSpec{}, 0, 5*m, 10*m, 70*m, 1450*m, 45*m, 44*m, 106*m)
			a.Run(10 * m)
			a.Submit(1, selecting("other", "x")) // The autoscaler pauses scale-down for this.
			a.Run(7 * m)
			a.Len(a.Cloud.Deletions(), 3)
			a.True(a.Pool("web").Servers[0].Kept)
			a.Contains(strings.Join(events(a.World, "HetznerPaidHour"), "\n"), "paid until 01:00")
			a.Run(43 * m)
			a.Len(a.Cloud.Deletions(), 8)
			for _, d := range a.Cloud.Deletions() {
				a.GreaterOrEqual(d.Time.Sub(d.Server.Created)%time.Hour, 56*m)
			}
		})
	}
}

func TestEmptyNodeWaitsOnlyForAnUnneededTimeThatItsUserRaised(t *testing.T) {
	t.Parallel()
	for unneeded, hours := range map[time.Duration]float64{10 * time.Minute: 1, 30 * time.Minute: 2} {
		withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
			a.UnneededTime = unneeded
			a.Submit(1, harness.Pod{Millicores: 1500, Duration: 55 * time.Minute})
			a.Run(3 * time.Hour)
			a.Empty(a.Cloud.Servers())
			a.InDelta(hours, a.Metric("hcloud_autoscaler_pool_billed_hours_total"), 0)
		})
	}
}

func TestShortJobsShareOnePaidHour(t *testing.T) {
	t.Parallel()
	for keep, servers := range map[string]int{"true": 2, "false": 4} {
		withStockFlags(t, plainPool+", keepPaidHour: "+keep+"}", func(a *harness.Autoscaler) {
			for range 4 {
				a.Submit(1, harness.Pod{Millicores: 1000, Duration: 5 * time.Minute})
				a.Run(30 * time.Minute)
			}
			a.Len(a.Cloud.Created(), servers)
			a.InDelta(servers, a.Metric("hcloud_autoscaler_pool_billed_hours_total"), 0)
			a.InDelta(a.Cloud.Bill(), a.Metric("hcloud_autoscaler_pool_billed_cost_total"), 1e-9)
		})
	}
}

func TestNodesWithPodsFollowTheAutoscalersRules(t *testing.T) {
	t.Parallel()
	withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
		a.Kubernetes.SetWorkloadBudget("small", 1)
		large := a.Submit(5, ordinary)
		a.Run(2 * time.Minute)
		a.Submit(5, harness.Pod{Millicores: 300, Workload: "small"})
		a.Run(time.Minute)
		a.Finish(large...)
		a.Run(time.Hour)
		a.Len(a.Cloud.Servers(), 1)
		a.Zero(a.Evicted(harness.ByProvider))
	})
}

func TestNoPodHopsOntoAKeptNode(t *testing.T) {
	t.Parallel()
	for _, unneeded := range []time.Duration{10 * time.Minute, time.Minute, 40 * time.Second, 10 * time.Second} {
		withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
			a.UnneededTime, a.DelayAfterAdd = unneeded, 0
			adopt(a, sim.ServerSpec{}, 0, 0, 0)
			time.Sleep(a.JoinTime)
			a.Submit(1, harness.Pod{Millicores: 100})
			a.Run(50 * time.Minute)
			a.Empty(a.Evictions, unneeded)
			a.Empty(a.Cloud.Deletions(), unneeded)
		})
	}
}

func TestKeptNodeThatIsInTheWayGoesAtOnce(t *testing.T) {
	t.Parallel()
	const other = "\n  other: {maxSize: 5, serverType: cx43, location: fsn1}"
	const withIPs = ", primaryIPs: use=nodes}"
	nothing := func(*harness.World) {}
	for name, c := range map[string]struct {
		pools   string
		prepare func(*harness.World)
	}{
		"quota":           {plainPool + "}" + other, func(w *harness.World) { w.Cloud.SetQuota(sim.ServerQuota, 2) }},
		"maximum":         {"{maxSize: 2, serverType: cx23, location: fsn1, fallbacks: [{serverType: cx43}]}", nothing},
		"cap of all":      {plainPool + "}" + other + "\nmaxMonthlyCost: 20", nothing},
		"cap of the pool": {plainPool + ", fallbacks: [{serverType: cx43}], maxMonthlyCost: 20}", nothing},
		"max-nodes-total": {plainPool + "}" + other, told("--max-nodes-total=2")},
		"primary IPs": {plainPool + withIPs + strings.Replace(other, "}", withIPs, 1), func(w *harness.World) {
			for range 2 {
				w.Cloud.AddPrimaryIP(sim.PrimaryIP{Location: "fsn1", Labels: map[string]string{"use": "nodes"}})
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, c.pools, func(a *harness.Autoscaler) {
				if a.AutoscalerFlags != nil {
					a.MaxNodesTotal = a.AutoscalerFlags.MaxNodesTotal + 1 // The model counts a control plane that the provider is not shown.
				}
				a.NoError(a.Increase("web", 2))
				a.Submit(1, unfit)
				a.Run(5 * time.Minute)
				a.Empty(a.Cloud.Deletions(), "a pod that fits nothing takes no node away")
				a.Submit(1, large)
				a.Run(7 * time.Minute)
				a.Len(a.Waiting, 1)
			}, c.prepare)
		})
	}
}

func TestMinimumHoldsAtTheEndOfPaidHours(t *testing.T) {
	t.Parallel()
	withStockFlags(t, "{minSize: 2, maxSize: 9, serverType: cx23, locations: [fsn1, nbg1, hel1]}", func(a *harness.Autoscaler) {
		pods := a.Submit(6, ordinary)
		a.Run(3 * time.Minute)
		a.Finish(pods...)
		a.Run(57 * time.Minute)
		a.Len(a.Cloud.Servers(), 2)
		a.Len(a.Cloud.Created(), 6)
	})
}

func TestEmptyNodeThatTheUserKeepsStays(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string]func(*harness.Autoscaler, int64){
		"annotation":   func(a *harness.Autoscaler, id int64) { a.Annotate(id, harness.ScaleDownDisabled, "true") },
		"local volume": (*harness.Autoscaler).AddLocalVolume,
		"protection":   func(a *harness.Autoscaler, id int64) { a.Cloud.SetProtected(id, true) },
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
				pods := a.Submit(1, ordinary)
				a.Run(56 * time.Minute)
				keep(a, a.Cloud.Servers()[0].ID)
				a.Finish(pods...)
				a.Run(3 * time.Hour)
				a.Empty(a.Cloud.Deletions())
				a.LessOrEqual(len(a.Logged("Delete refused")), 1)
				a.Empty(marked(a))
			})
		})
	}
}

func TestNodeThatGetsAPodJustBeforeItsDeleteStays(t *testing.T) {
	t.Parallel()
	withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
		adopt(a, sim.ServerSpec{}, 50*time.Minute)
		a.Run(6 * time.Minute)
		a.Kubernetes.SetOutage(harness.FrozenWatch)
		pod := a.Submit(1, ordinary)[0]
		a.Run(time.Hour)
		a.Empty(a.Cloud.Deletions())
		a.Zero(pod.Moves)
	})
}

func TestFallbacksAreReplacedAtTheEndOfTheirPaidHour(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		maxSize string
		pods    func(int) harness.Pod
		blocker string
	}{
		"replicas":       {"9", func(int) harness.Pod { return ordinary }, ""},
		"at the maximum": {"3", func(int) harness.Pod { return ordinary }, "at list prices it costs 19.99 EUR a month, and a cx23 5.99"},
		"Jobs":           {"9", func(int) harness.Pod { return harness.Pod{Millicores: 1500, Owner: harness.Job} }, "once the Job has ended"},
		"only replicas":  {"9", func(i int) harness.Pod { return harness.Pod{Millicores: 1500, Workload: fmt.Sprint("app", i)} }, "a second replica, replace.consolidate or the annotation"},
		"safe to evict": {"9", func(i int) harness.Pod {
			return harness.Pod{Millicores: 1500, Workload: fmt.Sprint("app", i), Annotations: map[string]string{harness.SafeToEvict: "true"}}
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, "{maxSize: "+c.maxSize+", serverType: cx23, location: fsn1, fallbacks: [{serverType: cpx22}]}", func(a *harness.Autoscaler) {
				skipToNewPrices(a)
				a.Cloud.SetStock("cx23", "fsn1", 0)
				for i := range 3 {
					a.Submit(1, c.pods(i))
				}
				a.Run(63 * time.Minute)
				a.Cloud.SetStock("cx23", "fsn1", sim.Unlimited)
				a.Run(35 * time.Minute)
				a.Len(a.Cloud.Created(), 3)
				a.Run(22 * time.Minute)
				if c.blocker == "" {
					a.Len(a.Cloud.Deletions(), 3)
					a.Equal(3, bought(a.World)["cx23/fsn1"])
				} else {
					a.Len(a.Cloud.Created(), 3)
					a.Empty(a.Evictions)
					a.Contains(notes(a), c.blocker)
				}
			})
		})
	}
}

func TestServerThatMayBeOnAnOldPriceIsNotReplacedForMoney(t *testing.T) {
	t.Parallel()
	withStockFlags(t, plainPool+", fallbacks: [{serverType: cpx22}]}", func(a *harness.Autoscaler) {
		adopt(a, sim.ServerSpec{ServerType: "cpx22"}, 0, 0)
		time.Sleep(a.JoinTime)
		a.Submit(2, ordinary)
		a.Run(3 * time.Hour)
		a.Len(a.Cloud.Created(), 2)
		a.Contains(notes(a), "older and lower price")
	})
}

// skipToNewPrices restarts the provider after Hetzner's rise in prices. Virtual time begins long before it.
func skipToNewPrices(a *harness.Autoscaler) {
	a.Kill()
	time.Sleep(time.Until(time.Date(2026, time.July, 4, 0, 0, 0, 0, time.UTC)))
	a.Boot()
}

func TestKeptNodeStaysIfItsRoomIsOfNoUse(t *testing.T) {
	t.Parallel()
	withStockFlags(t, plainPool+", fallbacks: [{serverType: cx53}], maxMonthlyCost: 20}", func(a *harness.Autoscaler) {
		a.Submit(1, large)
		for range 36 {
			a.Run(5 * time.Minute)
			a.Submit(1, harness.Pod{Millicores: 500, Duration: time.Minute})
		}
		a.LessOrEqual(len(a.Cloud.Created()), 3, "one server an hour")
	})
}
