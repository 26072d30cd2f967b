package test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	withFallbacks = harness.BaseConfig + "  fallbacks: [{location: nbg1}, {serverType: cax11}]\n"
	second        = "web/cx23/nbg1"
	third         = "web/cax11/fsn1"
)

func TestFallbacksTakeTheDemandAndGiveItBack(t *testing.T) {
	for _, mode := range []string{"background", "blocking"} {
		t.Run(mode, func(t *testing.T) {
			harness.BothWays(t, func(w *harness.World) {
				w.Env["HCLOUD_SCALE_UP_MODE"] = mode
				w.Configure(withFallbacks)
				w.Cloud.SetStock("cx23", "fsn1", 0)
				w.Cloud.SetStock("cx23", "nbg1", 0)
				w.Start()
				w.Equal([]string{"web"}, w.Open())
				a := harness.NewAutoscaler(w)
				a.Pods = 10
				a.Run(90 * time.Second)
				w.Equal(10, w.Group(third).TargetSize())
				w.Len(w.Cloud.Created(), 10)
				w.Empty(a.Backoffs, "the autoscaler's back-off would outlast ours")
				s := w.Cloud.Servers()[0]
				w.Regexp(`^web-[0-9a-f]+$`, s.Name)
				w.Equal([]string{"web", "arm"}, []string{s.Labels[harness.PoolLabel], string(s.Architecture)})

				w.Cloud.Heal()
				a.Run(3 * time.Minute)
				a.Pods = 30
				a.Run(time.Minute)
				w.Equal(10, w.Group("web").TargetSize(), "the maximum holds for the sum")
				w.Len(w.Cloud.Created(), 20)
			}, web)
		})
	}
}

func TestOfferingThatTheAutoscalerTimedOutHoldsNoneBack(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(withFallbacks)
		w.Start()
		w.NoError(w.Group("web").DecreaseTargetSize(-1))
		w.Equal([]string{"web", second}, w.Open())
		w.Equal([]int{0, 2, 0}, w.Minima(), "the shortfall goes to one offering")
		w.NoError(w.Increase("web", 3))
		w.NoError(w.Increase(second, 3))
		w.Len(w.Cloud.Created(), 4, "both were asked in one loop")

		w.Pass(31*time.Minute, harness.NodeOf(w.Cloud.Servers()[0]), harness.NodeOf(w.Cloud.Servers()[3]))
		w.NoError(w.Group("web").DeleteNodes(harness.One(harness.NodeOf(w.Cloud.Servers()[0]))))
		w.Equal([]string{"web"}, w.Open())
	}, "2:4:cx23:fsn1:web")
}

func TestSurplusAboveTheMinimumGoesToEachOfferingInTurn(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(withFallbacks)
		var nodes []*corev1.Node
		for _, location := range []string{"fsn1", "fsn1", "nbg1", "nbg1"} {
			nodes = append(nodes, harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), Location: location})))
		}
		w.Start()
		w.Equal([]int{2, 1, 0}, w.Minima())
		w.Pass(61*time.Minute, nodes...)
		w.Equal([]int{1, 2, 0}, w.Minima())
	}, "3:9:cx23:fsn1:web")
}

func TestServerOfAnUnlistedTypeStaysInItsPool(t *testing.T) {
	const group = "web/cx43/fsn1"
	for _, config := range []string{withFallbacks, harness.BaseConfig} {
		harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
			w.Configure(config)
			node := harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), ServerType: "cx43"}))
			w.Start()
			w.Equal(group, w.Provider.NodeGroupForNode(node).ID())
			w.Equal([]string{"web"}, w.Open())
			w.Equal(19, w.Headroom("web"))
			w.Zero(w.Group(group).MinSize())
			w.NoError(w.Group(group).DeleteNodes(harness.One(node)))
			w.Empty(w.Cloud.Servers())
		}, web)
	}
}

func TestOfferingNamedByIDsKeepsItsServers(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 2)
		w.Kill()
		w.Start()
		w.Pass(time.Minute, nodes...)
		w.Equal(2, w.Group("web").TargetSize())
		w.Len(w.Provider.NodeGroups(), 1)
	}, "0:5:114:1:web")
}

func TestLocationOutsideTheNetworkZoneIsClosed(t *testing.T) {
	harness.Simulate(t, sim.Quirks{CrossZoneAttach: true}, func(w *harness.World) {
		_, err := w.Cloud.AddNetwork(sim.Network{Name: "us", Zone: "us-east"})
		w.NoError(err)
		w.Env["HCLOUD_NETWORK"] = "us"
		w.Start()
		w.Equal([]string{"us"}, w.Open())
		w.Contains(w.Gate("eu").Message, "network zone eu-central")
	}, "0:1:ccx13:fsn1:eu", "0:1:ccx13:ash:us")
}

func TestStockHintChangesNoOrder(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(withFallbacks)
		w.Cloud.SetAvailable("cx23", "fsn1", false)
		w.Start()
		a := harness.NewAutoscaler(w)
		a.Pods = 10
		a.Run(time.Minute)
		w.Equal(10, w.Group("web").TargetSize())
	}, web)
}

func TestForbiddenOfferingStopsNoOther(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "nodeConfigs: {a: {fallbacks: [{serverType: cx33}]}}")
		w.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Match: func(r sim.Request) bool { return r.ServerType == "cx23" }, Refusal: sim.Forbidden})
		w.Start()
		a := harness.NewAutoscaler(w)
		for range 12 {
			a.Pods++
			a.Run(30 * time.Second)
			w.Contains(w.Open(), "b")
			a.Run(30 * time.Second)
		}
		w.Equal(12, w.Group("a/cx33/fsn1").TargetSize())
		w.LessOrEqual(w.Cloud.Counts().Status(403), 4)
	}, twoPools...)
}

func TestRefusalClosesOnlyWhatItProves(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*sim.Cloud)
		open    []string
	}{
		"core quota": {func(c *sim.Cloud) { c.SetQuota(sim.SharedCoreQuota, 3) }, []string{"small"}},
		"no host apart from the placement group's": {
			func(c *sim.Cloud) { c.Inject(sim.Fault{Route: sim.CreateServer, Refusal: sim.PlacementError}) }, []string{"same", "small", "large"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				w.Cloud.AddPlacementGroup("spread")
				w.Configure(harness.BaseConfig + "nodeConfigs: {asked: {placementGroup: spread}}")
				c.prepare(w.Cloud)
				w.Start()
				w.Error(w.Increase("asked", 1))
				w.Equal(c.open, w.Open())
			}, "0:5:cx33:fsn1:asked", "0:5:cx33:fsn1:same", "0:5:cx23:fsn1:small", "0:5:cx43:fsn1:large")
		})
	}
}

func TestFailedCreateActionCountsAsSoldOutWhateverItsCode(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Cloud.SetFate(sim.First(1, "", sim.Fate{Fail: sim.CommandCreate, FailCode: "unheard_of"}))
		w.Start()
		w.NoError(w.Increase("a", 1))
		w.Pass(2 * time.Minute)
		w.True(w.FailedInstances("a")[0].Error.OutOfResources)
		w.Equal([]string{"c"}, w.Open())
	}, "0:5:cx23:fsn1:a", "0:5:cx23:fsn1:b", "0:5:cx23:nbg1:c")
}

// The autoscaler takes nil for a scale-up, and pauses scale-down after each.
func TestOnlyTheFirstEmptyScaleUpInARowIsAnsweredWithNil(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(withFallbacks)
		w.Cloud.SetStock("cx23", "fsn1", 0)
		w.Start()
		w.NoError(w.Increase("web", 1))
		w.Pass(4 * time.Minute)
		w.ErrorContains(w.Increase("web", 1), "error during placement")
		w.ErrorContains(w.Increase("web", 1), "out-of-stock")

		nodes := w.Grow(second, 1)
		w.Pass(31*time.Minute, nodes...)
		w.NoError(w.Increase("web", 1), "a purchase began a pause anyway")
	}, web)
}

func TestChangedOfferingsDuringAScaleUpBuyNothingTwice(t *testing.T) {
	const entry = harness.BaseConfig + "nodeConfigs: {web: {maxSize: 30, location: fsn1, %s}}"
	for name, after := range map[string]string{
		"reordered": "serverType: cx33, fallbacks: [{serverType: cx23}]",
		"replaced":  "serverType: cx33",
	} {
		t.Run(name, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				w.Configure(fmt.Sprintf(entry, "serverType: cx23, fallbacks: [{serverType: cx33}]"))
				w.ConnectKubernetes()
				w.Start()
				a := harness.NewAutoscaler(w)
				a.Pods, a.JoinTime = 10, 2*time.Minute
				a.Run(20 * time.Second)
				w.Configure(fmt.Sprintf(entry, after))
				a.Run(5 * time.Minute)
				w.Len(w.Cloud.Created(), 10)
				w.Equal(10, w.Group("web/cx23/fsn1").TargetSize())
				w.Equal("cx33", a.Templates["web"].Labels[corev1.LabelInstanceTypeStable])

				a.Pods = 12
				a.Run(time.Minute)
				w.Equal(2, w.Group("web").TargetSize())
				w.Equal("cx33", w.Cloud.Servers()[11].ServerType)
			})
		})
	}
}

func TestReloadedLabelsReachTheAutoscalersTemplate(t *testing.T) {
	for _, left := range []int{0, 2} {
		harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
			w.ConnectKubernetes()
			w.Start()
			a := harness.NewAutoscaler(w)
			a.Pods = 2
			a.Run(3 * time.Minute)
			a.Pods = left
			a.Run(time.Hour)
			w.Configure(harness.BaseConfig + "  labels: {tier: web}\n  serverLabels: {edition: v2}")
			a.Run(2 * time.Minute)
			w.Equal("web", a.Templates["web"].Labels["tier"])
			w.Len(w.Cloud.Servers(), left)
		}, web)
	}
}

func TestSurplusStaysWithAnOfferingForLongerThanTheUnneededTime(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(withFallbacks + "  keepPaidHour: false")
		var nodes []*corev1.Node
		for _, location := range []string{"fsn1", "fsn1", "nbg1", "nbg1"} {
			nodes = append(nodes, harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), Location: location})))
		}
		w.Start()
		w.Group("web").Options(hetzner.AutoscalingOptions{ScaleDownUnneededTime: 3 * time.Hour})
		for range 19 {
			w.Pass(10*time.Minute, nodes...)
			w.Equal([]int{2, 1, 0}, w.Minima())
		}
	}, "3:9:cx23:fsn1:web")
}

func TestGroupIsDroppedOnlyBetweenLoopsAndAnswersForOneMore(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		const id = "web/cx43/fsn1"
		w.Configure(withFallbacks)
		node := harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), ServerType: "cx43"}))
		w.Start()
		w.NoError(w.Group(id).DeleteNodes(harness.One(node)))
		time.Sleep(10 * time.Second)
		w.Contains(w.Provider.NodeGroups(), w.Group(id))
		w.Pass(time.Second)
		w.NotContains(w.Provider.NodeGroups(), w.Group(id))
		w.Pass(time.Second)
		w.Nil(w.Provider.NodeGroup(id))
	}, web)
}
