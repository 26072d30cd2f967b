package hetzner_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

func TestInstancesHaveTrueStates(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		var want []hetzner.Instance
		for _, c := range []struct {
			status hcloud.ServerStatus
			age    time.Duration
			state  hetzner.InstanceState
		}{
			{hcloud.ServerStatusInitializing, 0, hetzner.InstanceCreating},
			{hcloud.ServerStatusStarting, 0, hetzner.InstanceCreating},
			{hcloud.ServerStatusOff, 0, hetzner.InstanceCreating},
			{hcloud.ServerStatusOff, time.Hour, hetzner.InstanceRunning},
			{hcloud.ServerStatusRunning, 0, hetzner.InstanceRunning},
			{hcloud.ServerStatusStopping, 0, hetzner.InstanceRunning},
			{hcloud.ServerStatusMigrating, 0, hetzner.InstanceRunning},
			{hcloud.ServerStatusRebuilding, 0, hetzner.InstanceRunning},
			{hcloud.ServerStatusUnknown, 0, hetzner.InstanceRunning},
			{"unheard_of", 0, hetzner.InstanceRunning},
			{hcloud.ServerStatusDeleting, 0, hetzner.InstanceDeleting},
		} {
			s := w.addServer(sim.ServerSpec{Labels: inPool("web"), Status: c.status, Age: c.age})
			want = append(want, hetzner.Instance{ID: providerID(s.ID), State: c.state})
		}
		w.start()
		w.Equal(want, w.group("web").Nodes())
		w.Equal(len(want)-1, w.group("web").TargetSize())
		w.pass(time.Hour)
		w.Empty(w.cloud.Deletions(), "none of them is ours to judge")

		w.cloud.Delete(w.cloud.Servers()[len(want)-1].ID)
		w.pass(2 * time.Minute)
		w.Len(w.group("web").Nodes(), len(want)-1)
	}, web)
}

func TestNodeToGroupAndHasInstance(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		nodes := w.grow("web", 2)
		w.NoError(w.group("web").DeleteNodes(nodes[1:]))
		w.cloud.ResetRequests()
		has := func(node *corev1.Node) string { return fmt.Sprint(w.provider.HasInstance(node)) }

		w.Equal(w.group("web"), w.provider.NodeGroupForNode(nodes[0]))
		w.Equal("true true", has(nodes[0]))
		w.Nil(w.provider.NodeGroupForNode(nodes[1]))
		w.Equal("false true", has(nodes[1]))
		id := w.cloud.Servers()[0].ID
		for _, foreign := range []string{"", "hcloud://", "hcloud://0", "hcloud://99", "k3s://x", "hcloud://99999999999999999999",
			fmt.Sprint("hcloud://bm-", id), fmt.Sprint("hrobot://", id), fmt.Sprint("hcloud://+", id), fmt.Sprint("hcloud://0", id)} {
			node := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: foreign}}
			w.Nil(w.provider.NodeGroupForNode(node), foreign)
			w.Equal("false false", has(node), foreign)
		}
		w.Nil(w.provider.NodeGroupForNode(nil))
		w.Zero(w.cloud.Counts().Total(), "reads come from memory")
	}, web)
}

func TestListingsThatLieChangeNothing(t *testing.T) {
	simulate(t, sim.Quirks{ListLag: 3 * time.Minute, DeletedLinger: 3 * time.Minute}, func(w *world) {
		w.start()
		nodes := w.grow("web", 60)
		w.NoError(w.group("web").DeleteNodes(nodes[:5]))
		w.cloud.Inject(sim.Fault{Route: sim.ListServers, Omit: 2})
		for range 60 {
			w.pass(10*time.Second, nodes[5:]...)
			w.Len(w.group("web").Nodes(), 55)
		}
		w.Len(w.cloud.Deletions(), 5)
	}, "0:99:cx23:fsn1:web")
}

func TestFirstListingIsRepeatedIfAPageLosesAServer(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		for range 60 {
			w.addServer(sim.ServerSpec{Labels: inPool("web")})
		}
		w.cloud.Inject(sim.Fault{Route: sim.ListServers, Omit: 1, Count: 1})
		w.start()
		w.Equal(60, w.group("web").TargetSize())
	}, "0:99:cx23:fsn1:web")
}

func TestServerDeletedOrRelabelledByHandLeavesItsPool(t *testing.T) {
	for _, after := range []time.Duration{0, 6 * time.Second, time.Minute} {
		bothWays(t, func(w *world) {
			w.useNetwork(true)
			w.start()
			w.NoError(w.increase("web", 3))
			w.pass(after)
			w.cloud.Delete(w.cloud.Servers()[0].ID)
			w.pass(time.Minute)
			w.cloud.SetLabels(w.cloud.Servers()[0].ID, nil)
			w.pass(2 * time.Minute)
			w.Len(w.group("web").Nodes(), 1)
			w.Len(w.cloud.Servers(), 2)
		}, web)
	}
}

func TestClusterNameTellsPoolsOfOneNameApart(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		theirs := nodeOf(w.addServer(sim.ServerSpec{Labels: map[string]string{poolLabel: "web", "hcloud-autoscaler/cluster": "theirs"}}))
		unnamed := nodeOf(w.addServer(sim.ServerSpec{Labels: inPool("web")}))
		w.env["HCLOUD_CLUSTER_NAME"] = "ours"
		w.start()
		w.Empty(w.group("web").Nodes())
		w.Error(w.group("web").DeleteNodes(one(fakeNode(unnamed.Spec.ProviderID, "unregistered"))))
		w.Nil(w.provider.NodeGroupForNode(theirs))
		w.NotNil(w.provider.NodeGroupForNode(unnamed))
		w.pass(5*time.Minute, theirs, unnamed)
		w.Equal(1, w.group("web").TargetSize())
		w.Empty(w.cloud.Deletions())
	}, web)
}

func TestStandbySpendsNothingAndWakesWithAFreshListing(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.boot()
		time.Sleep(time.Hour)
		w.False(w.status().Active)
		w.Zero(w.cloud.Counts().Total())

		w.pass(time.Minute)
		w.True(w.status().Active)
		time.Sleep(6 * time.Minute)
		w.cloud.ResetRequests()
		w.addServer(sim.ServerSpec{Labels: inPool("web")})
		time.Sleep(time.Hour)
		w.Zero(w.cloud.Counts().Total())
		w.Zero(w.metric("hcloud_autoscaler_active"))

		w.NoError(w.provider.Activate(w.t.Context()))
		w.Equal(1, w.group("web").TargetSize())
	}, web)
}

func TestStartWaitsForTheAPI(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.cloud.SetDown(true)
		w.boot()
		brief, cancel := context.WithTimeout(w.t.Context(), 3*time.Second)
		defer cancel()
		w.ErrorContains(w.provider.Refresh(brief), "connection refused")

		// Longer than the silence after which a provider stands by.
		time.AfterFunc(20*time.Minute, func() { w.cloud.SetDown(false) })
		patient, cancel := context.WithTimeout(w.t.Context(), 20*time.Minute+10*time.Second)
		defer cancel()
		w.NoError(w.provider.Activate(patient))
		w.grow("web", 1)
	}, web)
}

func TestRestartAtAnyMomentResumesOrCleansUp(t *testing.T) {
	for _, subnetFlow := range []bool{false, true} {
		for _, command := range []sim.Command{sim.CommandCreate, sim.CommandAttach, sim.CommandStart} {
			for after := time.Duration(0); after < 30*time.Second; after += 1900 * time.Millisecond {
				t.Run(fmt.Sprint("subnet=", subnetFlow, "/", command, "/", after), func(t *testing.T) {
					bothWays(t, func(w *world) {
						w.useNetwork(subnetFlow)
						w.cloud.SetFate(sim.First(1, "", sim.Fate{Fail: command}))
						w.start()
						w.NoError(w.increase("web", 3))
						time.Sleep(after)
						w.kill()
						w.start()
						w.pass(2 * time.Minute)
						w.Len(w.cloud.Created(), 3)
						w.Len(w.cloud.Servers(), 2)
						for _, s := range w.cloud.Servers() {
							w.True(s.Healthy() && len(s.Networks) == 1, "%+v", s)
						}
						w.dismissFailures("web")
						w.Equal(2, w.group("web").TargetSize())
					}, web)
				})
			}
		}
	}
}

func TestLongDowntimeDoesNotCountAgainstALaunch(t *testing.T) {
	bothWays(t, func(w *world) {
		w.useNetwork(true)
		w.start()
		w.NoError(w.increase("web", 1))
		w.kill()
		time.Sleep(time.Hour)
		w.start()
		w.pass(time.Minute)
		w.True(w.cloud.Servers()[0].Healthy())
	}, web)
}

func TestRestartLeavesJoinedAndSwitchedOffServersAlone(t *testing.T) {
	for _, historyTTL := range []time.Duration{0, time.Minute} {
		simulate(t, sim.Quirks{HistoryTTL: historyTTL}, func(w *world) {
			w.useNetwork(true)
			w.start()
			nodes := w.grow("web", 5)
			w.cloud.PowerOff(w.cloud.Servers()[0].ID)
			w.kill()
			time.Sleep(time.Hour)
			w.cloud.ResetRequests()
			w.start()
			w.pass(time.Hour, nodes[1:]...)
			w.Zero(w.cloud.Counts().Where(func(o sim.Outcome) bool { return o.Route.Writes() }))
			w.Equal(1, w.cloud.Counts().Route(sim.ServerHistory), "a joined server costs no request")
			w.InDelta(1, w.metric("hcloud_autoscaler_pool_servers", string(status.Off)), 0)
		}, web)
	}
}
