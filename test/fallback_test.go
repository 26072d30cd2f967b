package test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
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
				w.Empty(a.Backoffs, "the autoscaler's back-off would outlast our rest")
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

func TestSlackAboveTheMinimumGoesToEachOfferingInTurn(t *testing.T) {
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
	for config, group := range map[string]string{withFallbacks: "web/cx43/fsn1", harness.BaseConfig: "web"} {
		harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
			w.Configure(config)
			node := harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), ServerType: "cx43"}))
			w.Start()
			w.Equal(group, w.Provider.NodeGroupForNode(node).ID())
			w.Equal([]string{"web"}, w.Open())
			w.Equal(19, w.Headroom("web"))
			w.Zero(w.Group(group).MinSize())
			w.NoError(w.Group(group).DeleteNodes(harness.One(node)))
			w.Pass(time.Second)
			w.Nil(w.Provider.NodeGroup("web/cx43/fsn1"))
			w.Empty(w.Cloud.Servers())
		}, web)
	}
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
