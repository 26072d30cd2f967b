package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const manyFallbacks = "{maxSize: 60, serverType: cx23, location: fsn1, fallbacks: [{serverType: cx43}, {serverType: cax11}, {location: hel1}]}"

var (
	// ordinary fills a cx23.
	ordinary = harness.Pod{Millicores: 1500, MiB: 1000}
	large    = harness.Pod{Millicores: 6000, MiB: 1000}
	unfit    = harness.Pod{Millicores: 99000}
)

func selecting(key, value string) harness.Pod {
	pod := ordinary
	pod.Selector = map[string]string{key: value}
	return pod
}

// withPool runs a test on one pool, with our expander and with access to Kubernetes.
func withPool(t *testing.T, pool string, test func(a *harness.Autoscaler), prepare ...func(*harness.World)) {
	t.Helper()
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "nodeConfigs:\n  web: " + pool + "\n")
		w.ConnectKubernetes()
		w.Expander = true
		for _, change := range prepare {
			change(w)
		}
		w.Boot()
		a := harness.NewAutoscaler(w)
		a.Random, a.UnneededTime = rand.New(rand.NewPCG(1, 2)), time.Minute
		a.Run(30 * time.Second)
		test(a)
	})
}

type wiring struct {
	name    string
	prepare func(*harness.World)
}

var (
	full         = wiring{"full", func(*harness.World) {}}
	noExpander   = wiring{"no expander", func(w *harness.World) { w.Expander = false }}
	noKubernetes = wiring{"no Kubernetes", func(w *harness.World) { w.Kubernetes, w.CoreV1 = nil, nil }}
)

func withWirings(t *testing.T, pool string, test func(a *harness.Autoscaler), wirings ...wiring) {
	t.Helper()
	for _, w := range wirings {
		t.Run(w.name, func(t *testing.T) { withPool(t, pool, test, w.prepare) })
	}
}

// everyWiring is withPool as it is, without our expander, and without access to Kubernetes.
func everyWiring(t *testing.T, pool string, test func(a *harness.Autoscaler)) {
	t.Helper()
	withWirings(t, pool, test, full, noExpander, noKubernetes)
}

// withExpander leaves out the wiring in which a pool offers only its best offering.
func withExpander(t *testing.T, pool string, test func(a *harness.Autoscaler)) {
	t.Helper()
	withWirings(t, pool, test, full, noKubernetes)
}

// withStockFlags is withPool under the autoscaler's default timers.
func withStockFlags(t *testing.T, pool string, test func(a *harness.Autoscaler), prepare ...func(*harness.World)) {
	t.Helper()
	withPool(t, pool, func(a *harness.Autoscaler) {
		a.UnneededTime, a.DelayAfterAdd, a.EnforceMinimum = 10*time.Minute, 10*time.Minute, false
		test(a)
	}, prepare...)
}

// told passes flags of the autoscaler's to the provider.
func told(arguments ...string) func(*harness.World) {
	return func(w *harness.World) {
		w.AutoscalerFlags = new(hetzner.StockAutoscalerFlags())
		set := flag.NewFlagSet("", flag.ContinueOnError)
		w.AutoscalerFlags.Register(set)
		w.NoError(set.Parse(arguments))
	}
}

// bought counts the servers that were ever created, by type and location.
func bought(w *harness.World) map[string]int {
	counts := map[string]int{}
	for _, s := range w.Cloud.Created() {
		counts[s.ServerType+"/"+s.Location]++
	}
	return counts
}

func TestPodGetsTheFallbackThatItNeeds(t *testing.T) {
	for want, pod := range map[string]harness.Pod{
		"cx43/fsn1": large, "cax11/fsn1": selecting(corev1.LabelArchStable, "arm64"), "cx23/hel1": selecting(corev1.LabelTopologyRegion, "hel1"),
	} {
		t.Run(want, func(t *testing.T) {
			withExpander(t, manyFallbacks, func(a *harness.Autoscaler) {
				a.Submit(1, pod)
				a.Run(2 * time.Minute)
				a.Empty(a.Waiting)
				a.Equal(map[string]int{want: 1}, bought(a.World))
			})
		})
	}
}

func TestOrdinaryPodsBuyNoFallbackBesideAPodThatFitsNothing(t *testing.T) {
	everyWiring(t, manyFallbacks, func(a *harness.Autoscaler) {
		a.DelayAfterAdd = 10 * time.Minute
		a.Submit(1, unfit)
		a.Run(time.Hour)
		pods := a.Submit(10, ordinary)
		a.Run(2 * time.Minute)
		a.Len(a.Waiting, 1)
		a.Equal(map[string]int{"cx23/fsn1": 10}, bought(a.World))

		a.Finish(pods...)
		a.Run(time.Hour)
		a.Empty(a.Cloud.Servers(), "scale-down is not held up")
	})
}

func TestStreamOfOrdinaryPodsDelaysNoFallback(t *testing.T) {
	withExpander(t, manyFallbacks, func(a *harness.Autoscaler) {
		for i := range 20 {
			if i == 10 {
				a.Submit(1, large)
			}
			if a.Submit(1, ordinary); i == 16 {
				a.Equal(1, bought(a.World)["cx43/fsn1"], "a minute has passed")
			}
			time.Sleep(3 * time.Second)
			a.Loop()
			time.Sleep(7 * time.Second)
		}
		a.Len(bought(a.World), 2)
	})
}

func TestMaximumHoldsForTheSumOfOfferings(t *testing.T) {
	everyWiring(t, "{maxSize: 4, serverType: cx23, location: fsn1, fallbacks: [{serverType: cx43}]}", func(a *harness.Autoscaler) {
		a.Submit(3, large)
		a.Submit(9, ordinary)
		a.Run(5 * time.Minute)
		a.Len(a.Cloud.Created(), 4)
	})
}

func TestServersAreSpreadOverLocations(t *testing.T) {
	everyWiring(t, "{maxSize: 20, serverType: cx23, locations: [fsn1, nbg1, hel1]}", func(a *harness.Autoscaler) {
		a.Submit(9, ordinary)
		a.Run(3 * time.Minute)
		a.Equal(map[string]int{"cx23/fsn1": 3, "cx23/nbg1": 3, "cx23/hel1": 3}, bought(a.World))
	})
}

func TestCheapestTypeThatFitsAndIsInStockIsBought(t *testing.T) {
	withExpander(t, "{maxSize: 20, serverTypes: [cpx32, cx43, cx23, cx33], location: fsn1}", func(a *harness.Autoscaler) {
		medium := harness.Pod{Millicores: 3000}
		a.Submit(1, medium)
		a.Run(2 * time.Minute)
		a.Cloud.SetStock("cx33", "fsn1", 0)
		a.Submit(1, medium)
		a.Run(3 * time.Minute)
		a.Equal(map[string]int{"cx33/fsn1": 1, "cx43/fsn1": 1}, bought(a.World))
	})
}

func TestExpanderFindsTheCheapestTotal(t *testing.T) {
	for pods, want := range map[int]map[string]int{1: {"cx23/fsn1": 1}, 11: {"cx33/fsn1": 5, "cx23/fsn1": 1}} {
		withPool(t, "{maxSize: 20, serverTypes: [cx23, cx33], location: fsn1}", func(a *harness.Autoscaler) {
			a.Submit(pods, ordinary)
			a.Run(2 * time.Minute)
			a.Equal(want, bought(a.World))
		})
	}
}

func TestScalingGoesOnWhenTheExpanderIsNotCalled(t *testing.T) {
	withPool(t, manyFallbacks, func(a *harness.Autoscaler) {
		a.Expander = false
		a.Submit(10, ordinary)
		a.Run(2 * time.Minute)
		a.Equal(map[string]int{"cx23/fsn1": 10}, bought(a.World))
		a.Len(a.Logged("came without the expander"), 1)
	})
}

func TestFallbackComesOnceTheExpanderWorksAgain(t *testing.T) {
	withPool(t, manyFallbacks, func(a *harness.Autoscaler) {
		a.Expander = false
		a.Submit(1, large)
		a.Run(time.Minute)
		a.Empty(a.Cloud.Created())
		a.Contains(fmt.Sprint(a.Status().Notes), "came without the expander")
		a.Expander = true
		a.Run(7 * time.Minute)
		a.Equal(map[string]int{"cx43/fsn1": 1}, bought(a.World))
		a.Empty(a.Status().Notes)
	})
}

func TestWithoutTheExpanderTheStatusSaysWhatIsLost(t *testing.T) {
	withPool(t, manyFallbacks, func(a *harness.Autoscaler) {
		pod := a.Submit(1, large)[0]
		a.Run(5 * time.Minute)
		a.Empty(a.Cloud.Created())
		a.Contains(fmt.Sprint(a.Status().Notes), "a pod that needs another gets no node")
		a.Contains(explained(a, pod), "set the expander up")
		a.Len(events(a.World, "HetznerNoServer"), 1)
	}, noExpander.prepare)
}

func TestPodsLeaveAPoolThatNeverJoins(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Env["HCLOUD_READY_TIMEOUT"] = "90s"
		w.Boot()
		a := harness.NewAutoscaler(w)
		a.EnforceMinimum = false
		a.Register = func(s sim.Server) *corev1.Node {
			return map[string]*corev1.Node{"nbg1": harness.NodeOf(s)}[s.Location]
		}
		a.Submit(5, ordinary)
		a.Run(3 * time.Minute)
		a.Empty(a.Waiting)
		a.Run(20 * time.Minute)
		a.Equal(map[string]int{"cx23/fsn1": 5, "cx23/nbg1": 5}, bought(w))
		a.Len(w.Cloud.Servers(), 5, "the others go, although their pool is at its minimum")
	}, "5:9:cx23:fsn1:broken", "0:9:cx23:nbg1:sound")
}

func TestRestartOfTheAutoscalerBuysNothingTwice(t *testing.T) {
	for _, providerToo := range []bool{false, true} {
		t.Run(fmt.Sprint("provider too: ", providerToo), func(t *testing.T) {
			everyWiring(t, manyFallbacks+"\n  other: {maxSize: 20, serverType: cx23, location: nbg1}", func(a *harness.Autoscaler) {
				a.JoinTime = 3 * time.Minute
				a.Submit(10, ordinary)
				a.Run(30 * time.Second)
				a.Len(a.Cloud.Created(), 10)
				for range 5 {
					if a.Restart(); providerToo {
						restartProvider(a)
					}
					a.Run(30 * time.Second)
				}
				a.Run(time.Minute)
				a.Empty(a.Waiting)
				a.Len(a.Cloud.Created(), 10)
			})
		})
	}
}
