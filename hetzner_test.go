package hetzner_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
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
			harness.BothWays(t, func(w *harness.World) {
				if c.network {
					w.UseNetwork(false)
				}
				w.Configure(harness.BaseConfig + "  keepPaidHour: false")
				w.Start()
				w.Pass(time.Minute)
				a := harness.NewAutoscaler(w)
				a.RecheckTime = 0 // Requests are counted for one minute after the pods have gone.

				w.Cloud.ResetRequests()
				a.Pods = c.servers
				a.Run(30 * time.Second)
				w.Equal(c.servers, a.NodesIn("web"))
				w.LessOrEqual(float64(w.Cloud.Counts().Total()), c.perServerUp*float64(c.servers))
				a.Run(time.Minute)
				w.Len(w.Cloud.Created(), c.servers)

				w.Cloud.ResetRequests()
				a.Pods = 0
				a.Run(time.Minute)
				w.Empty(w.Cloud.Servers())
				w.Empty(w.Group("web").Nodes())
				w.LessOrEqual(float64(w.Cloud.Counts().Total()), c.perServerDown*float64(c.servers))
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
			harness.BothWays(t, func(w *harness.World) {
				fault(w.Cloud)
				w.Start()
				a := harness.NewAutoscaler(w)
				a.Pods, a.JoinTime = 10, 35*time.Second
				a.Run(90 * time.Second)
				w.Equal([]int{7, 3}, []int{a.NodesIn("a"), a.NodesIn("b")})
				w.Equal(13, a.Ordered)
				w.Len(w.Cloud.Servers(), 10)
			}, twoPools...)
		})
	}
}

func TestSoldOutPoolsCostOneCreateEach(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		for _, serverType := range []string{"cx23", "cx33", "cx43"} {
			w.Cloud.SetStock(serverType, "fsn1", 0)
		}
		w.Start()
		a := harness.NewAutoscaler(w)
		a.Pods = 10
		a.Run(2 * time.Minute)
		w.Equal(10, a.NodesIn("d"))
		w.Equal(3+10, w.Cloud.Counts().Route(sim.CreateServer))
	}, "0:10:cx23:fsn1:a", "0:10:cx33:fsn1:b", "0:10:cx43:fsn1:c", "0:10:cpx22:fsn1:d")
}

func TestPoolThatNeverJoinsBuysOneBatchAndThenOnlyProbes(t *testing.T) {
	for name, provisionTime := range map[string]time.Duration{"patient autoscaler": 15 * time.Minute, "impatient autoscaler": 3 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				w.Start()
				a := harness.NewAutoscaler(w)
				a.Pods, a.ProvisionTime = 10, provisionTime
				a.Register = func(s sim.Server) *corev1.Node {
					if strings.HasPrefix(s.Name, "a-") {
						return nil
					}
					return harness.NodeOf(s)
				}
				a.Run(provisionTime + 90*time.Second)
				w.Equal(10, a.NodesIn("b"))
				w.Len(w.Cloud.Created(), 20)
				w.Len(w.Cloud.Servers(), 10)

				a.Run(11 * time.Minute)
				w.Equal(status.Unhealthy, w.Pool("a").Phase)
				a.Pods = 20
				a.Run(provisionTime + 2*time.Minute)
				w.Equal(20, a.NodesIn("b"))
				w.Len(w.Cloud.Created(), 31, "one probe")
			}, twoPools...)
		})
	}
}

func TestNearlySpentBudgetDelaysAndDestroysNothing(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.UseNetwork(true)
		w.Env["HCLOUD_SERVER_CREATION_TIMEOUT"] = "30s"
		w.Start()
		w.Cloud.SetRemaining(sim.MainBucket, 0)
		w.Cloud.SetRemaining(sim.ActionBucket, 0)
		a := harness.NewAutoscaler(w)
		a.Pods = 20
		a.Run(4 * time.Minute)
		w.Equal(20, a.NodesIn("a"))
		w.Empty(w.Cloud.Deletions())
		w.LessOrEqual(w.Cloud.Counts().Status(429), 10)
		w.Empty(w.Pool("a").Failures)
	}, twoPools...)
}

func TestIdleProviderSpendsLittleAndSaysNothing(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		var nodes []*corev1.Node
		for range 100 {
			nodes = append(nodes, harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), Age: time.Hour})))
		}
		for range 400 {
			w.AddServer(sim.ServerSpec{Labels: map[string]string{harness.PoolLabel: "theirs", "hcloud-autoscaler/cluster": "theirs"}})
		}
		// Installers name things that they never create.
		w.Env["HCLOUD_NETWORK"], w.Env["HCLOUD_FIREWALL"], w.Env["HCLOUD_SSH_KEY"] = "none", "none", "none"
		w.Env["HCLOUD_ALLOW_MISSING"] = "network, firewall, ssh-key"
		w.ConnectKubernetes()
		w.Start()
		w.Pass(time.Minute, nodes...)
		lines := len(w.Logged(""))
		w.Cloud.ResetRequests()
		w.Pass(time.Hour, nodes...)
		w.LessOrEqual(w.Cloud.Counts().Total(), 40)
		w.Len(w.Logged(""), lines)
		w.Equal(status.Ready, w.Pool("web").Phase)
	}, "100:200:cx23:fsn1:web")
}

func TestOutageOfAnHourIsWaitedOut(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.UseNetwork(true)
		w.Start()
		a := harness.NewAutoscaler(w)
		a.ProvisionTime, a.Pods = 2*time.Hour, 3
		a.Run(time.Minute)
		a.Pods = 6
		a.Loop() // Three servers are now created and off.

		w.Cloud.SetDown(true)
		a.Run(time.Hour)
		w.Equal(6, w.Group("a").TargetSize())
		w.NotEmpty(w.Status().APIError)
		w.Zero(w.Metric("hcloud_autoscaler_api_up"))

		w.Cloud.SetDown(false)
		a.Run(3 * time.Minute)
		w.Equal(6, a.NodesIn("a"))
		w.Len(w.Cloud.Created(), 6)
		w.Empty(w.Status().APIError)
		w.Equal(status.Ready, w.Pool("a").Phase)
	}, twoPools...)
}
