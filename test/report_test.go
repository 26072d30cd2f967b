package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// reading sums the series of one of our metrics that have the given label values.
func reading(a *harness.Autoscaler, name string, labels ...string) float64 {
	return a.Metric("hcloud_autoscaler_"+name, labels...)
}

func tally(a *harness.Autoscaler, name string, labels ...string) int {
	return int(reading(a, name, labels...))
}

// scrape runs the autoscaler, and reads a metric once a minute.
func scrape(a *harness.Autoscaler, d time.Duration, name string, labels ...string) (samples []int) {
	for range d / time.Minute {
		a.Run(time.Minute)
		samples = append(samples, tally(a, name, labels...))
	}
	return samples
}

func TestEachPurchaseAndRemovalOfABurstIsToldOnce(t *testing.T) {
	withPool(t, "{maxSize: 50, serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
		pods := a.Submit(50, ordinary)
		a.Run(5 * time.Minute)
		a.Equal(50, tally(a, "pool_offering_servers", "cx23", "fsn1"))
		a.Finish(pods...)
		a.Run(time.Hour)
		a.Len(a.Cloud.Deletions(), 50)

		created, deleted := events(a.World, "HetznerServerCreated"), events(a.World, "HetznerServerDeleted")
		a.Len(created, 50)
		a.Len(deleted, 50)
		for _, s := range a.Cloud.Created() {
			server := s.Name + " of pool web (cx23 in fsn1, 0.0096 EUR/h)"
			a.Contains(fmt.Sprint(created), s.Name+": Bought server "+server+" for waiting pods")
			a.Contains(fmt.Sprint(deleted), s.Name+": Removed server "+server+" after 5")

			lines := slices.DeleteFunc(a.Logged(s.Name), func(line string) bool { return strings.Contains(line, "A Node differs") })
			a.Len(lines, 5, "created, started, joined, kept for its paid hour, deleted")
			a.Regexp(`Server created.*for waiting pods.*"type"="cx23" "location"="fsn1" "price"="0.0096 EUR/h"`, lines[0])
			a.Regexp(`Server deleted.*"reason"="empty".*"type"="cx23" "location"="fsn1" "price"="0.0096 EUR/h" "lifetime"="5\dm`, lines[4])
		}
		a.Len(a.Logged("for waiting pods"), 50)
		a.Len(a.Kubernetes.Events(), 100+len(events(a.World, "HetznerPaidHour"))+len(events(a.World, "HetznerNodeDiffers")))
		a.Equal(50, tally(a, "purchases_total"))
		a.Equal(50, tally(a, "removals_total", "empty"))
		a.Zero(tally(a, "pool_offering_servers"))
	})
}

func TestServerThatComesBackAfterItsDeleteIsOneRemoval(t *testing.T) {
	withPool(t, plainPool+", keepPaidHour: false}", func(a *harness.Autoscaler) {
		a.Cloud.SetFate(sim.First(1, "web", sim.Fate{FailedDeletes: 1}))
		a.Finish(fill(a, ordinary)...)
		a.Run(30 * time.Minute)
		a.Empty(a.Cloud.Servers())
		a.Equal(3, tally(a, "removals_total"))
		a.Len(events(a.World, "HetznerServerDeleted"), 3)
		a.Len(a.Logged("Server deleted"), 3)
		a.Len(a.Logged("had come back"), 1)
	})
}

// startsAtZero reports whether a counter has a series with this label value that has counted nothing.
func startsAtZero(a *harness.Autoscaler, name, label string) bool {
	families, err := a.Registry.Gather()
	a.NoError(err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			for _, pair := range m.GetLabel() {
				if family.GetName() == "hcloud_autoscaler_"+name && pair.GetValue() == label {
					return m.GetCounter().GetValue() == 0
				}
			}
		}
	}
	return false
}

func TestRemovalsAreCountedFromZeroByReason(t *testing.T) {
	for reason, c := range map[string]struct {
		cause     func(a *harness.Autoscaler, server int64)
		evictions int
	}{
		"scale-down":        {func(a *harness.Autoscaler, id int64) { a.Finish(a.PodsOn(id)...) }, 0},
		"deleted-by-others": {func(a *harness.Autoscaler, id int64) { a.Cloud.Delete(id) }, 0},
		"requested":         {func(a *harness.Autoscaler, id int64) { a.Annotate(id, model.ReplaceAnnotation, "true") }, 1},
		"outdated":          {func(a *harness.Autoscaler, _ int64) { reconfigure(a, fullPool+newUserData) }, 3},
		"dead": {func(a *harness.Autoscaler, id int64) {
			reconfigure(a, plainPool+", replace: {notReadyFor: 5m}}")
			a.Break(id)
		}, 0},
		"failed-launch": {func(a *harness.Autoscaler, _ int64) {
			a.Cloud.SetFate(sim.First(1, "web", sim.Fate{Fail: sim.CommandStart}))
			a.Submit(1, ordinary)
		}, 0},
		"not-joined": {func(a *harness.Autoscaler, _ int64) {
			a.Register = func(sim.Server) *corev1.Node { return nil }
			a.Submit(1, ordinary)
		}, 0},
	} {
		t.Run(reason, func(t *testing.T) {
			withStockFlags(t, plainPool+", keepPaidHour: false}", func(a *harness.Autoscaler) {
				for _, counter := range []string{"purchases_total", "launches_total", "evictions_total", "failed_replacements_total"} {
					a.True(startsAtZero(a, counter, "web"), counter)
				}
				a.True(startsAtZero(a, "removals_total", reason))
				fill(a, ordinary)
				c.cause(a, a.Cloud.Servers()[0].ID)
				a.Run(40 * time.Minute)

				bought := len(a.Cloud.Created())
				gone := bought - len(a.Cloud.Servers())
				a.Positive(gone)
				a.Equal(gone, tally(a, "removals_total"))
				a.Equal(gone, tally(a, "removals_total", reason))
				a.Len(a.Logged(`"reason"="`+reason+`"`), gone)
				a.Equal(gone, strings.Count(fmt.Sprint(events(a.World, "HetznerServerDeleted")), "("+reason+")"))
				a.Len(events(a.World, "HetznerServerCreated"), bought)
				a.Equal(c.evictions, tally(a, "evictions_total"))
			})
		})
	}
}

func TestRequestedShareOfWhatIsPaidFor(t *testing.T) {
	withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
		pods := fill(a, ordinary)
		a.Finish(pods[0])
		a.Run(time.Minute)
		offered := a.Nodes()[0].Status.Allocatable
		cores := offered.Cpu().AsApproximateFloat64()
		a.InDelta(2*1.5, reading(a, "pool_requested_cpu_cores"), 1e-9)
		a.InDelta(2*1000<<20, reading(a, "pool_requested_memory_bytes"), 0)
		a.InDelta(3*cores, reading(a, "pool_allocatable_cpu_cores"), 1e-9)
		a.InDelta(3*offered.Memory().Value(), reading(a, "pool_allocatable_memory_bytes"), 3<<20)
		a.InDelta(2*0.0096*1.5/cores, reading(a, "pool_requested_hourly_cost"), 1e-9)
	})
	withPool(t, plainPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.False(startsAtZero(a, "pool_requested_hourly_cost", "web"), "pods that cannot be read are not reported as none")
	}, noKubernetes.prepare)
}

func TestStuckPodsAreCountedByReason(t *testing.T) {
	nothing := func(*harness.World) {}
	for reason, c := range map[string]struct {
		pool    string
		prepare func(*harness.World)
		// The alert needs a sample with stuck pods in any span of this many minutes.
		span int
	}{
		"maximum":       {fullPool + "}", nothing, 1},
		"cost-cap":      {plainPool + ", maxMonthlyCost: 20}", nothing, 1},
		"cluster-limit": {plainPool + "}", told("--max-nodes-total=4"), 1},
		"out-of-stock":  {plainPool + "}", func(w *harness.World) { w.Cloud.SetStock("cx23", "fsn1", 3) }, 35},
		"quota":         {plainPool + "}", func(w *harness.World) { w.Cloud.SetQuota(sim.ServerQuota, 3) }, 35},
	} {
		t.Run(reason, func(t *testing.T) {
			withStockFlags(t, c.pool, func(a *harness.Autoscaler) {
				if reason == "cluster-limit" {
					a.MaxNodesTotal = 4 // One is the control plane.
				}
				a.Submit(3, ordinary)
				a.Zero(slices.Max(scrape(a, 5*time.Minute, "pool_stuck_pods")), "their servers are on the way")
				a.Submit(1, harness.Pod{Millicores: 64000})
				a.Zero(slices.Max(scrape(a, 5*time.Minute, "pool_stuck_pods")), "no server would help this pod")

				stuck := a.Submit(2, ordinary)
				samples := scrape(a, 100*time.Minute, "pool_stuck_pods", reason)
				a.Equal([]int{2, 2}, []int{samples[0], slices.Max(samples[10:20])}, "at once, and again 10 minutes on")
				for i := range len(samples) - c.span {
					a.Equal(2, slices.Max(samples[i:i+c.span]), "%v", samples)
				}
				a.Finish(stuck...)
				a.Zero(slices.Max(scrape(a, 2*time.Minute, "pool_stuck_pods")))
			}, c.prepare)
		})
	}
}

func TestPodsThatAFallbackServesAreNotStuckAndCostASurcharge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		harness.SkipOldPrices()
		w := harness.NewWorld(t, sim.Options{})
		w.Configure(harness.BaseConfig + "nodeConfigs:\n  web: " + plainPool + ", fallbacks: [{serverType: cpx22}]}\n")
		w.ConnectKubernetes()
		w.Expander = true
		w.Boot()
		a := harness.NewAutoscaler(w)
		a.Submit(1, ordinary)
		a.Run(3 * time.Minute)
		a.Zero(reading(a, "pool_hourly_surcharge"))

		a.Cloud.SetStock("cx23", "fsn1", 0)
		a.Submit(1, ordinary)
		a.Zero(slices.Max(scrape(a, 5*time.Minute, "pool_stuck_pods")))
		a.Equal(1, tally(a, "pool_offering_servers", "cpx22"))
		for range 25 * 6 {
			a.Run(10 * time.Minute)
			a.Positive(reading(a, "pool_hourly_surcharge"))
		}
		a.Cloud.Heal()
		a.Run(3 * time.Hour)
		a.Zero(reading(a, "pool_hourly_surcharge"))
		a.Equal(1, tally(a, "removals_total", "fallback"))
	})
}

func TestBlockedReplacementIsToldFromAPausedOne(t *testing.T) {
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		a.Submit(2, ordinary)
		pinned := a.Submit(1, harness.Pod{Millicores: 1500, Pinned: true, Workload: "odd"})
		a.Zero(slices.Max(scrape(a, 3*time.Minute, "pool_replacements")))
		reconfigure(a, fullPool+", disruption: {paused: true}"+newUserData)
		a.Run(5 * time.Minute)
		a.Equal(3, tally(a, "pool_replacements", "outdated", "held"))

		reconfigure(a, fullPool+newUserData)
		a.Run(10 * time.Minute)
		a.Equal(1, slices.Min(scrape(a, 90*time.Minute, "pool_replacements", "outdated", "blocked")))
		a.Equal(1, tally(a, "pool_replacements"))
		a.Finish(pinned...)
		a.Run(5 * time.Minute)
		a.Zero(tally(a, "pool_replacements"))
	})
}

func TestReplacementIsFailingFromItsSecondFailure(t *testing.T) {
	const pool = "{maxSize: 1, serverType: cx23, location: fsn1, replace: {outdated: true}"
	withStockFlags(t, pool+"}", func(a *harness.Autoscaler) {
		a.Submit(1, ordinary)
		a.Run(3 * time.Minute)
		reconfigure(a, pool+newUserData)
		for failures, progress := range []string{"blocked", "failing"} {
			a.Zero(tally(a, "pool_replacements", "failing"))
			runUntil(a, func() bool { return len(a.Cloud.Created()) == failures+2 })
			intruder := a.Submit(1, ordinary) // It takes the room on the successor.
			a.Run(10 * time.Minute)
			a.Equal(failures+1, tally(a, "failed_replacements_total"))
			a.Finish(intruder...)
			a.Equal(1, slices.Min(scrape(a, 30*time.Minute, "pool_replacements", "outdated", progress)))
		}
		a.Run(5 * time.Hour)
		a.Zero(tally(a, "pool_replacements"))
	})
}

func TestRollWhoseSuccessorsNeverJoinShowsNoProgress(t *testing.T) {
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.Register = func(sim.Server) *corev1.Node { return nil }
		reconfigure(a, fullPool+newUserData)
		a.Run(30 * time.Minute)
		a.Equal(3, slices.Min(scrape(a, 3*time.Hour, "pool_replacements", "outdated", "waiting")))
		a.Zero(tally(a, "removals_total", "outdated"))

		reconfigure(a, fullPool+night+newUserData)
		a.Run(time.Minute)
		a.Equal(3, tally(a, "pool_replacements", "outdated", "held"), "waiting for a window is no stall")
	})
}

func TestDeadNodeThatIsLeftAloneIsCounted(t *testing.T) {
	nothing := func(*harness.Autoscaler, int64) {}
	for name, c := range map[string]struct {
		settings string
		change   func(*harness.Autoscaler, int64)
		alone    int
	}{
		"replaced":     {"}", nothing, 0},
		"awaited":      {", replace: {notReadyFor: 5h}}", nothing, 0},
		"local volume": {"}", (*harness.Autoscaler).AddLocalVolume, 1},
		"switched off": {"}", func(a *harness.Autoscaler, id int64) { a.Cloud.PowerOff(id) }, 1},
		"paused":       {", disruption: {paused: true}}", nothing, 1},
		"repairs off":  {", replace: {notReadyFor: never}}", nothing, 1},
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, atMinimum+c.settings, func(a *harness.Autoscaler) {
				dead := reachMinimum(a)
				a.Zero(tally(a, "pool_nodes_left_alone"))
				c.change(a, dead)
				a.Break(dead)
				a.Run(5 * time.Minute)
				a.Equal([]int{c.alone}, slices.Compact(scrape(a, time.Hour, "pool_nodes_left_alone")))
				a.Cloud.Delete(dead)
				a.Run(5 * time.Minute)
				a.Zero(tally(a, "pool_nodes_left_alone"))
			})
		})
	}
}

func TestAnnouncedEndsAreCountedUntilTheConfigMovesOn(t *testing.T) {
	withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
		end := time.Now().AddDate(0, 3, 0)
		a.Cloud.AddImage(sim.Image{Name: "debian-11", UnavailableAfter: end})
		a.Cloud.AnnounceEnd("cx53", end)
		a.Zero(slices.Max(scrape(a, 2*time.Hour, "pool_announced_ends")), "the pool uses neither")

		a.Cloud.AnnounceEnd("cx23", end)
		a.Run(2 * time.Hour)
		a.Equal(1, tally(a, "pool_announced_ends", "web"))
		reconfigure(a, plainPool+", imagesForArch: {amd64: debian-11}}")
		a.Run(time.Minute)
		a.Equal(2, tally(a, "pool_announced_ends", "web"))
		reconfigure(a, "{maxSize: 20, serverType: cx33, location: fsn1}")
		a.Run(time.Minute)
		a.Zero(tally(a, "pool_announced_ends"))
	})
}
