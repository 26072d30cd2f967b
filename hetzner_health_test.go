package hetzner_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const deadlocking = `
imagesForArch: {amd64: ubuntu-24.04}
defaults:
  cloudInit: "#cloud-config\nruncmd: [cloud-init status --wait, /opt/join ` + joinToken + `]\n"
`

func (w *world) deleteUnregistered(id string) {
	for _, instance := range w.group(id).Nodes() {
		w.NoError(w.group(id).DeleteNodes(one(fakeNode(instance.ID, "unregistered"))))
	}
}

func TestPoolWhoseServersDoNotJoinRestsProbesAndRecovers(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		w.Equal(status.Ready, w.pool("web").Phase)
		w.NoError(w.increase("web", 2))
		w.NoError(w.increase("web", 2))
		w.pass(9 * time.Minute)
		w.Equal(status.Scaling, w.pool("web").Phase)
		w.pass(61 * time.Second)
		w.Equal(status.Unhealthy, w.pool("web").Phase)
		w.Contains(w.pool("web").Reason, w.cloud.Servers()[0].Name+" (10m")
		w.InDelta(1, w.metric("hcloud_autoscaler_pool_phase", "Unhealthy"), 0)
		w.InDelta(1, w.metric("hcloud_autoscaler_gate_closed", "not-joining"), 0)

		w.pass(5 * time.Minute)
		for _, minutes := range []int{10, 20, 40, 60, 60} {
			w.deleteUnregistered("web")
			w.pass(time.Duration(minutes)*time.Minute - 5*time.Second)
			w.Zero(w.headroom("web"))
			w.pass(10 * time.Second)
			w.Equal(1, w.headroom("web"))
			w.NoError(w.increase("web", 5))
			w.Len(w.cloud.Servers(), 1)
			w.pass(15 * time.Minute)
			w.Zero(w.headroom("web"))
		}

		w.pass(time.Second, nodeOf(w.cloud.Servers()[0]))
		w.Equal(status.Ready, w.pool("web").Phase)
		w.Equal(19, w.headroom("web"))
	}, web)
}

func TestOneStragglerDoesNotRestItsPool(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		w.NoError(w.increase("web", 2))
		w.pass(time.Minute)
		joined := nodeOf(w.cloud.Servers()[0])
		w.pass(11*time.Minute, joined)
		w.Equal(18, w.headroom("web"))
		w.Contains(w.pool("web").Reason, w.cloud.Servers()[1].Name)
		w.kill()
		w.start()
		w.pass(time.Minute, joined)
		w.Equal(18, w.headroom("web"), "nor after a restart")
	}, web)
}

func TestMadeUpNodesAreNoJoin(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		w.NoError(w.increase("web", 1))
		s := w.cloud.Servers()[0]
		byName, byLabel := nodeOf(s), nodeOf(s)
		byName.Name = "template-node-for-web-1"
		byLabel.Labels = map[string]string{"cluster-autoscaler.kubernetes.io/template-node": "true"}
		w.pass(11*time.Minute, byName, byLabel, fakeNode(providerID(s.ID), "unregistered"))
		w.Equal(status.Unhealthy, w.pool("web").Phase)
	}, web)
}

func TestRetriesDoNotResetTheClock(t *testing.T) {
	for cause, spoil := range map[string]func(*sim.Cloud){
		"out-of-stock": func(c *sim.Cloud) { c.SetStock("cx23", "fsn1", 0) },
		"quota":        func(c *sim.Cloud) { c.SetQuota(sim.ServerQuota, 0) },
		"start-failed": func(c *sim.Cloud) { c.SetFate(sim.First(1000, "", sim.Fate{Fail: sim.CommandStart})) },
	} {
		t.Run(cause, func(t *testing.T) {
			simulate(t, sim.Quirks{}, func(w *world) {
				spoil(w.cloud)
				w.start()
				a := newAutoscaler(w)
				a.pods = 5
				a.run(10*time.Minute + 20*time.Second)
				w.Equal(status.Unhealthy, w.pool("web").Phase)
				w.Contains(w.pool("web").Reason, cause)
				bought := len(w.cloud.Created())
				a.run(10 * time.Minute)
				w.LessOrEqual(len(w.cloud.Created()), bought+1, "an unhealthy pool only probes")

				w.cloud.Heal()
				a.run(30 * time.Minute)
				w.Equal(5, a.nodesIn("web"))
				w.Equal(status.Ready, w.pool("web").Phase)
			}, web)
		})
	}
}

func TestUnhealthyPoolThatNobodyWantsIsReadyAfterAnHour(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.cloud.SetStock("cx23", "fsn1", 0)
		w.start()
		w.Error(w.increase("web", 1))
		w.pass(59 * time.Minute)
		w.Equal(status.Unhealthy, w.pool("web").Phase)
		w.pass(time.Minute)
		w.Equal(status.Ready, w.pool("web").Phase)
	}, web)
}

func TestSteadyGrowthIsNeverUnhealthy(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		a := newAutoscaler(w)
		a.joinTime = 5 * time.Minute
		for range 40 {
			a.pods++
			a.run(time.Minute)
			w.Equal(status.Scaling, w.pool("web").Phase)
		}
		w.Empty(w.logged("unhealthy"))
	}, "0:50:cx23:fsn1:web")
}

func TestRestartKeepsTheClockAndTheRest(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		old := w.grow("web", 1)
		w.pass(time.Hour, old...)
		w.NoError(w.increase("web", 2))
		w.pass(8*time.Minute, old...)
		w.kill()
		w.start()
		w.pass(time.Minute, old...)
		w.Equal(status.Scaling, w.pool("web").Phase)
		w.pass(70*time.Second, old...)
		w.Equal(status.Unhealthy, w.pool("web").Phase)

		w.kill()
		w.start()
		w.provider.NodeGroupForNode(old[0])
		w.ErrorContains(w.increase("web", 5), "not-joining", "not even in the first loop")
		w.pass(20*time.Second, old...)
		w.Equal(status.Unhealthy, w.pool("web").Phase)
	}, web)
}

func TestCertainFaultInUserDataBuysOneServerUntilOneJoins(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(deadlocking)
		w.start()
		w.Len(w.logged("cloud-init-deadlock"), 1)
		w.NoError(w.increase("web", 10))
		w.NoError(w.increase("web", 10))
		w.pass(11 * time.Minute)
		w.Len(w.cloud.Created(), 1)
		w.Contains(w.pool("web").Reason, "cloud-init status --wait")

		node := nodeOf(w.cloud.Servers()[0]) // The linter was wrong after all.
		w.pass(time.Second, node)
		w.Equal(19, w.headroom("web"))
		w.kill()
		w.start()
		w.pass(time.Second, node)
		w.Equal(19, w.headroom("web"))
	}, web)
}

func TestReasonNamesTheLikelyCause(t *testing.T) {
	for cause, prepare := range map[string]func(*world){
		"no private address": func(w *world) { w.env["HCLOUD_NETWORK"] = "missing" },
		"no route out": func(w *world) {
			w.useNetwork(false)
			w.env["HCLOUD_PUBLIC_IPV4"], w.env["HCLOUD_PUBLIC_IPV6"] = "false", "false"
		},
		"--force-delete-unregistered-nodes": func(w *world) { w.nodes = []string{"1:5:cx23:fsn1:web"} },
		"cloud-init-output.log":             func(*world) {},
	} {
		t.Run(cause, func(t *testing.T) {
			simulate(t, sim.Quirks{}, func(w *world) {
				prepare(w)
				w.configure(baseConfig + "nodeConfigs: {web: {readyTimeout: 2m}}")
				w.start()
				w.NoError(w.increase("web", 1))
				w.pass(121 * time.Second)
				w.Contains(w.pool("web").Reason, cause)
			}, web)
		})
	}
}

func TestAdviceIsGivenOnce(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(baseConfig + "  labels: {tier: web, disk: ssd}")
		w.start()
		w.NoError(w.increase("web", 2))
		var nodes []*corev1.Node
		for _, s := range w.cloud.Servers() {
			node := nodeOf(s)
			node.Labels = map[string]string{"disk": "ssd"}
			nodes = append(nodes, node)
		}
		w.pass(time.Hour, nodes...)
		w.Len(w.logged("tier=web"), 1)
		w.Empty(w.logged("disk=ssd"))
		w.Len(w.logged("--enforce-node-group-min-size"), 1)
		w.Contains(strings.Join(w.pool("web").Notes, " "), "2 of its minimum of 3")
	}, "3:5:cx23:fsn1:web")
}

func TestWakingStandbyLooksBeforeItBlames(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		w.NoError(w.increase("web", 1))
		time.Sleep(20 * time.Minute) // Another replica leads, and the node joins.
		w.pass(time.Minute, nodeOf(w.cloud.Servers()[0]))
		w.Empty(w.logged("unhealthy"))
		w.Empty(w.logged("Gate closed"))
	}, web)
}
