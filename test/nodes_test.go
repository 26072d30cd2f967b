package test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestNodeThatNeverTurnsReadyMakesItsPoolUnhealthy(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		kube := w.ConnectKubernetes()
		w.Env["POD_NAMESPACE"] = "autoscaling"
		leaveEmptyNodes(w)
		w.Start()
		w.NoError(w.Increase("web", 1))
		node := harness.NodeOf(w.Cloud.Servers()[0])
		kube.Put(node, corev1.ConditionFalse)
		w.Pass(10*time.Minute, node)
		kube.Put(node, corev1.ConditionUnknown)
		w.Pass(time.Minute, node)
		w.Contains(w.Pool("web").Reason, "never been Ready")
		w.Zero(w.Headroom("web"))
		w.Empty(w.Cloud.Deletions())

		kube.Put(node, corev1.ConditionTrue)
		w.Pass(time.Minute, node)
		w.Equal(19, w.Headroom("web"))
		kube.Put(node, corev1.ConditionFalse)
		w.Pass(15*time.Minute, node)
		w.Equal(19, w.Headroom("web"), "a node that falls ill later is not a failed launch")

		events := kube.Events()[1:] // The first is the purchase.
		w.Len(events, 2)
		w.Equal([]string{"Warning", "HetznerPoolUnhealthy", "autoscaling"}, []string{events[0].Type, events[0].Reason, events[0].Namespace})
		w.Contains(events[0].Message, node.Name)
		w.Equal([]string{"Normal", "HetznerPoolRecovered"}, []string{events[1].Type, events[1].Reason})
		w.Contains(events[1].Message, "it is Ready again")
	}, web)
}

func TestWatchProtectsANamesakeThatTheAutoscalerHasNotShown(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		kube := w.ConnectKubernetes()
		w.Start()
		w.NoError(w.Increase("web", 1))
		node := harness.NodeOf(w.Cloud.Servers()[0])
		node.Spec.ProviderID = ""
		kube.Put(node, corev1.ConditionTrue)
		w.Pass(15 * time.Minute)
		w.ErrorContains(w.Group("web").DeleteNodes(harness.One(harness.FakeNode(w.Group("web").Nodes()[0].ID, "unregistered"))), "no provider id")
	}, web)
}

func TestRefusedWatchFallsBackToWhatTheAutoscalerShows(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.ConnectKubernetes().SetOutage(harness.Refusing)
		w.Start()
		w.Pass(time.Hour, w.Grow("web", 1)...)
		w.Equal(status.Ready, w.Pool("web").Phase)
		w.Contains(w.Status().Notes[0], "forbidden")
	}, web)
}
