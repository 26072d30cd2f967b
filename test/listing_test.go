package test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestInstancesHaveTrueStates(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		var want []hetzner.Instance
		for _, c := range []struct {
			status hcloud.ServerStatus
			age    time.Duration
			state  hetzner.InstanceState
		}{
			{hcloud.ServerStatusInitializing, 0, hetzner.InstanceCreating},
			{hcloud.ServerStatusStarting, 0, hetzner.InstanceCreating},
			{hcloud.ServerStatusOff, 0, hetzner.InstanceCreating},
			{hcloud.ServerStatusOff, 10 * time.Minute, hetzner.InstanceRunning},
			{hcloud.ServerStatusRunning, 0, hetzner.InstanceRunning},
			{hcloud.ServerStatusStopping, 0, hetzner.InstanceRunning},
			{hcloud.ServerStatusMigrating, 0, hetzner.InstanceRunning},
			{hcloud.ServerStatusRebuilding, 0, hetzner.InstanceRunning},
			{hcloud.ServerStatusUnknown, 0, hetzner.InstanceRunning},
			{"unheard_of", 0, hetzner.InstanceRunning},
			{hcloud.ServerStatusDeleting, 0, hetzner.InstanceDeleting},
		} {
			s := w.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), Status: c.status, Age: c.age})
			want = append(want, hetzner.Instance{ID: harness.ProviderID(s.ID), State: c.state})
		}
		w.Start()
		w.Equal(want, w.Group("web").Nodes())
		w.Equal(len(want)-1, w.Group("web").TargetSize())
		w.Pass(time.Hour)
		w.Empty(w.Cloud.Deletions(), "none of them is ours to judge")

		w.Cloud.Delete(w.Cloud.Servers()[len(want)-1].ID)
		w.Pass(2 * time.Minute)
		w.Empty(w.Pool("web").Servers)
		w.Len(w.Status().Unclaimed, len(want)-1, "they have had their time to join, and are only reported")
	}, web)
}

func TestNodeToGroupAndHasInstance(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 2)
		w.NoError(w.Group("web").DeleteNodes(nodes[1:]))
		w.Cloud.ResetRequests()
		has := func(node *corev1.Node) string { return fmt.Sprint(w.Provider.HasInstance(node)) }

		w.Equal(w.Group("web"), w.Provider.NodeGroupForNode(nodes[0]))
		w.Equal("true true", has(nodes[0]))
		w.Nil(w.Provider.NodeGroupForNode(nodes[1]))
		w.Equal("false true", has(nodes[1]))
		id := w.Cloud.Servers()[0].ID
		for _, foreign := range []string{"", "hcloud://", "hcloud://0", "hcloud://99", "k3s://x", "hcloud://99999999999999999999",
			fmt.Sprint("hcloud://bm-", id), fmt.Sprint("hrobot://", id), fmt.Sprint("hcloud://+", id), fmt.Sprint("hcloud://0", id)} {
			node := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: foreign}}
			w.Nil(w.Provider.NodeGroupForNode(node), foreign)
			w.Equal("false false", has(node), foreign)
		}
		w.Nil(w.Provider.NodeGroupForNode(nil))
		w.Zero(w.Cloud.Counts().Total(), "reads come from memory")
	}, web)
}

func TestListingsThatLieChangeNothing(t *testing.T) {
	harness.Simulate(t, sim.Quirks{ListLag: 3 * time.Minute, DeletedLinger: 3 * time.Minute}, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 60)
		w.NoError(w.Group("web").DeleteNodes(nodes[:5]))
		w.Cloud.Inject(sim.Fault{Route: sim.ListServers, Omit: 2})
		for range 60 {
			w.Pass(10*time.Second, nodes[5:]...)
			w.Len(w.Group("web").Nodes(), 55)
		}
		w.Len(w.Cloud.Deletions(), 5)
	}, "0:99:cx23:fsn1:web")
}

func TestFirstListingIsRepeatedIfAPageLosesAServer(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		for range 60 {
			w.AddServer(sim.ServerSpec{Labels: harness.InPool("web")})
		}
		w.Cloud.Inject(sim.Fault{Route: sim.ListServers, Omit: 1, Count: 1})
		w.Start()
		w.Equal(60, w.Group("web").TargetSize())
	}, "0:99:cx23:fsn1:web")
}

func TestServerDeletedOrRelabelledByHandLeavesItsPool(t *testing.T) {
	for _, after := range []time.Duration{0, 6 * time.Second, time.Minute} {
		harness.BothWays(t, func(w *harness.World) {
			w.UseNetwork(true)
			w.Start()
			w.NoError(w.Increase("web", 3))
			w.Pass(after)
			w.Cloud.Delete(w.Cloud.Servers()[0].ID)
			w.Pass(time.Minute)
			w.Cloud.SetLabels(w.Cloud.Servers()[0].ID, nil)
			w.Pass(2 * time.Minute)
			w.Len(w.Group("web").Nodes(), 1)
			w.Len(w.Cloud.Servers(), 2)
		}, web)
	}
}

func TestClusterNameTellsPoolsOfOneNameApart(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		theirs := harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: map[string]string{harness.PoolLabel: "web", "hcloud-autoscaler/cluster": "theirs"}}))
		unnamed := harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: map[string]string{harness.PoolLabel: "web"}}))
		w.Start()
		w.Empty(w.Group("web").Nodes())
		w.Error(w.Group("web").DeleteNodes(harness.One(harness.FakeNode(unnamed.Spec.ProviderID, "unregistered"))))
		w.Error(w.Group("web").DeleteNodes(harness.One(harness.FakeNode(theirs.Spec.ProviderID, "unregistered"))))
		w.NotNil(w.Provider.NodeGroupForNode(unnamed))
		w.Pass(5*time.Minute, unnamed)
		w.Equal(1, w.Group("web").TargetSize())
		w.Empty(w.Cloud.Deletions())
	}, web)
}

func TestStandbySpendsNothingAndWakesWithAFreshListing(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Boot()
		time.Sleep(time.Hour)
		w.False(w.Status().Active)
		w.Zero(w.Cloud.Counts().Total())

		w.Pass(time.Minute)
		w.True(w.Status().Active)
		time.Sleep(6 * time.Minute)
		w.Cloud.ResetRequests()
		time.Sleep(time.Hour)
		w.AddServer(sim.ServerSpec{Labels: harness.InPool("web")})
		time.Sleep(time.Minute)
		w.Zero(w.Cloud.Counts().Total())
		w.Zero(w.Metric("hcloud_autoscaler_active"))

		w.NoError(w.Provider.Activate(w.T.Context()))
		w.Equal(1, w.Group("web").TargetSize())
	}, web)
}

func TestStartWaitsForTheAPI(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Cloud.SetDown(true)
		w.Boot()
		brief, cancel := context.WithTimeout(w.T.Context(), 3*time.Second)
		defer cancel()
		w.ErrorContains(w.Provider.Refresh(brief), "connection refused")

		// Longer than the silence after which a provider stands by.
		time.AfterFunc(20*time.Minute, func() { w.Cloud.SetDown(false) })
		patient, cancel := context.WithTimeout(w.T.Context(), 20*time.Minute+10*time.Second)
		defer cancel()
		w.NoError(w.Provider.Activate(patient))
		w.Grow("web", 1)
	}, web)
}

func TestRestartAtAnyMomentResumesOrCleansUp(t *testing.T) {
	for _, subnetFlow := range []bool{false, true} {
		for _, command := range []sim.Command{sim.CommandCreate, sim.CommandAttach, sim.CommandStart} {
			for after := time.Duration(0); after < 30*time.Second; after += 1900 * time.Millisecond {
				t.Run(fmt.Sprint("subnet=", subnetFlow, "/", command, "/", after), func(t *testing.T) {
					harness.BothWays(t, func(w *harness.World) {
						w.UseNetwork(subnetFlow)
						w.Cloud.SetFate(sim.First(1, "", sim.Fate{Fail: command}))
						w.Start()
						w.NoError(w.Increase("web", 3))
						time.Sleep(after)
						w.Kill()
						w.Start()
						w.Pass(2 * time.Minute)
						w.Len(w.Cloud.Created(), 3)
						w.Len(w.Cloud.Servers(), 2)
						for _, s := range w.Cloud.Servers() {
							w.True(s.Healthy() && len(s.Networks) == 1, "%+v", s)
						}
						w.DismissFailures("web")
						w.Equal(2, w.Group("web").TargetSize())
					}, web)
				})
			}
		}
	}
}

func TestLongDowntimeDoesNotCountAgainstALaunch(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.UseNetwork(true)
		w.Start()
		w.NoError(w.Increase("web", 1))
		w.Kill()
		time.Sleep(time.Hour)
		w.Start()
		w.Pass(time.Minute)
		w.True(w.Cloud.Servers()[0].Healthy())
	}, web)
}

func TestRestartLeavesJoinedAndSwitchedOffServersAlone(t *testing.T) {
	for _, historyTTL := range []time.Duration{0, time.Minute} {
		harness.Simulate(t, sim.Quirks{HistoryTTL: historyTTL}, func(w *harness.World) {
			w.UseNetwork(true)
			w.Start()
			nodes := w.Grow("web", 5)
			w.Cloud.PowerOff(w.Cloud.Servers()[0].ID)
			w.Kill()
			time.Sleep(time.Hour)
			w.Cloud.ResetRequests()
			w.Start()
			w.Pass(time.Hour, nodes[1:]...)
			w.Zero(w.Cloud.Counts().Where(func(o sim.Outcome) bool { return o.Route.Writes() }))
			w.Equal(1, w.Cloud.Counts().Route(sim.ServerHistory), "a joined server costs no request")
			w.InDelta(1, w.Metric("hcloud_autoscaler_unclaimed_servers"), 0, "with no Node it may be a neighbour's")
		}, web)
	}
}

func TestServersDeletedByHandLeaveTheTargetWithinFiveMinutes(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		var nodes []*corev1.Node
		for range 600 {
			nodes = append(nodes, harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("web")})))
		}
		w.Start()
		w.Pass(time.Minute, nodes...)
		for _, s := range w.Cloud.Servers()[300:] {
			w.Cloud.Delete(s.ID)
		}
		w.Pass(5*time.Minute, nodes[:300]...)
		w.Equal(300, w.Group("web").TargetSize())
	}, "0:600:cx23:fsn1:web")
}

func TestLargeProjectIsListedPageByPageAndSeldom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := harness.NewWorld(t, sim.Options{OnlyTypes: serverTypes})
		for i := range 300 {
			w.Flags = append(w.Flags, fmt.Sprint("0:99:cx23:fsn1:a-pool-with-a-long-name-", i))
		}
		for range 10000 {
			w.AddServer(sim.ServerSpec{Labels: map[string]string{harness.PoolLabel: "theirs", clusterLabel: "theirs"}})
		}
		w.Cloud.Inject(sim.Fault{Route: sim.ListServers, Refusal: sim.ServerError, Chance: 0.02, For: 2 * time.Hour})
		w.Start()
		w.Less(w.Cloud.Counts().Route(sim.ListServers), 215)
		w.Pass(time.Minute)
		w.Cloud.ResetRequests()
		w.Pass(100 * time.Minute)
		w.Less(w.Cloud.Counts().Total(), 400*100/60)
		for _, request := range w.Cloud.Requests() {
			w.Less(len(request.Query), 2000)
		}
	})
}
