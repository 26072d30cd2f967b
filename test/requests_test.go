package test

import (
	"flag"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

var idleServers = flag.Int("idle-servers", 100, "the pool's size in TestRequestsOfAnIdleHour")

func TestRequestsToBuyServers(t *testing.T) {
	nothing := func(*harness.World) {}
	network := func(w *harness.World) { w.UseNetwork(false) }
	slowCreates := func(w *harness.World) {
		w.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Hang: 100 * time.Millisecond})
	}
	addresses := func(w *harness.World) {
		for range 90 {
			w.Cloud.AddPrimaryIP(sim.PrimaryIP{Labels: map[string]string{"role": "egress"}})
		}
	}
	// A network holds no more than 100 servers.
	for name, tc := range map[string]struct {
		servers int
		keys    string
		prepare func(*harness.World)
		most    float64
	}{
		"200":              {200, "", nothing, 1.2},
		"200, sent slowly": {200, "", slowCreates, 1.18},
		"plain":            {90, "", nothing, 1.3},
		"cap and replace":  {90, ", maxMonthlyCost: 5000, replace: {outdated: true}", nothing, 1.3},
		"network":          {90, "", network, 1.5},
		"subnet":           {90, ", subnetIPRange: 10.0.1.0/24", network, 3.6},
		"firewall":         {90, ", firewalls: [nodes]", func(w *harness.World) { w.Cloud.AddFirewall("nodes") }, 1.5},
		"placementGroups":  {90, ", placementGroups: auto", nothing, 1.5},
		"primaryIPs":       {90, ", primaryIPs: role=egress", addresses, 1.3},
	} {
		t.Run(name, func(t *testing.T) {
			withPool(t, "{maxSize: 200, serverType: cx23, location: fsn1"+tc.keys+"}", func(a *harness.Autoscaler) {
				a.Cloud.ResetRequests()
				a.Pods = tc.servers
				a.Run(90 * time.Second)
				a.Equal(tc.servers, a.NodesIn("web"))
				each := float64(a.Cloud.Counts().Total()) / float64(tc.servers)
				t.Logf("%.2f requests a server", each)
				a.LessOrEqual(each, tc.most)
			}, tc.prepare)
		})
	}
}

func TestRequestsOfAnIdleHour(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.ConnectKubernetes()
		leaveEmptyNodes(w)
		for range *idleServers {
			w.Kubernetes.Put(harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), Age: time.Hour})), corev1.ConditionTrue)
		}
		w.Start()
		w.Pass(time.Minute)
		w.Cloud.ResetRequests()
		w.Pass(100 * time.Minute) // A whole number of listings, for 100 servers as for 10,000.
		perHour := w.Cloud.Counts().Total() * 60 / 100
		t.Log(perHour, "requests an hour")
		w.LessOrEqual(perHour, min(400, *idleServers*40/100))
	}, "0:10000:cx23:fsn1:web")
}
