package hetzner_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

// The product's promises, under a model of the autoscaler.

var twoPools = []string{"0:20:cx23:fsn1:a", "0:20:cpx22:nbg1:b"}

func TestPoolGrowsFromZeroAndShrinksBack(t *testing.T) {
	for _, c := range []struct {
		name          string
		servers       int
		network       bool
		perServerUp   float64
		perServerDown float64
	}{
		{"50 on a network", 50, true, 1.7, 1.1},
		{"200 without", 200, false, 1.5, 1.1},
	} {
		t.Run(c.name, func(t *testing.T) {
			bothWays(t, func(w *world) {
				if c.network {
					w.useNetwork(false)
				}
				w.start()
				w.pass(time.Minute)
				a := newAutoscaler(w)

				w.cloud.ResetRequests()
				a.pods = c.servers
				a.run(30 * time.Second)
				w.Equal(c.servers, a.nodesIn("web"))
				w.LessOrEqual(float64(w.cloud.Counts().Total()), c.perServerUp*float64(c.servers))
				a.run(time.Minute)
				w.Len(w.cloud.Created(), c.servers)

				w.cloud.ResetRequests()
				a.pods = 0
				a.run(time.Minute)
				w.Empty(w.cloud.Servers())
				w.Empty(w.group("web").Nodes())
				w.LessOrEqual(float64(w.cloud.Counts().Total()), c.perServerDown*float64(c.servers))
			}, "0:200:cx23:fsn1:web")
		})
	}
}

func TestPartialFailureBuysOnlyTheShortfall(t *testing.T) {
	for name, fault := range map[string]func(*sim.Cloud){
		"three fail to start":    func(c *sim.Cloud) { c.SetFate(sim.First(3, "a-", sim.Fate{Fail: sim.CommandStart})) },
		"stock ends after seven": func(c *sim.Cloud) { c.SetStock("cx23", "fsn1", 7) },
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(w *world) {
				fault(w.cloud)
				w.start()
				a := newAutoscaler(w)
				a.pods, a.joinTime = 10, 35*time.Second
				a.run(90 * time.Second)
				w.Equal([]int{7, 3}, []int{a.nodesIn("a"), a.nodesIn("b")})
				w.Equal(13, a.ordered)
				w.Len(w.cloud.Servers(), 10)
			}, twoPools...)
		})
	}
}

func TestSoldOutPoolsCostOneCreateEach(t *testing.T) {
	bothWays(t, func(w *world) {
		for _, serverType := range []string{"cx23", "cx33", "cx43"} {
			w.cloud.SetStock(serverType, "fsn1", 0)
		}
		w.start()
		a := newAutoscaler(w)
		a.pods = 10
		a.run(2 * time.Minute)
		w.Equal(10, a.nodesIn("d"))
		w.Equal(3+10, w.cloud.Counts().Route(sim.CreateServer))
	}, "0:10:cx23:fsn1:a", "0:10:cx33:fsn1:b", "0:10:cx43:fsn1:c", "0:10:cpx22:fsn1:d")
}

func TestPoolThatNeverJoinsBuysOneBatchAndThenOnlyProbes(t *testing.T) {
	for name, provisionTime := range map[string]time.Duration{"patient autoscaler": 15 * time.Minute, "impatient autoscaler": 3 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Quirks{}, func(w *world) {
				w.start()
				a := newAutoscaler(w)
				a.pods, a.provisionTime = 10, provisionTime
				a.register = func(s sim.Server) *corev1.Node {
					if strings.HasPrefix(s.Name, "a-") {
						return nil
					}
					return nodeOf(s)
				}
				a.run(provisionTime + 90*time.Second)
				w.Equal(10, a.nodesIn("b"))
				w.Len(w.cloud.Created(), 20)
				w.Len(w.cloud.Servers(), 10)

				a.run(11 * time.Minute)
				w.Equal(status.Unhealthy, w.pool("a").Phase)
				a.pods = 20
				a.run(provisionTime + 2*time.Minute)
				w.Equal(20, a.nodesIn("b"))
				w.Len(w.cloud.Created(), 31, "one probe")
			}, twoPools...)
		})
	}
}

func TestNearlySpentBudgetDelaysAndDestroysNothing(t *testing.T) {
	bothWays(t, func(w *world) {
		w.useNetwork(true)
		w.env["HCLOUD_SERVER_CREATION_TIMEOUT"] = "30s"
		w.start()
		w.cloud.SetRemaining(sim.MainBucket, 0)
		w.cloud.SetRemaining(sim.ActionBucket, 0)
		a := newAutoscaler(w)
		a.pods = 20
		a.run(4 * time.Minute)
		w.Equal(20, a.nodesIn("a"))
		w.Empty(w.cloud.Deletions())
		w.LessOrEqual(w.cloud.Counts().Status(429), 10)
		w.Empty(w.pool("a").Failures)
	}, twoPools...)
}

func TestIdleProviderSpendsLittleAndSaysNothing(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		var nodes []*corev1.Node
		for range 100 {
			nodes = append(nodes, nodeOf(w.addServer(sim.ServerSpec{Labels: inPool("web"), Age: time.Hour})))
		}
		for range 400 {
			w.addServer(sim.ServerSpec{Labels: inPool("of-another-cluster")})
		}
		// Installers name things that they never create.
		w.env["HCLOUD_NETWORK"], w.env["HCLOUD_FIREWALL"], w.env["HCLOUD_SSH_KEY"] = "none", "none", "none"
		w.start()
		w.pass(time.Minute, nodes...)
		lines := len(w.logged(""))
		w.pass(59*time.Minute, nodes...)
		w.LessOrEqual(w.cloud.Counts().Total(), 150)
		w.Len(w.logged(""), lines)
		w.Equal(status.Ready, w.pool("web").Phase)
	}, "0:200:cx23:fsn1:web")
}

func TestOutageOfAnHourIsWaitedOut(t *testing.T) {
	bothWays(t, func(w *world) {
		w.useNetwork(true)
		w.start()
		a := newAutoscaler(w)
		a.provisionTime, a.pods = 2*time.Hour, 3
		a.run(time.Minute)
		a.pods = 6
		a.loop() // Three servers are now created and off.

		w.cloud.SetDown(true)
		a.run(time.Hour)
		w.Equal(6, w.group("a").TargetSize())
		w.NotEmpty(w.status().APIError)
		w.Zero(w.metric("hcloud_autoscaler_api_up"))

		w.cloud.SetDown(false)
		a.run(3 * time.Minute)
		w.Equal(6, a.nodesIn("a"))
		w.Len(w.cloud.Created(), 6)
		w.Empty(w.status().APIError)
		w.Equal(status.Ready, w.pool("a").Phase)
	}, twoPools...)
}
