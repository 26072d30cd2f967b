package hetzner_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

func TestDrainedNodeIsRetriedWhenTheAnswerIsNotPlain(t *testing.T) {
	for name, fault := range map[string]sim.Fault{
		"500":        {Refusal: sim.ServerError},
		"locked":     {Refusal: sim.Locked},
		"no reply":   {Hang: sim.Forever},
		"lost reply": {Drop: true, Applied: true},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(w *world) {
				w.start()
				nodes := w.grow("web", 2)
				fault := fault
				fault.Route, fault.For = sim.DeleteServer, 10*time.Minute
				w.cloud.Inject(fault)

				began := time.Now()
				w.NoError(w.group("web").DeleteNodes(nodes))
				w.Less(time.Since(began), 3*time.Second)
				w.Zero(w.group("web").TargetSize())
				w.Equal(hetzner.InstanceDeleting, w.group("web").Nodes()[0].State)
				w.Equal(18, w.headroom("web"), "they are still billed")
				w.pass(10*time.Minute, nodes...)
				w.InDelta(2, w.metric("hcloud_autoscaler_pool_stuck_deletes"), 0)
				w.pass(50 * time.Second)
				w.Empty(w.cloud.Servers())
				w.Empty(w.group("web").Nodes())
			}, web)
		})
	}
}

func TestProtectedNodeIsHandedBackAndNeverRetried(t *testing.T) {
	bothWays(t, func(w *world) {
		w.start()
		nodes := w.grow("web", 2)
		protected := w.cloud.Servers()[0]
		w.cloud.SetProtected(protected.ID, true)
		err := w.group("web").DeleteNodes(nodes)
		w.ErrorContains(err, protected.Name)
		w.ErrorContains(err, "protected")
		w.Equal([]hetzner.Instance{{ID: providerID(protected.ID), State: hetzner.InstanceRunning}}, w.group("web").Nodes())

		w.cloud.SetProtected(protected.ID, false)
		w.pass(time.Hour, nodes[0])
		w.Len(w.cloud.Servers(), 1)
	}, web)
}

func TestFailedServerIsRetriedUntilItIsGone(t *testing.T) {
	bothWays(t, func(w *world) {
		w.cloud.SetFate(sim.First(3, "", sim.Fate{Fail: sim.CommandStart}))
		w.start()
		w.cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Unavailable, For: 5 * time.Minute})
		w.NoError(w.increase("web", 3))
		w.pass(time.Minute)
		began := time.Now()
		w.dismissFailures("web")
		w.Zero(time.Since(began))
		w.Zero(w.group("web").TargetSize())
		w.Len(w.cloud.Servers(), 3)
		w.pass(4*time.Minute + 20*time.Second)
		w.Empty(w.cloud.Servers())
	}, web)
}

func TestRetriesStopWhenTheFailedServerJoins(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.useNetwork(false)
		w.cloud.SetFate(sim.First(1, "", sim.Fate{Fail: sim.CommandAttach}))
		w.start()
		w.cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Locked, For: time.Minute})
		w.NoError(w.increase("web", 1))
		w.pass(30 * time.Second)
		failed := w.failedInstances("web")[0]

		node := nodeOf(w.cloud.Servers()[0])
		w.pass(time.Second, node)
		w.Empty(w.failedInstances("web"))
		w.NoError(w.group("web").DeleteNodes(one(fakeNode(failed.ID, "create-error"))), "a stale request")
		w.pass(time.Hour, node)
		w.Empty(w.cloud.Deletions())
		w.Equal(1, w.group("web").TargetSize())
	}, web)
}

func TestServerThatComesBackIsDeletedAgain(t *testing.T) {
	for name, fate := range map[string]sim.Fate{"drained": {FailedDeletes: 1}, "failed": {FailedDeletes: 1, Fail: sim.CommandStart}} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(w *world) {
				w.cloud.SetFate(sim.First(1, "", fate))
				w.start()
				w.NoError(w.increase("web", 1))
				w.pass(30 * time.Second)
				if fate.Fail == "" {
					w.NoError(w.group("web").DeleteNodes(one(nodeOf(w.cloud.Servers()[0]))))
				}
				w.pass(3 * time.Minute)
				w.Len(w.cloud.Deletions(), 2)
				w.Empty(w.cloud.Servers())
			}, web)
		})
	}
}

func TestDeleteChecksMembership(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		a, ofB := w.group("a"), w.grow("b", 1)
		foreign := nodeOf(w.addServer(sim.ServerSpec{}))
		ofOtherCluster := nodeOf(w.addServer(sim.ServerSpec{Labels: map[string]string{poolLabel: "a", "hcloud-autoscaler/cluster": "theirs"}}))
		for _, node := range []*corev1.Node{ofB[0], foreign, ofOtherCluster} {
			w.ErrorContains(a.DeleteNodes(one(node)), "not a member")
		}
		for _, id := range []string{"", "k3s://a-1", "hrobot://7", "hcloud://bm-7"} {
			w.ErrorContains(a.DeleteNodes(one(&corev1.Node{Spec: corev1.NodeSpec{ProviderID: id}})), "names no Hetzner Cloud server")
		}
		w.Empty(w.cloud.Deletions())

		unlisted := nodeOf(w.addServer(sim.ServerSpec{Labels: inPool("a")}))
		w.NoError(a.DeleteNodes(one(unlisted)))
		w.Len(w.cloud.Deletions(), 1)
	}, twoPools...)
}

func TestServerThatIsAlreadyGoneIsASuccess(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		nodes := w.grow("web", 1)
		w.cloud.Delete(w.cloud.Servers()[0].ID)
		for range 2 {
			w.NoError(w.group("web").DeleteNodes(nodes))
		}
		w.NoError(w.group("web").DeleteNodes(one(nodeOf(sim.Server{ID: 424242, Name: "web-never-seen"}))))
		w.NoError(w.group("web").DeleteNodes(one(fakeNode("hcloud-pending://web-0", "unregistered"))))
		w.Empty(w.group("web").Nodes())
	}, web)
}

func TestWorkingNodeWithoutOurProviderIDIsNotDeleted(t *testing.T) {
	for _, id := range []string{"", "k3s://node"} {
		simulate(t, sim.Quirks{}, func(w *world) {
			w.start()
			w.NoError(w.increase("Web", 1))
			s := w.cloud.Servers()[0]
			node := nodeOf(s)
			node.Spec.ProviderID = id
			w.Nil(w.provider.NodeGroupForNode(node))
			w.pass(15*time.Minute, node)

			unregistered := one(fakeNode(providerID(s.ID), "unregistered"))
			w.ErrorContains(w.group("Web").DeleteNodes(unregistered), "cloud controller manager")
			w.Contains(w.pool("Web").Reason, "cloud controller manager")
			w.Empty(w.cloud.Deletions())

			w.pass(6 * time.Minute) // The Node has been removed.
			w.NoError(w.group("Web").DeleteNodes(unregistered))
			w.Empty(w.cloud.Servers())
		}, "0:5:cx23:fsn1:Web")
	}
}

func TestAliasDeletesAnOrderButNotAJoinedServer(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		w.cloud.Inject(sim.Fault{Route: sim.CreateServer, Hang: 10 * time.Second})
		aliasOfNewOrder := func() []*corev1.Node {
			w.NoError(w.increase("web", 1))
			return one(fakeNode(w.group("web").Nodes()[0].ID, "unregistered"))
		}
		w.NoError(w.group("web").DeleteNodes(aliasOfNewOrder()))
		w.Zero(w.group("web").TargetSize())
		w.pass(time.Minute)
		w.Len(w.cloud.Created(), 1)
		w.Empty(w.cloud.Servers(), "its create was under way")

		alias := aliasOfNewOrder()
		w.pass(time.Minute)
		w.pass(time.Minute, nodeOf(w.cloud.Servers()[0]))
		w.ErrorContains(w.group("web").DeleteNodes(alias), "has a Node")
		w.Len(w.cloud.Servers(), 1)
	}, web)
}

func TestStuckDeletesLeaveRoomForOtherWork(t *testing.T) {
	simulate(t, sim.Quirks{Locks: true}, func(w *world) {
		w.cloud.SetFate(sim.First(40, "web", sim.Fate{Hang: sim.CommandCreate}))
		w.start()
		w.NoError(w.increase("web", 40))
		w.pass(10 * time.Minute)
		w.cloud.SetRemaining(sim.MainBucket, 100)
		w.configure(withJobs)
		w.pass(10 * time.Minute)
		w.grow("jobs", 1)
		w.WithinDuration(time.Now(), w.status().ListedAt, 3*time.Minute)
	}, "0:50:cx23:fsn1:web")
}

func TestNodeThatIsSureToGoIsDisowned(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		nodes := w.grow("web", 1)
		w.cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Locked})
		w.NoError(w.group("web").DeleteNodes(nodes))
		w.Nil(w.provider.NodeGroupForNode(nodes[0]))
	}, web)
}

func TestErrorHandsBackEveryNodeOfTheCall(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		nodes := w.grow("web", 2)
		protected, locked := w.cloud.Servers()[0].ID, w.cloud.Servers()[1].ID
		w.cloud.SetProtected(protected, true)
		w.cloud.Inject(sim.Fault{Route: sim.DeleteServer, Match: func(r sim.Request) bool { return r.ID == locked }, Refusal: sim.Locked, For: time.Minute})
		w.Error(w.group("web").DeleteNodes(nodes))
		w.pass(5*time.Minute, nodes...)
		w.Empty(w.cloud.Deletions())
		w.Equal(2, w.group("web").TargetSize())
	}, web)
}

func TestRunningServerIsNotDeletedWhileItsNodeCannotBeSeen(t *testing.T) {
	for name, goBlind := range map[string]func(*world){
		"the autoscaler is blocked": func(w *world) {
			w.env["HCLOUD_SCALE_UP_MODE"] = "blocking"
			w.start()
			w.Error(w.increase("web", 2))
		},
		"another replica leads": func(w *world) {
			w.start()
			w.NoError(w.increase("web", 2))
			time.Sleep(time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Quirks{}, func(w *world) {
				w.cloud.SetFate(sim.First(2, "", sim.Fate{Extra: "unheard_of", Hang: "unheard_of"}))
				goBlind(w)
				w.Empty(w.cloud.Deletions())
				joined := w.cloud.Servers()[0]
				w.pass(time.Minute, nodeOf(joined))
				w.Len(w.cloud.Servers(), 1)
				w.Equal(joined.ID, w.cloud.Servers()[0].ID)
			}, web)
		})
	}
}

func TestNewProcessDeletesNothingUnregisteredBeforeALoop(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		unregistered := one(fakeNode(providerID(w.addServer(sim.ServerSpec{Labels: inPool("web"), Age: time.Hour}).ID), "unregistered"))
		w.boot()
		w.NoError(w.provider.Activate(w.t.Context()))
		w.ErrorContains(w.group("web").DeleteNodes(unregistered), "next loop")
		w.pass(time.Second)
		w.NoError(w.group("web").DeleteNodes(unregistered))
		w.Empty(w.cloud.Servers())
	}, web)
}
