package test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestStatusSaysThatANodeWasDeleted(t *testing.T) {
	withAndWithoutKubernetes(t, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 1)
		w.Pass(time.Minute, nodes...)
		w.Equal(status.NodeReady, w.Pool("web").Servers[0].Node)
		if w.Kubernetes != nil {
			w.Kubernetes.Remove(nodes[0].Name)
			synctest.Wait()
		} else {
			w.Pass(2 * harness.ScanInterval)
		}
		for range 2 {
			pool := w.Pool("web")
			w.Equal(status.Running, pool.Servers[0].State)
			w.Empty(pool.Servers[0].Node)
			w.Equal("Degraded", pool.Heading())
			w.Contains(pool.Reason, "its Node was deleted")
			w.Pass(10 * time.Minute)
		}
	}, web)
}

func TestStatusBlamesOnlyWhatKeepsANodeFromItsProviderID(t *testing.T) {
	for _, c := range []struct {
		id          string
		taint       bool
		blamed, not string
	}{
		{"", true, "has refused the Node", "--cloud-provider=external"},
		{"", false, "--cloud-provider=external", "controller manager"},
		{"k3s://web", false, "another cloud controller", "--cloud-provider=external"},
	} {
		withPool(t, plainPool+"}", func(a *harness.Autoscaler) {
			a.Register = registering(func(node *corev1.Node) {
				if node.Spec.ProviderID = c.id; c.taint {
					tainted(uninitialized)(node)
				}
			})
			a.Submit(1, ordinary)
			a.Run(11 * time.Minute)
			a.Contains(a.Pool("web").Reason, c.blamed)
			a.NotContains(a.Pool("web").Reason, c.not)
		})
	}
}

func TestPoolThatCannotBuyIsNotToldToEnforceItsMinimum(t *testing.T) {
	withPool(t, plainPool+", minSize: 2}", func(a *harness.Autoscaler) {
		for range 90 {
			a.Run(time.Minute)
			a.Contains(notes(a), "0 of its minimum of 2")
			a.NotContains(notes(a), "--enforce-node-group-min-size")
		}
	}, func(w *harness.World) { w.Cloud.SetStock("cx23", "fsn1", 0) })
}

func TestMetricHasTheWordThatStatusShows(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Env["HCLOUD_FIREWALL"] = "missing"
		w.Start()
		w.Equal("Blocked", w.Pool("web").Heading())
		w.Equal("1 1", fmt.Sprint(w.Metric("hcloud_autoscaler_pool_phase", "Blocked"), w.Metric("hcloud_autoscaler_pool_phase")))
	}, web)
}

func TestStatusWarnsOfANetworkWithFewRoutesLeft(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		_, err := w.Cloud.AddNetwork(sim.Network{Name: "pods", Routes: 93})
		w.NoError(err)
		w.Env["HCLOUD_NETWORK"] = "pods"
		w.Start()
		w.Grow("web", 1)
		w.Contains(fmt.Sprint(w.Status().Findings), "at least 90 of its 100 routes")
	}, web)
}

func TestPoolWithARepeatedTaintBuysNothing(t *testing.T) {
	withPool(t, plainPool+`, minSize: 1, taints: ["a=1:NoSchedule", "a=2:NoSchedule"]}`, func(a *harness.Autoscaler) {
		a.ErrorContains(a.Increase("web", 1), "two taints")
		a.Run(5 * time.Minute)
		a.Empty(a.Cloud.Created())
	})
}
