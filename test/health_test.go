package test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const deadlocking = `
imagesForArch: {amd64: ubuntu-24.04}
defaults:
  cloudInit: "#cloud-config\nruncmd: [cloud-init status --wait, /opt/join ` + harness.JoinToken + `]\n"
`

func TestPoolWhoseServersDoNotJoinBacksOffProbesAndRecovers(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		w.Equal(status.Ready, w.Pool("web").Phase)
		w.NoError(w.Increase("web", 2))
		w.NoError(w.Increase("web", 2))
		w.Pass(9 * time.Minute)
		w.Equal(status.Scaling, w.Pool("web").Phase)
		w.Pass(61 * time.Second)
		w.Equal(status.Unhealthy, w.Pool("web").Phase)
		w.Contains(w.Pool("web").Reason, w.Cloud.Servers()[0].Name+" (10m")
		w.InDelta(1, w.Metric("hcloud_autoscaler_pool_phase", "Unhealthy"), 0)
		w.Equal(status.NotJoining, w.Gate("web").Reason)
		w.Positive(w.Metric("hcloud_autoscaler_gate_closed", "not-joining"))

		w.Pass(5 * time.Minute)
		for _, minutes := range []int{10, 20, 40, 60, 60} {
			w.DeleteUnregistered("web")
			w.Pass(time.Duration(minutes)*time.Minute - 5*time.Second)
			w.Zero(w.Headroom("web"))
			w.Pass(10 * time.Second)
			w.Equal(1, w.Headroom("web"))
			w.NoError(w.Increase("web", 5))
			w.Len(w.Cloud.Servers(), 1)
			w.Pass(15 * time.Minute)
			w.Zero(w.Headroom("web"))
		}

		w.Pass(time.Second, harness.NodeOf(w.Cloud.Servers()[0]))
		w.Equal(status.Ready, w.Pool("web").Phase)
		w.Equal(19, w.Headroom("web"))
	}, web)
}

func TestPoolThatNobodyWaitsForAnyMoreIsNotSaidToWorkAgain(t *testing.T) {
	withStockFlags(t, "{maxSize: 3, serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
		a.Cloud.SetStock("cx23", "fsn1", 0)
		pods := a.Submit(1, ordinary)
		runUntil(a, func() bool { return a.Pool("web").Phase == status.Unhealthy })
		runUntil(a, func() bool { return time.Until(a.Gate("web").Until) > 2*time.Minute })
		a.Finish(pods...)
		a.Run(time.Minute)
		a.Len(a.Logged("it still cannot buy a server"), 1)
		a.Empty(a.Logged("it is Ready again"))
	})
}

func TestOneStragglerDoesNotBackItsPoolOff(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		w.NoError(w.Increase("web", 2))
		w.Pass(time.Minute)
		joined := harness.NodeOf(w.Cloud.Servers()[0])
		w.Pass(11*time.Minute, joined)
		w.Equal(18, w.Headroom("web"))
		w.Equal(status.Ready, w.Pool("web").Phase)
		w.Contains(w.Pool("web").Servers[1].Problem, "overdue")
		w.Kill()
		w.Start()
		w.Pass(time.Minute, joined)
		w.Equal(18, w.Headroom("web"), "nor after a restart")
	}, web)
}

func TestMadeUpNodesAreNoJoin(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		w.NoError(w.Increase("web", 1))
		s := w.Cloud.Servers()[0]
		byName, byLabel := harness.NodeOf(s), harness.NodeOf(s)
		byName.Name = "template-node-for-web-1"
		byLabel.Labels = map[string]string{"cluster-autoscaler.kubernetes.io/template-node": "true"}
		w.Pass(11*time.Minute, byName, byLabel, harness.FakeNode(harness.ProviderID(s.ID), "unregistered"))
		w.Equal(status.Unhealthy, w.Pool("web").Phase)
	}, web)
}

func TestRetriesDoNotResetTheClock(t *testing.T) {
	for cause, spoil := range map[string]func(*sim.Cloud){
		"out-of-stock": func(c *sim.Cloud) { c.SetStock("cx23", "fsn1", 0) },
		"quota":        func(c *sim.Cloud) { c.SetQuota(sim.ServerQuota, 0) },
		"start-failed": func(c *sim.Cloud) { c.SetFate(sim.First(1000, "", sim.Fate{Fail: sim.CommandStart})) },
	} {
		t.Run(cause, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				spoil(w.Cloud)
				w.Start()
				a := harness.NewAutoscaler(w)
				a.Pods = 5
				a.Run(10*time.Minute + 20*time.Second)
				w.Equal(status.Unhealthy, w.Pool("web").Phase)
				w.Contains(w.Pool("web").Reason, cause)
				bought := len(w.Cloud.Created())
				a.Run(10 * time.Minute)
				w.LessOrEqual(len(w.Cloud.Created()), bought+1, "an unhealthy pool only probes")

				w.Cloud.Heal()
				a.Run(30 * time.Minute)
				w.Equal(5, a.NodesIn("web"))
				w.Equal(status.Ready, w.Pool("web").Phase)
			}, web)
		})
	}
}

func TestUnhealthyPoolThatNobodyWantsIsReadyAfterAnHour(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Cloud.SetStock("cx23", "fsn1", 0)
		w.Start()
		w.Error(w.Increase("web", 1))
		w.Pass(59 * time.Minute)
		w.Equal(status.Unhealthy, w.Pool("web").Phase)
		w.Pass(time.Minute)
		w.Equal(status.Ready, w.Pool("web").Phase)
	}, web)
}

func TestSteadyGrowthIsNeverUnhealthy(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		a := harness.NewAutoscaler(w)
		a.JoinTime = 5 * time.Minute
		for range 40 {
			a.Pods++
			a.Run(time.Minute)
			w.Equal(status.Scaling, w.Pool("web").Phase)
		}
	}, "0:50:cx23:fsn1:web")
}

func TestRestartKeepsTheClockAndTheBackoff(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		old := w.Grow("web", 1)
		w.Pass(time.Hour, old...)
		w.NoError(w.Increase("web", 2))
		w.Pass(8*time.Minute, old...)
		w.Kill()
		w.Start()
		w.Pass(time.Minute, old...)
		w.Equal(status.Scaling, w.Pool("web").Phase)
		w.Pass(70*time.Second, old...)
		w.Equal(status.Unhealthy, w.Pool("web").Phase)

		w.Kill()
		w.Start()
		w.Provider.NodeGroupForNode(old[0])
		w.ErrorContains(w.Increase("web", 5), "not-joining", "not even in the first loop")
		w.Pass(20*time.Second, old...)
		w.Equal(status.Unhealthy, w.Pool("web").Phase)
	}, web)
}

func TestCertainFaultInUserDataBuysOneServerUntilOneJoins(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(deadlocking)
		w.Start()
		w.Equal(model.CloudInitDeadlock, w.Status().Findings[0].Code)
		w.NoError(w.Increase("web", 10))
		w.NoError(w.Increase("web", 10))
		w.Pass(11 * time.Minute)
		w.Len(w.Cloud.Created(), 1)
		w.Contains(w.Pool("web").Reason, "cloud-init status --wait")

		node := harness.NodeOf(w.Cloud.Servers()[0]) // The linter was wrong after all.
		w.Pass(time.Second, node)
		w.Equal(19, w.Headroom("web"))
		w.Kill()
		w.Start()
		w.Pass(time.Second, node)
		w.Equal(19, w.Headroom("web"))
	}, web)
}

func TestReasonNamesTheLikelyCause(t *testing.T) {
	for cause, prepare := range map[string]func(*harness.World){
		"no private address": func(w *harness.World) { w.Env["HCLOUD_NETWORK"], w.Env["HCLOUD_ALLOW_MISSING"] = "missing", "network" },
		"no route out": func(w *harness.World) {
			w.UseNetwork(false)
			w.Env["HCLOUD_PUBLIC_IPV4"], w.Env["HCLOUD_PUBLIC_IPV6"] = "false", "false"
		},
		"cloud-init-output.log": func(*harness.World) {},
	} {
		t.Run(cause, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				prepare(w)
				w.Configure(harness.BaseConfig + "nodeConfigs: {web: {readyTimeout: 2m}}")
				w.Start()
				w.NoError(w.Increase("web", 1))
				w.Pass(121 * time.Second)
				w.Contains(w.Pool("web").Reason, cause)
			}, web)
		})
	}
}

func TestAdviceStaysInTheStatus(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "  labels: {tier: web, disk: ssd}")
		w.Start()
		w.NoError(w.Increase("web", 2))
		var nodes []*corev1.Node
		for _, s := range w.Cloud.Servers() {
			node := harness.NodeOf(s)
			node.Labels = map[string]string{"disk": "ssd"}
			nodes = append(nodes, node)
		}
		w.Pass(time.Hour, nodes...)
		notes := strings.Join(w.Pool("web").Notes, " ")
		w.Regexp(`tier=web.*2 of its minimum of 3.*--enforce-node-group-min-size`, notes)
		w.NotContains(notes, "disk=ssd")
	}, "3:5:cx23:fsn1:web")
}

func TestWakingStandbyLooksBeforeItBlames(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		w.NoError(w.Increase("web", 1))
		time.Sleep(20 * time.Minute) // Another replica leads, and the node joins.
		w.NoError(w.Provider.Refresh(w.T.Context()))
		w.NotEqual(status.Unhealthy, w.Pool("web").Phase)
		w.Equal(19, w.Headroom("web"))
		w.Pass(time.Minute, harness.NodeOf(w.Cloud.Servers()[0]))
		w.Equal(status.Ready, w.Pool("web").Phase)
	}, web)
}
