package hetzner_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

const (
	withFallbacks = baseConfig + "  fallbacks: [{location: nbg1}, {serverType: cax11}]\n"
	second        = "web/cx23/nbg1"
	third         = "web/cax11/fsn1"
)

func (w *world) minima() (sizes []int) {
	for _, g := range w.provider.NodeGroups() {
		sizes = append(sizes, g.MinSize())
	}
	return sizes
}

func TestFallbacksTakeTheDemandAndGiveItBack(t *testing.T) {
	for _, mode := range []string{"background", "blocking"} {
		t.Run(mode, func(t *testing.T) {
			bothWays(t, func(w *world) {
				w.env["HCLOUD_SCALE_UP_MODE"] = mode
				w.configure(withFallbacks)
				w.cloud.SetStock("cx23", "fsn1", 0)
				w.cloud.SetStock("cx23", "nbg1", 0)
				w.start()
				w.Equal([]string{"web"}, w.open())
				a := newAutoscaler(w)
				a.pods = 10
				a.run(90 * time.Second)
				w.Equal(10, w.group(third).TargetSize())
				w.Len(w.cloud.Created(), 10)
				w.Empty(a.backoffs, "the autoscaler's back-off would outlast our rest")
				s := w.cloud.Servers()[0]
				w.Regexp(`^web-[0-9a-f]+$`, s.Name)
				w.Equal([]string{"web", "arm"}, []string{s.Labels[poolLabel], string(s.Architecture)})

				w.cloud.Heal()
				a.run(3 * time.Minute)
				a.pods = 30
				a.run(time.Minute)
				w.Equal(10, w.group("web").TargetSize(), "the maximum holds for the sum")
				w.Len(w.cloud.Created(), 20)
			}, web)
		})
	}
}

func TestStockHintOrdersFallbacksAndForbidsNone(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(withFallbacks)
		w.cloud.SetAvailable("cx23", "fsn1", false)
		w.cloud.SetStock("cx23", "nbg1", 0)
		w.cloud.SetStock("cax11", "fsn1", 0)
		w.start()
		w.Equal([]string{second}, w.open())
		w.NoError(w.increase(second, 1))
		w.Error(w.increase(third, 1), "the last offering reports")
		w.Equal([]string{"web"}, w.open())

		w.cloud.SetAvailable("cx23", "fsn1", true)
		w.pass(4 * time.Minute)
		w.Equal([]string{"web"}, w.open())
	}, web)
}

func TestOfferingThatTheAutoscalerTimedOutHoldsNoneBack(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(withFallbacks)
		w.start()
		w.NoError(w.group("web").DecreaseTargetSize(-1))
		w.Equal([]string{"web", second}, w.open())
		w.Equal([]int{0, 2, 0}, w.minima(), "the shortfall goes to one offering")
		w.NoError(w.increase("web", 3))
		w.NoError(w.increase(second, 3))
		w.Len(w.cloud.Created(), 4, "both were asked in one loop")

		w.pass(31*time.Minute, nodeOf(w.cloud.Servers()[0]), nodeOf(w.cloud.Servers()[3]))
		w.NoError(w.group("web").DeleteNodes(one(nodeOf(w.cloud.Servers()[0]))))
		w.Equal([]string{"web"}, w.open())
	}, "2:4:cx23:fsn1:web")
}

func TestSlackAboveTheMinimumGoesToEachOfferingInTurn(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(withFallbacks)
		var nodes []*corev1.Node
		for _, location := range []string{"fsn1", "fsn1", "nbg1", "nbg1"} {
			nodes = append(nodes, nodeOf(w.addServer(sim.ServerSpec{Labels: inPool("web"), Location: location})))
		}
		w.start()
		w.Equal([]int{2, 1, 0}, w.minima())
		w.pass(61*time.Minute, nodes...)
		w.Equal([]int{1, 2, 0}, w.minima())
	}, "3:9:cx23:fsn1:web")
}

func TestServerOfAnUnlistedTypeStaysInItsPool(t *testing.T) {
	for config, group := range map[string]string{withFallbacks: "web/cx43/fsn1", baseConfig: "web"} {
		simulate(t, sim.Quirks{}, func(w *world) {
			w.configure(config)
			node := nodeOf(w.addServer(sim.ServerSpec{Labels: inPool("web"), ServerType: "cx43"}))
			w.start()
			w.Equal(group, w.provider.NodeGroupForNode(node).ID())
			w.Equal([]string{"web"}, w.open())
			w.Equal(19, w.headroom("web"))
			w.Zero(w.group(group).MinSize())
			w.NoError(w.group(group).DeleteNodes(one(node)))
			w.pass(time.Second)
			w.Nil(w.provider.NodeGroup("web/cx43/fsn1"))
			w.Empty(w.cloud.Servers())
		}, web)
	}
}

func TestLocationOutsideTheNetworkZoneIsClosed(t *testing.T) {
	simulate(t, sim.Quirks{CrossZoneAttach: true}, func(w *world) {
		_, err := w.cloud.AddNetwork(sim.Network{Name: "us", Zone: "us-east"})
		w.NoError(err)
		w.env["HCLOUD_NETWORK"] = "us"
		w.start()
		w.Equal([]string{"us"}, w.open())
		w.Contains(w.gate("eu").Message, "network zone eu-central")
	}, "0:1:ccx13:fsn1:eu", "0:1:ccx13:ash:us")
}
