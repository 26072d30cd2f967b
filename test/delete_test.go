package test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestDrainedNodeIsRetriedWhenTheAnswerIsNotPlain(t *testing.T) {
	for name, fault := range map[string]sim.Fault{
		"500":           {Refusal: sim.ServerError},
		"locked":        {Refusal: sim.Locked},
		"no reply":      {Hang: sim.Forever},
		"no connection": {Drop: true},
	} {
		t.Run(name, func(t *testing.T) {
			harness.BothWays(t, func(w *harness.World) {
				w.Start()
				nodes := w.Grow("web", 2)
				fault := fault
				fault.Route, fault.For = sim.DeleteServer, 10*time.Minute
				w.Cloud.Inject(fault)

				began := time.Now()
				w.NoError(w.Group("web").DeleteNodes(nodes))
				w.Less(time.Since(began), 3*time.Second)
				w.Zero(w.Group("web").TargetSize())
				w.Equal(hetzner.InstanceDeleting, w.Group("web").Nodes()[0].State)
				w.Equal(18, w.Headroom("web"), "they are still billed")
				w.Pass(10*time.Minute, nodes...)
				w.InDelta(2, w.Metric("hcloud_autoscaler_pool_stuck_deletes"), 0)
				w.Pass(50 * time.Second)
				w.Empty(w.Cloud.Servers())
				w.Empty(w.Group("web").Nodes())
			}, web)
		})
	}
}

func TestProtectedNodeIsHandedBackAndNeverRetried(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 2)
		protected := w.Cloud.Servers()[0]
		w.Cloud.SetProtected(protected.ID, true)
		err := w.Group("web").DeleteNodes(nodes)
		w.ErrorContains(err, protected.Name)
		w.ErrorContains(err, "protected")
		w.Equal([]hetzner.Instance{{ID: harness.ProviderID(protected.ID), State: hetzner.InstanceRunning}}, w.Group("web").Nodes())

		w.Cloud.SetProtected(protected.ID, false)
		w.Pass(time.Hour, nodes[0])
		w.Len(w.Cloud.Servers(), 1)
	}, web)
}

func TestFailedServerIsRetriedUntilItIsGone(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.Cloud.SetFate(sim.First(3, "", sim.Fate{Fail: sim.CommandStart}))
		w.Start()
		w.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Unavailable, For: 5 * time.Minute})
		w.NoError(w.Increase("web", 3))
		w.Pass(time.Minute)
		began := time.Now()
		w.DismissFailures("web")
		w.Zero(time.Since(began))
		w.Zero(w.Group("web").TargetSize())
		w.Len(w.Cloud.Servers(), 3)
		w.Pass(4*time.Minute + 20*time.Second)
		w.Empty(w.Cloud.Servers())
	}, web)
}

func TestRetriesStopWhenTheFailedServerJoins(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.UseNetwork(false)
		w.Cloud.SetFate(sim.First(1, "", sim.Fate{Fail: sim.CommandAttach}))
		w.Start()
		w.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Locked, For: time.Minute})
		w.NoError(w.Increase("web", 1))
		w.Pass(30 * time.Second)
		failed := w.FailedInstances("web")[0]

		node := harness.NodeOf(w.Cloud.Servers()[0])
		w.Pass(time.Second, node)
		w.Empty(w.FailedInstances("web"))
		w.NoError(w.Group("web").DeleteNodes(harness.One(harness.FakeNode(failed.ID, "create-error"))), "a stale request")
		w.Pass(time.Hour, node)
		w.Empty(w.Cloud.Deletions())
		w.Equal(1, w.Group("web").TargetSize())
	}, web)
}

func TestServerThatComesBackIsDeletedAgain(t *testing.T) {
	for name, fate := range map[string]sim.Fate{"drained": {FailedDeletes: 1}, "failed": {FailedDeletes: 1, Fail: sim.CommandStart}} {
		t.Run(name, func(t *testing.T) {
			harness.BothWays(t, func(w *harness.World) {
				w.Cloud.SetFate(sim.First(1, "", fate))
				w.ConnectKubernetes()
				w.Start()
				w.NoError(w.Increase("web", 1))
				w.Pass(30 * time.Second)
				if fate.Fail == "" {
					w.NoError(w.Group("web").DeleteNodes(w.Drain(harness.NodeOf(w.Cloud.Servers()[0]))))
				}
				w.Pass(6 * time.Minute)
				w.Len(w.Cloud.Deletions(), 2)
				w.Empty(w.Cloud.Servers())
			}, web)
		})
	}
}

func TestFailedServerThatOutlivesItsDeleteAndJoinsIsNoLongerReported(t *testing.T) {
	for name, join := range map[string]func(*harness.World, *corev1.Node){
		"shown":   func(w *harness.World, node *corev1.Node) { w.Provider.NodeGroupForNode(node) },
		"watched": func(w *harness.World, node *corev1.Node) { w.Kubernetes.Put(node, corev1.ConditionTrue) },
	} {
		t.Run(name, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				w.Cloud.SetFate(sim.First(1, "", sim.Fate{FailedDeletes: 1, Fail: "unheard_of", Extra: "unheard_of"}))
				w.ConnectKubernetes()
				w.Start()
				w.NoError(w.Increase("web", 1))
				w.Pass(30 * time.Second)
				w.Len(w.FailedInstances("web"), 1)
				join(w, harness.NodeOf(w.Cloud.Created()[0]))
				w.Pass(time.Second)
				w.Empty(w.FailedInstances("web"))
			}, web)
		})
	}
}

func TestNodeThatComesBackIsKeptWhereItsTaintCannotBeSeen(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.Cloud.SetFate(sim.First(1, "", sim.Fate{FailedDeletes: 1}))
		w.Start()
		nodes := w.Grow("web", 1)
		w.NoError(w.Group("web").DeleteNodes(nodes))
		w.Pass(10*time.Minute, nodes...)
		w.Len(w.Cloud.Servers(), 1)
		w.NotNil(w.Provider.NodeGroupForNode(nodes[0]), "the autoscaler can remove it again")
	}, web)
}

func TestDeleteChecksMembership(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		a, ofB := w.Group("a"), w.Grow("b", 1)
		foreign := harness.NodeOf(w.AddServer(sim.ServerSpec{}))
		theirs := w.AddServer(sim.ServerSpec{Labels: map[string]string{harness.PoolLabel: "a", clusterLabel: "theirs"}})
		ofOtherCluster := harness.FakeNode(harness.ProviderID(theirs.ID), "unregistered")
		for _, node := range []*corev1.Node{ofB[0], foreign, ofOtherCluster} {
			w.ErrorContains(a.DeleteNodes(harness.One(node)), "not a member")
		}
		for _, id := range []string{"", "k3s://a-1", "hrobot://7", "hcloud://bm-7"} {
			w.ErrorContains(a.DeleteNodes(harness.One(&corev1.Node{Spec: corev1.NodeSpec{ProviderID: id}})), "names no Hetzner Cloud server")
		}
		w.Empty(w.Cloud.Deletions())

		unlisted := harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("a")}))
		w.NoError(a.DeleteNodes(harness.One(unlisted)))
		w.Len(w.Cloud.Deletions(), 1)
	}, twoPools...)
}

func TestServerThatIsAlreadyGoneIsASuccess(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 1)
		w.Cloud.Delete(w.Cloud.Servers()[0].ID)
		for range 2 {
			w.NoError(w.Group("web").DeleteNodes(nodes))
		}
		w.NoError(w.Group("web").DeleteNodes(harness.One(harness.NodeOf(sim.Server{ID: 424242, Name: "web-never-seen"}))))
		w.NoError(w.Group("web").DeleteNodes(harness.One(harness.FakeNode("hcloud-pending://web-0", "unregistered"))))
		w.Empty(w.Group("web").Nodes())
	}, web)
}

func TestWorkingNodeWithoutOurProviderIDIsNotDeleted(t *testing.T) {
	for _, id := range []string{"", "k3s://node"} {
		harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
			w.Start()
			w.NoError(w.Increase("Web", 1))
			s := w.Cloud.Servers()[0]
			node := harness.NodeOf(s)
			node.Spec.ProviderID = id
			w.Nil(w.Provider.NodeGroupForNode(node))
			w.Pass(15*time.Minute, node)

			unregistered := harness.One(harness.FakeNode(harness.ProviderID(s.ID), "unregistered"))
			w.ErrorContains(w.Group("Web").DeleteNodes(unregistered), "provider id")
			w.Contains(w.Pool("Web").Reason, "cloud controller")
			w.Empty(w.Cloud.Deletions())

			w.Pass(6 * time.Minute) // The Node has been removed.
			w.NoError(w.Group("Web").DeleteNodes(unregistered))
			w.Empty(w.Cloud.Servers())
		}, "0:5:cx23:fsn1:Web")
	}
}

func TestAliasDeletesAnOrderButNotAJoinedServer(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		w.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Hang: 10 * time.Second})
		aliasOfNewOrder := func() []*corev1.Node {
			w.NoError(w.Increase("web", 1))
			return harness.One(harness.FakeNode(w.Group("web").Nodes()[0].ID, "unregistered"))
		}
		w.NoError(w.Group("web").DeleteNodes(aliasOfNewOrder()))
		w.Zero(w.Group("web").TargetSize())
		w.Pass(time.Minute)
		w.Len(w.Cloud.Created(), 1)
		w.Empty(w.Cloud.Servers(), "its create was under way")

		alias := aliasOfNewOrder()
		w.Pass(time.Minute)
		w.Pass(time.Minute, harness.NodeOf(w.Cloud.Servers()[0]))
		w.ErrorContains(w.Group("web").DeleteNodes(alias), "has a Node")
		w.Len(w.Cloud.Servers(), 1)
	}, web)
}

func TestStuckDeletesLeaveRoomForOtherWork(t *testing.T) {
	harness.Simulate(t, sim.Quirks{Locks: true}, func(w *harness.World) {
		w.Cloud.SetFate(sim.First(40, "web", sim.Fate{Hang: sim.CommandCreate}))
		w.Start()
		w.NoError(w.Increase("web", 40))
		w.Pass(10 * time.Minute)
		w.Cloud.SetRemaining(sim.MainBucket, 100)
		w.Configure(withJobs)
		w.Pass(10 * time.Minute)
		w.Grow("jobs", 1)
		w.WithinDuration(time.Now(), w.Status().ListedAt, 3*time.Minute)
	}, "0:50:cx23:fsn1:web")
}

func TestNodeThatIsSureToGoIsDisowned(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 1)
		w.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Locked})
		w.NoError(w.Group("web").DeleteNodes(nodes))
		w.Nil(w.Provider.NodeGroupForNode(nodes[0]))
	}, web)
}

func TestErrorHandsBackEveryNodeOfTheCall(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 2)
		protected, locked := w.Cloud.Servers()[0].ID, w.Cloud.Servers()[1].ID
		w.Cloud.SetProtected(protected, true)
		w.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Match: func(r sim.Request) bool { return r.ID == locked }, Refusal: sim.Locked, For: time.Minute})
		w.Error(w.Group("web").DeleteNodes(nodes))
		w.Pass(5*time.Minute, nodes...)
		w.Empty(w.Cloud.Deletions())
		w.Equal(2, w.Group("web").TargetSize())
	}, web)
}

func TestRunningServerIsNotDeletedWhileItsNodeCannotBeSeen(t *testing.T) {
	for name, goBlind := range map[string]func(*harness.World){
		"the autoscaler is blocked": func(w *harness.World) {
			w.Env["HCLOUD_SCALE_UP_MODE"] = "blocking"
			w.Start()
			w.Error(w.Increase("web", 2))
		},
		"another replica leads": func(w *harness.World) {
			w.Start()
			w.NoError(w.Increase("web", 2))
			time.Sleep(time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				w.Cloud.SetFate(sim.First(2, "", sim.Fate{Extra: "unheard_of", Hang: "unheard_of"}))
				goBlind(w)
				w.Empty(w.Cloud.Deletions())
				joined := w.Cloud.Servers()[0]
				w.Pass(time.Minute, harness.NodeOf(joined))
				w.Len(w.Cloud.Servers(), 1)
				w.Equal(joined.ID, w.Cloud.Servers()[0].ID)
			}, web)
		})
	}
}

func TestNewProcessDeletesNothingUnregisteredBeforeALoop(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.ConnectKubernetes()
		labels := harness.InPool("web")
		labels[launchLabel], labels[uidLabel] = "plain", harness.ClusterUID
		unregistered := harness.One(harness.FakeNode(harness.ProviderID(w.AddServer(sim.ServerSpec{Labels: labels, Age: 14 * time.Minute}).ID), "unregistered"))
		w.Boot()
		w.NoError(w.Provider.Activate(w.T.Context()))
		w.ErrorContains(w.Group("web").DeleteNodes(unregistered), "next loop")
		w.Pass(time.Second)
		w.NoError(w.Group("web").DeleteNodes(unregistered))
		w.Empty(w.Cloud.Servers())
	}, web)
}
