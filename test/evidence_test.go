package test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// A delete needs evidence that is known to be current.

var hangsButRuns = sim.Fate{Extra: "unheard_of", Hang: "unheard_of"}

func TestDeadWatchPermitsNoDelete(t *testing.T) {
	for _, outage := range []harness.Outage{harness.Unreachable, harness.Refusing, harness.Silent, harness.FrozenWatch} {
		for _, mode := range []string{"background", "blocking"} {
			t.Run(fmt.Sprint(outage, "/", mode), func(t *testing.T) {
				harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
					kube := w.ConnectKubernetes()
					kube.Put(harness.ControlPlane, corev1.ConditionTrue)
					w.Env["HCLOUD_SCALE_UP_MODE"] = mode
					w.Cloud.SetFate(sim.First(10, "", hangsButRuns))
					w.Start()
					w.Pass(time.Minute)
					kube.SetOutage(outage)
					time.AfterFunc(time.Minute, func() {
						for _, s := range w.Cloud.Servers() {
							kube.Put(harness.NodeOf(s), corev1.ConditionTrue)
						}
					})
					_ = w.Increase("web", 10) // A blocking call reports the hung action.
					time.Sleep(time.Hour)
					w.Len(w.Cloud.Servers(), 10)
				}, web)
			})
		}
	}
}

func TestRestartWithNoNodesShownDeletesNothingThatHasRun(t *testing.T) {
	withAndWithoutKubernetes(t, func(w *harness.World) {
		leaveEmptyNodes(w)
		w.Cloud.SetFate(sim.First(3, "", hangsButRuns))
		w.Start()
		w.Pass(10*time.Minute, w.Grow("web", 3)...)
		w.Kill()
		w.Start()
		w.Pass(time.Hour)
		w.Empty(w.Cloud.Deletions())
	}, web)
}

func TestNodeUnderALongerHostNameProtectsItsServer(t *testing.T) {
	withAndWithoutKubernetes(t, func(w *harness.World) {
		w.Cloud.SetFate(sim.First(1, "", hangsButRuns))
		w.Start()
		w.NoError(w.Increase("web", 1))
		s := w.Cloud.Servers()[0]
		node := harness.NodeOf(s)
		node.Name, node.Spec.ProviderID = s.Name+".cluster.internal", ""
		w.Pass(20*time.Minute, node)
		unregistered := harness.FakeNode(harness.ProviderID(s.ID), "unregistered")
		w.ErrorContains(w.Provider.NodeGroupForNode(unregistered).DeleteNodes(harness.One(unregistered)), node.Name)
		w.Empty(w.Cloud.Deletions())
	}, web)
}

func TestFrozenWatchCallsNoNodeNeverReady(t *testing.T) {
	for _, outage := range []harness.Outage{harness.FrozenWatch, harness.Silent} {
		harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
			kube := w.ConnectKubernetes()
			w.Env["HCLOUD_READY_TIMEOUT"] = "2m"
			w.Start()
			w.NoError(w.Increase("web", 1))
			node := harness.NodeOf(w.Cloud.Servers()[0])
			kube.Put(node, corev1.ConditionFalse)
			w.Pass(time.Minute, node)
			kube.SetOutage(outage)
			kube.Put(node, corev1.ConditionTrue)
			for range 90 {
				w.Pass(10*time.Second, node)
				w.NotEqual(status.Unhealthy, w.Pool("web").Phase)
			}
			w.Equal(19, w.Headroom("web"))
		}, web)
	}
}

func TestProviderThatWasLeftBuysNoMore(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Cloud.SetRemaining(sim.MainBucket, 20)
		w.Start()
		w.NoError(w.Increase("web", 100))
		time.Sleep(15 * time.Second)
		sent := w.Cloud.Counts().Route(sim.CreateServer)
		time.Sleep(time.Hour)
		w.LessOrEqual(w.Cloud.Counts().Route(sim.CreateServer), sent+1)
		w.Pass(time.Second)
		w.Len(w.Cloud.Servers(), w.Pool("web").TargetSize)
	}, "0:100:cx23:fsn1:web")
}

func TestFormerLeaderDeletesNoNodeThatIsInUseAgain(t *testing.T) {
	withAndWithoutKubernetes(t, func(w *harness.World) {
		leaveEmptyNodes(w)
		w.Start()
		nodes := w.Grow("web", 2)
		w.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Locked, For: time.Minute})
		drained := w.Drain(nodes...)
		w.NoError(w.Group("web").DeleteNodes(drained))
		w.Pass(20*time.Second, drained...)

		time.Sleep(2 * time.Minute) // The other replica leads, and lifts the taints.
		w.Empty(w.Cloud.Deletions())
		w.Pass(time.Hour, nodes...)
		w.Empty(w.Cloud.Deletions())
		w.Equal(2, w.Group("web").TargetSize())
	}, web)
}

func TestRetriedDeleteStopsForANodeWhoseTaintWasLifted(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		kube := w.ConnectKubernetes()
		w.Start()
		nodes := w.Grow("web", 2)
		w.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Locked, For: time.Minute})
		drained := w.Drain(nodes...)
		w.NoError(w.Group("web").DeleteNodes(drained))
		w.Pass(50*time.Second, drained...)
		kube.SetOutage(harness.FrozenWatch)
		w.Pass(5*time.Minute, nodes[0], drained[1])
		w.Len(w.Cloud.Servers(), 1)
		w.Equal(nodes[0].Name, w.Cloud.Servers()[0].Name)
	}, web)
}

func TestRetriedDeleteStopsForAServerThatIsNoLongerOurs(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 1)
		heal := w.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Locked})
		w.NoError(w.Group("web").DeleteNodes(nodes))
		w.Pass(10*time.Minute, nodes...)
		w.Cloud.SetLabels(w.Cloud.Servers()[0].ID, nil)
		heal()
		w.Pass(time.Hour, nodes...)
		w.Empty(w.Cloud.Deletions())
		w.Empty(w.Pool("web").Servers)
	}, web)
}
