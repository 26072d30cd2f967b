package test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const atMinimum = "{minSize: 3, maxSize: 5, serverType: cx23, location: fsn1"

// reachMinimum has the autoscaler fill the pool, and returns its first server.
func reachMinimum(a *harness.Autoscaler) int64 {
	a.EnforceMinimum = true
	a.Run(40 * time.Minute)
	a.EnforceMinimum = false
	return a.Cloud.Servers()[0].ID
}

func TestDeadNodeIsReplacedAtTheMinimum(t *testing.T) {
	t.Parallel()
	for maxSize, most := range map[string]int{"3": 3, "5": 4} {
		withStockFlags(t, "{minSize: 3, maxSize: "+maxSize+", serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
			dead := reachMinimum(a)
			a.Submit(3, ordinary)
			a.Run(time.Minute)
			a.Finish(a.PodsOn(a.Cloud.Servers()[1].ID)...)
			a.Break(dead)
			a.Equal(3, roll(a, 19*time.Minute))
			a.Equal(most, roll(a, 5*time.Minute))
			a.Nil(a.Node(dead))
			a.Equal(3, a.NodesIn("web"))
			a.Len(a.Cloud.Created(), 4)
		})
	}
}

func TestDeadNodeThatMayHoldDataStays(t *testing.T) {
	t.Parallel()
	for says, change := range map[string]func(*harness.Autoscaler, int64){
		"local PersistentVolume": (*harness.Autoscaler).AddLocalVolume,
		"switched off":           func(a *harness.Autoscaler, id int64) { a.Cloud.PowerOff(id) },
		"delete protection":      func(a *harness.Autoscaler, id int64) { a.Cloud.SetProtected(id, true) },
		"rescue system": func(a *harness.Autoscaler, id int64) {
			a.Cloud.EnableRescue(id)
			a.Cloud.Reset(id)
		},
	} {
		for _, minSize := range []string{"0", "3"} {
			t.Run(says+", minimum "+minSize, func(t *testing.T) {
				withStockFlags(t, plainPool+", minSize: "+minSize+"}", func(a *harness.Autoscaler) {
					fill(a, ordinary)
					kept, plain := a.Cloud.Servers()[0].ID, a.Cloud.Servers()[1].ID
					a.Finish(a.PodsOn(kept)...)
					change(a, kept)
					a.Break(kept)
					a.Run(8 * time.Hour)
					a.Empty(a.Cloud.Deletions())
					a.Len(a.Cloud.Created(), 3)
					a.Contains(notes(a), says)
					a.Contains(fmt.Sprint(events(a.World, "HetznerReplacementBlocked")), says)

					a.Break(plain)
					a.Run(30 * time.Minute)
					a.Nil(a.Node(plain), "a node that stays holds up no repair")
					a.NotNil(a.Node(kept))
				})
			})
		}
	}
}

func TestDeadNodeStaysForTheAutoscalersUnreadyTime(t *testing.T) {
	t.Parallel()
	for settings, goesAfter := range map[string]time.Duration{"}": 24 * time.Hour, ", replace: {notReadyFor: 1h}}": time.Hour} {
		withStockFlags(t, atMinimum+settings, func(a *harness.Autoscaler) {
			a.UnreadyTime = 24 * time.Hour
			dead := reachMinimum(a)
			a.Break(dead)
			a.Run(goesAfter - time.Minute)
			a.Len(a.Cloud.Created(), 3)
			a.Contains(notes(a), "in case it comes back")
			a.Run(5 * time.Minute)
			a.Nil(a.Node(dead))
		})
	}
}

func TestLastNodeToReturnFromAPartitionStays(t *testing.T) {
	t.Parallel()
	for _, minSize := range []string{"0", "3"} {
		withStockFlags(t, plainPool+", minSize: "+minSize+"}", func(a *harness.Autoscaler) {
			a.Finish(fill(a, ordinary)...)
			servers := a.Cloud.Servers()
			cutOffAll(a, servers)
			a.Run(2 * time.Hour)
			a.Heal(servers[0].ID)
			a.Heal(servers[1].ID)
			a.Run(19 * time.Minute)
			a.Equal(servers, a.Cloud.Created())
			a.Empty(a.Cloud.Deletions())
			a.Run(4 * time.Minute)
			a.Nil(a.Node(servers[2].ID), "its wait began again when the outage ended")
		})
	}
}

func TestDeadNodeThatComesBackInTimeIsNotDeleted(t *testing.T) {
	t.Parallel()
	withStockFlags(t, atMinimum+"}", func(a *harness.Autoscaler) {
		dead := reachMinimum(a)
		a.Break(dead)
		runUntil(a, func() bool { return len(a.Cloud.Created()) == 4 })
		a.Heal(dead)
		a.Run(5 * time.Minute)
		a.Empty(a.Cloud.Deletions())
		a.Empty(marked(a))
	})
}

func TestDeadNodeIsReplacedOnceNewNodesJoinAgain(t *testing.T) {
	t.Parallel()
	withStockFlags(t, atMinimum+"}", func(a *harness.Autoscaler) {
		dead := reachMinimum(a)
		a.Break(dead)
		a.Register = func(sim.Server) *corev1.Node { return nil }
		a.Run(4 * time.Hour)
		a.NotNil(a.Node(dead))
		a.LessOrEqual(len(a.Cloud.Created()), 3+6, "the tries thin out to about one an hour")

		a.Register = harness.NodeOf
		a.Run(90 * time.Minute)
		a.Nil(a.Node(dead))
		a.Equal(3, a.NodesIn("web"))
	})
}

func TestNodesThatDieSoonAfterJoiningAreBackedOff(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		minSize string
		pods    int
	}{"for the minimum": {"1", 0}, "for a pod": {"0", 1}} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, plainPool+", minSize: "+c.minSize+"}", func(a *harness.Autoscaler) {
				a.EnforceMinimum = true
				a.Submit(c.pods, ordinary)
				broken := map[int64]bool{}
				for range 24 * 30 {
					a.Run(2 * time.Minute)
					for _, node := range a.Nodes() {
						if id := model.ParseProviderID(node.Spec.ProviderID); !broken[id] {
							broken[id] = true
							a.Break(id)
						}
					}
				}
				a.LessOrEqual(len(a.Cloud.Created()), 18, "the pause grows to two hours")
				a.NotEmpty(a.Logged("stopped being Ready"))
			})
		})
	}
}

func TestPartitionAtTheMaximumLosesNoServer(t *testing.T) {
	t.Parallel()
	withStockFlags(t, "{maxSize: 3, serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		cutOffAll(a, a.Cloud.Servers())
		a.Run(8 * time.Hour)
		a.Empty(a.Cloud.Deletions())
		a.Len(events(a.World, "HetznerReplacementBlocked"), 3)
	})
}

func TestTwoDeadNodesAreRepaired(t *testing.T) {
	t.Parallel()
	for apart, within := range map[time.Duration]time.Duration{15 * time.Minute: 25 * time.Minute, 0: 25 * time.Hour} {
		withStockFlags(t, atMinimum+"}", func(a *harness.Autoscaler) {
			a.Break(reachMinimum(a))
			a.Run(apart)
			a.Break(a.Cloud.Servers()[1].ID)
			a.Run(within)
			a.Len(a.Cloud.Deletions(), 2)
			a.Equal(3, a.NodesIn("web"))
		})
	}
}

func TestDeadServerThatItsOwnerTakesOverAtTheLastMomentStays(t *testing.T) {
	t.Parallel()
	for name, takeOver := range map[string]func(*sim.Cloud, int64){
		"rescue": func(c *sim.Cloud, id int64) { c.EnableRescue(id); c.Reset(id) },
		"off":    func(c *sim.Cloud, id int64) { c.PowerOff(id) },
	} {
		withStockFlags(t, atMinimum+"}", func(a *harness.Autoscaler) {
			dead := reachMinimum(a)
			a.Break(dead)
			runUntil(a, func() bool { return a.NodesIn("web") == 4 })
			takeOver(a.Cloud, dead)
			a.Run(2 * time.Hour)
			a.NotNil(a.Node(dead), name)
		})
	}
}

func TestDeadNodeIsReplacedInAnotherLocation(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*harness.Autoscaler){
		"sold out": func(a *harness.Autoscaler) { a.Cloud.SetStock("cx23", "fsn1", 0) },
		"never joins": func(a *harness.Autoscaler) {
			a.Register = joiningIf(func(s sim.Server) bool { return s.Location != "fsn1" })
		},
	} {
		withStockFlags(t, atMinimum+", fallbacks: [{location: nbg1}]}", func(a *harness.Autoscaler) {
			dead := reachMinimum(a)
			spoil(a)
			a.Break(dead)
			a.Run(45 * time.Minute)
			a.Nil(a.Node(dead), name)
			a.Equal(1, bought(a.World)["cx23/nbg1"], name)
		})
	}
}

func TestStuckDeleteHoldsUpNoOtherRepair(t *testing.T) {
	t.Parallel()
	withStockFlags(t, atMinimum+"}", func(a *harness.Autoscaler) {
		stuck := reachMinimum(a)
		other := a.Cloud.Servers()[1].ID
		a.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Locked, Match: func(r sim.Request) bool { return r.ID == stuck }})
		a.Break(stuck)
		a.Run(30 * time.Minute)
		a.Break(other)
		a.Run(30 * time.Minute)
		a.Nil(a.Node(other))
	})
}

func TestDeadNodeIsReplacedUnderAnAutoscalerWithLongLoops(t *testing.T) {
	t.Parallel()
	withStockFlags(t, atMinimum+"}", func(a *harness.Autoscaler) {
		dead := reachMinimum(a)
		a.Scan = 27 * time.Second
		a.Break(dead)
		a.Run(30 * time.Minute)
		a.Nil(a.Node(dead))
	})
}

func TestServerSwitchedOffInAnotherPoolIsNoSignOfAnOutage(t *testing.T) {
	t.Parallel()
	withStockFlags(t, atMinimum+"}\n  batch: {minSize: 1, maxSize: 1, serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
		reachMinimum(a)
		dead, off := a.Pool("web").Servers[0].ID, a.Pool("batch").Servers[0].ID
		a.Cloud.PowerOff(off)
		a.Break(off)
		a.Break(dead)
		a.Run(30 * time.Minute)
		a.Nil(a.Node(dead))
		a.NotNil(a.Node(off))
	})
}
