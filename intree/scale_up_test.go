package intree

import (
	"testing"
	"time"

	"sigs.k8s.io/cluster-autoscaler/pkg/cloudprovider"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// web has servers with two cores.
const web = "0:10:cx23:fsn1:web"

func TestScaleUpBuysWhatThePodsNeedOnce(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		a := newAutoscaler(w, "least-waste")
		a.deploy(7, "900m")
		a.loop()
		upcoming, _ := a.state.GetUpcomingNodes(w.T.Context())
		w.Equal(map[string]int{"web": 4}, upcoming)

		a.run(5 * time.Minute)
		w.Equal(map[string]int{"cx23/fsn1": 4}, a.bought())
		w.Len(a.state.GetClusterReadiness().Ready, 4)
		w.Empty(a.state.GetUnregisteredNodes())
		w.True(a.state.IsNodeGroupAtTargetSize("web"))
		w.False(a.backoffOfWeb().IsBackedOff)

		a.deploy(30, "900m")
		a.run(5 * time.Minute)
		w.Equal(map[string]int{"cx23/fsn1": 10}, a.bought(), "the pool's maximum")
		w.False(a.backoffOfWeb().IsBackedOff)
	}, web)
}

func TestOurExpanderChoosesBeforeTheUsers(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "nodeConfigs: {web: {maxSize: 10, serverTypes: [cx23, ccx33], locations: [fsn1]}}\n")
		// By itself, this expander would take the one expensive server over the two cheap ones.
		a := newAutoscaler(w, "least-nodes")
		a.deploy(2, "1500m")
		a.run(2 * time.Minute)
		w.Equal(map[string]int{"cx23/fsn1": 2}, a.bought())
	})
}

func TestFailedStartEndsInABackOff(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.Cloud.SetFate(func(sim.Order) sim.Fate { return sim.Fate{Fail: sim.CommandStart} })
		a := newAutoscaler(w, "least-waste")
		a.deploy(2, "1500m")
		a.run(4 * time.Minute)
		status := a.backoffOfWeb()
		w.True(status.IsBackedOff)
		w.Equal(cloudprovider.OtherErrorClass, status.ErrorInfo.ErrorClass)
		w.Contains(status.ErrorInfo.ErrorMessage, "start")
		w.Empty(w.Cloud.Servers())
		w.Zero(w.Group("web").TargetSize())

		w.Cloud.SetFate(nil)
		a.run(15 * time.Minute)
		w.Len(a.state.GetClusterReadiness().Ready, 2)
		w.Len(w.Cloud.Servers(), 2)
	}, web)
}

func TestStockOutSendsThePodsToTheFallback(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "  fallbacks: [{location: nbg1}]\n")
		w.Cloud.SetStock("cx23", "fsn1", 2)
		a := newAutoscaler(w, "least-waste")
		a.deploy(5, "1500m")
		a.run(2 * time.Minute)
		w.Equal(2, w.Group("web").TargetSize())
		w.Equal(3, a.bought()["cx23/nbg1"], "only the shortfall")
		w.Len(w.Cloud.Servers(), 5)
		w.Len(a.state.GetClusterReadiness().Ready, 5)
		w.False(a.backoffOfWeb().IsBackedOff, "a back-off would hide the two servers that were booting")
	}, web)
}

func TestStockOutWithoutAFallbackEndsWithTheShortage(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.Cloud.SetStock("cx23", "fsn1", 0)
		a := newAutoscaler(w, "least-waste")
		a.deploy(3, "1500m")
		a.run(time.Minute)
		w.Empty(w.Cloud.Servers())
		w.Zero(a.group("web").MaxSize(w.T.Context()))
		upcoming, _ := a.state.GetUpcomingNodes(w.T.Context())
		w.Empty(upcoming)

		w.Cloud.Heal()
		a.run(10 * time.Minute)
		w.Len(a.state.GetClusterReadiness().Ready, 3)
		w.Len(w.Cloud.Servers(), 3)
	}, web)
}
