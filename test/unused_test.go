package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/explain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	uninitialized = "node.cloudprovider.kubernetes.io/uninitialized"
	noNetwork     = "node.cilium.io/agent-not-ready"
	threePlaces   = "{maxSize: 8, serverType: cx23, locations: [fsn1, nbg1, hel1]}"
)

// registering changes each Node before it registers.
func registering(change func(*corev1.Node)) func(sim.Server) *corev1.Node {
	return func(s sim.Server) *corev1.Node {
		node := harness.NodeOf(s)
		change(node)
		return node
	}
}

func tainted(key string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	}
}

func withoutLabel(key string) func(*corev1.Node) {
	return func(node *corev1.Node) { node.Labels[key] = "" }
}

func explained(a *harness.Autoscaler, pod *harness.Pod) string {
	return strings.Join(explain.Lines(fit.Pod{Pod: pod.Object()}, a.Status()), "\n")
}

func TestOnePodBuysOneServerWhateverKeepsItOffTheNode(t *testing.T) {
	t.Parallel()
	smaller := func(node *corev1.Node) {
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1950m"), corev1.ResourceMemory: resource.MustParse("3700Mi")}
	}
	for name, c := range map[string]struct {
		pool         string
		node         func(*corev1.Node)
		pod          harness.Pod
		event, cause string
	}{
		"uninitialized":    {threePlaces, tainted(uninitialized), ordinary, "HetznerNodeUnused", uninitialized},
		"a little smaller": {threePlaces, smaller, harness.Pod{Millicores: 2000}, "HetznerNodeDiffers", "50m of CPU"},
		"no zone":          {threePlaces, withoutLabel(corev1.LabelTopologyZone), selecting(corev1.LabelTopologyZone, "fsn1-dc14"), "HetznerNodeDiffers", "lacks the label topology.kubernetes.io/zone"},
		"no network":       {plainPool + "}", tainted(noNetwork), ordinary, "HetznerNodeUnused", noNetwork},
		"a condition":      {plainPool + "}", tainted(corev1.TaintNodePIDPressure), ordinary, "HetznerNodeUnused", corev1.TaintNodePIDPressure},
		"another taint":    {plainPool + "}", tainted("team"), ordinary, "HetznerNodeUnused", "team:NoSchedule"},
		"another cause":    {plainPool + "}", func(*corev1.Node) {}, selecting("csi.hetzner.cloud/location", "fsn1"), "HetznerNodeUnused", "Ready and has room"},
	} {
		for _, expander := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", expander: ", expander), func(t *testing.T) {
				withPool(t, c.pool, func(a *harness.Autoscaler) {
					a.Register = registering(c.node)
					pod := a.Submit(1, c.pod)[0]
					a.Run(3 * time.Minute)
					a.Contains(fmt.Sprint(a.Pool("web")), c.cause)
					a.Contains(fmt.Sprint(events(a.World, c.event)), c.cause)
					a.Contains(explained(a, pod), c.cause)

					a.Run(90 * time.Minute)
					a.Restart()
					a.Run(90 * time.Minute)
					a.Len(a.Cloud.Created(), 1)
					a.Empty(a.Cloud.Servers(), "the server that did not help is removed")
					a.Contains(explained(a, pod), c.cause)
				}, func(w *harness.World) { w.Expander = expander })
			})
		}
	}
}

func TestTaintThatLiftsLateBuysNothingTwice(t *testing.T) {
	t.Parallel()
	for _, key := range []string{uninitialized, noNetwork} {
		withPool(t, plainPool+"}\n  other: "+plainPool+"}", func(a *harness.Autoscaler) {
			a.Register = registering(tainted(key))
			a.Submit(3, ordinary)
			a.Run(2 * time.Minute)
			a.Submit(2, ordinary)
			a.Run(2 * time.Minute)
			a.Len(a.Cloud.Created(), 5, "newer pods get their own servers meanwhile")
			for _, s := range a.Cloud.Servers() {
				a.LiftTaints(s.ID)
			}
			a.Run(time.Minute)
			a.Empty(a.Waiting)
			a.Len(a.Cloud.Created(), 5)
		})
	}
}

func TestOfferingWithUnusedNodesOpensForNewerPodsAndRecovers(t *testing.T) {
	t.Parallel()
	withPool(t, plainPool+"}", func(a *harness.Autoscaler) {
		a.Register = registering(tainted(noNetwork))
		a.Submit(3, ordinary)
		a.Run(2 * time.Hour)
		a.Equal(status.Unused, a.Gate("web").Reason)
		a.Len(events(a.World, "HetznerNoServer"), 3)
		a.Submit(3, ordinary)
		a.Run(2 * time.Hour)
		a.Len(a.Cloud.Created(), 3+1, "newer pods get one server as a test")

		a.Register = harness.NodeOf
		a.Submit(1, ordinary)
		a.Run(5 * time.Minute)
		a.Empty(a.Waiting)
		a.Len(a.Cloud.Servers(), 7)
	})
}

func TestTaintThatOnlyTheUserDataSetsIsNoFault(t *testing.T) {
	t.Parallel()
	withPool(t, plainPool+", minSize: 1}", func(a *harness.Autoscaler) {
		a.Register = registering(tainted("team"))
		a.Submit(1, unfit)
		a.Run(20 * time.Minute)
		a.Submit(3, harness.Pod{Millicores: 1500, Tolerant: true})
		a.Run(time.Hour)
		a.Len(a.Waiting, 1)
		a.Len(a.Cloud.Created(), 3)
		a.Equal("Ready", a.Pool("web").Heading())
		a.Empty(events(a.World, "HetznerNodeUnused"))
	})
}

func TestPodsThatNeedOneLocationBuyNoServerTwice(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pool       string
		millicores int64
		perServer  int
	}{
		"a fallback": {plainPool + ", fallbacks: [{location: hel1}]}", 1500, 1},
		"small pods": {plainPool + ", fallbacks: [{location: hel1}, {serverType: cx33, location: hel1}]}", 450, 4},
		"an equal":   {"{maxSize: 20, serverType: cx23, locations: [fsn1, hel1]}", 1500, 1},
	} {
		t.Run(name, func(t *testing.T) {
			withPool(t, c.pool, func(a *harness.Autoscaler) {
				a.JoinTime = 3 * time.Minute
				a.Submit(3*c.perServer, harness.Pod{Millicores: c.millicores})
				a.Submit(2*c.perServer, harness.Pod{Millicores: c.millicores, Selector: map[string]string{corev1.LabelTopologyRegion: "hel1"}})
				for range 10 { // Newer pods change nothing.
					a.Run(30 * time.Second)
					a.Submit(1, harness.Pod{Millicores: 1})
				}
				a.Run(5 * time.Minute)
				a.Empty(a.Waiting)
				a.LessOrEqual(len(a.Cloud.Created()), map[bool]int{false: 5, true: 6}[name == "an equal"], "%v", bought(a.World))
			})
		})
	}
}

func TestOneBadNodeClosesNoPoolForGood(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		then   func(*harness.Autoscaler)
		within time.Duration
	}{
		"a newer pod":      {func(a *harness.Autoscaler) { a.Submit(1, ordinary) }, 15 * time.Minute},
		"a higher minimum": {func(a *harness.Autoscaler) { reconfigure(a, strings.Replace(threePlaces, "{", "{minSize: 1, ", 1)) }, 15 * time.Minute},
		"time":             {func(*harness.Autoscaler) {}, 6 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			withPool(t, threePlaces, func(a *harness.Autoscaler) {
				a.Register = registering(tainted(uninitialized))
				a.Submit(1, ordinary)
				a.Run(2 * time.Minute)
				a.Register = harness.NodeOf
				a.Run(time.Hour)
				a.Len(a.Cloud.Created(), 1)
				c.then(a)
				a.Run(c.within)
				a.Empty(a.Waiting)
			})
		})
	}
}

func TestPodThatNoNodeTakesBuysNoMoreInABusyCluster(t *testing.T) {
	t.Parallel()
	misfit := selecting("csi.hetzner.cloud/location", "fsn1")
	for name, other := range map[string]harness.Pod{"short jobs": {Millicores: 100, Duration: 2 * time.Minute}, "pods that fit nothing": unfit} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
				a.Submit(1, misfit)
				for range 120 {
					a.Run(30 * time.Second)
					a.Submit(1, other)
				}
				a.Len(a.Cloud.Created(), 1)
				a.Len(events(a.World, "HetznerNodeUnused"), 1)
			})
		})
	}
}

func TestTaintedNodesFromBeforeARestartLeaveNoFalseTemplate(t *testing.T) {
	t.Parallel()
	for _, key := range []string{noNetwork, "team"} {
		withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
			a.Register = registering(tainted(key))
			a.Submit(3, ordinary)
			a.Run(12 * time.Minute)
			restartProvider(a)
			a.Restart()
			a.Register = harness.NodeOf
			a.Run(2 * time.Hour)
			a.Submit(1, ordinary)
			a.Run(10 * time.Minute)
			a.Empty(a.Waiting, key)
		})
	}
}

func TestNodesThatWorkDespiteATaintHaveCome(t *testing.T) {
	t.Parallel()
	withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
		a.Register = registering(tainted(uninitialized))
		a.Submit(3, harness.Pod{Millicores: 1500, Tolerant: true})
		a.Run(time.Hour)
		a.Submit(5, harness.Pod{Millicores: 1500, Tolerant: true})
		a.Run(5 * time.Minute)
		a.Empty(a.Waiting)
		a.Len(a.Cloud.Created(), 8)
	})
}

func TestCorrectionOfATemplateEndsAfterItsNodes(t *testing.T) {
	t.Parallel()
	withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
		a.Register = registering(withoutLabel(corev1.LabelTopologyZone))
		a.Submit(1, selecting(corev1.LabelTopologyZone, "fsn1-dc14"))
		a.Run(5 * time.Hour)
		a.Len(a.Cloud.Created(), 1)
		a.Register = harness.NodeOf
		a.Run(3 * time.Hour)
		a.Empty(a.Waiting)
	})
}

func TestShortfallOfALargeTypeShrinksNoSmallOne(t *testing.T) {
	t.Parallel()
	withStockFlags(t, plainPool+", fallbacks: [{serverType: cx53}]}", func(a *harness.Autoscaler) {
		a.Register = func(s sim.Server) *corev1.Node {
			node := harness.NodeOf(s)
			node.Status.Allocatable = corev1.ResourceList{
				corev1.ResourceCPU:    *resource.NewQuantity(int64(s.Cores), resource.DecimalSI),
				corev1.ResourceMemory: *resource.NewQuantity(int64(float64(s.MemoryGB)*1024*0.91)<<20, resource.BinarySI),
			}
			return node
		}
		a.Submit(1, harness.Pod{Millicores: 15000})
		a.Run(5 * time.Minute)
		a.Submit(1, harness.Pod{Millicores: 1500, MiB: 3000})
		a.Run(5 * time.Minute)
		a.Equal(map[string]int{"cx53/fsn1": 1, "cx23/fsn1": 1}, bought(a.World))
	})
}
