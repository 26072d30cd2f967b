package test

import (
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	fullPool    = "{maxSize: 3, serverType: cx23, location: fsn1, replace: {outdated: true}"
	newUserData = `, cloudInit: "#!/bin/sh\njoin v2"}`
)

// fill gives the pool three full nodes.
func fill(a *harness.Autoscaler, pod harness.Pod) []*harness.Pod {
	pods := a.Submit(3, pod)
	a.Run(3 * time.Minute)
	a.Empty(a.Waiting)
	return pods
}

// roll runs the autoscaler, and returns the most servers that there were.
func roll(a *harness.Autoscaler, d time.Duration) (most int) {
	for range d / a.Scan {
		a.Run(a.Scan)
		most = max(most, len(a.Cloud.Servers()))
	}
	return most
}

// rollTakes is the time that so many replacements may take. Only Kubernetes shows that the autoscaler
// is not deleting a node, so without it each waits for the longest deletion before it changes its group.
func rollTakes(a *harness.Autoscaler, nodes time.Duration) time.Duration {
	if a.Kubernetes == nil {
		return nodes * 18 * time.Minute
	}
	return nodes * 3 * time.Minute
}

func notes(a *harness.Autoscaler) string {
	pool := a.Pool("web")
	for _, s := range pool.Servers {
		pool.Notes = append(append(pool.Notes, s.Replacement), s.Differs...)
	}
	return strings.Join(pool.Notes, "\n")
}

func TestOutdatedNodesAreReplacedOneAtATime(t *testing.T) {
	everyWiring(t, fullPool+", minSize: 3}", func(a *harness.Autoscaler) {
		pods := fill(a, ordinary)
		reconfigure(a, fullPool+", minSize: 3"+newUserData)
		a.Run(20 * time.Second)
		a.Contains(notes(a), "out of date (user data)")
		a.Equal(4, roll(a, rollTakes(a, 3)))
		a.Len(a.Cloud.Created(), 6)
		a.Len(a.Cloud.Deletions(), 3)
		for _, pod := range pods {
			a.Equal(1, pod.Moves)
		}
		a.NotContains(notes(a), "user data")
	})
}

func TestMaxSurgeReplacesSeveralAtOnce(t *testing.T) {
	withPool(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		reconfigure(a, "{maxSize: 3, serverType: cx23, location: fsn1, replace: {outdated: true, maxSurge: 2}"+newUserData)
		a.Equal(5, roll(a, 6*time.Minute))
		a.Len(a.Cloud.Deletions(), 3)
	})
}

func TestBlockedNodeCostsNoSpare(t *testing.T) {
	for blocker, pinned := range map[string]bool{"disruption budget default/budget": false, "safe-to-evict": true} {
		withPool(t, fullPool+"}", func(a *harness.Autoscaler) {
			fill(a, harness.Pod{Millicores: 1500, Pinned: pinned})
			a.Kubernetes.SetBudget(0)
			reconfigure(a, fullPool+newUserData)
			a.Run(3 * time.Hour)
			a.Len(a.Cloud.Created(), 3)
			a.Contains(notes(a), blocker)
			a.Len(events(a.World, "HetznerReplacementBlocked"), 3)
			if a.Kubernetes.SetBudget(1); !pinned {
				a.Run(10 * time.Minute)
				a.Len(a.Cloud.Deletions(), 3)
			}
		})
	}
}

func TestDrainThatNeverComesCostsOneSpare(t *testing.T) {
	withPool(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, harness.Pod{Millicores: 1500, Pinned: true})
		reconfigure(a, fullPool+newUserData)
		a.Run(5 * time.Hour)
		a.Len(a.Cloud.Created(), 4)
		a.Len(a.Cloud.Servers(), 3)
		a.Contains(notes(a), "did not remove")
	}, func(w *harness.World) { w.Kubernetes, w.CoreV1 = nil, nil })
}

func TestRollStopsWhenTheNewSettingsNeverJoin(t *testing.T) {
	everyWiring(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.Register = func(s sim.Server) *corev1.Node {
			return map[bool]*corev1.Node{false: harness.NodeOf(s)}[strings.Contains(s.UserData, "v2")]
		}
		reconfigure(a, fullPool+newUserData)
		a.Run(4 * time.Hour)
		a.Len(a.Cloud.Created(), 4)
		a.Equal(a.Cloud.Created()[:3], a.Cloud.Servers())
		a.Contains(notes(a), "replacements have stopped")

		reconfigure(a, fullPool+strings.Replace(newUserData, "v2", "v3", 1))
		a.Run(rollTakes(a, 4))
		a.Len(a.Cloud.Deletions(), 4)
	})
}

func TestRestartInTheMiddleOfARollBuysNoSecondSpare(t *testing.T) {
	for loops := range 14 {
		withPool(t, fullPool+"}", func(a *harness.Autoscaler) {
			fill(a, ordinary)
			reconfigure(a, fullPool+newUserData)
			a.Run(time.Duration(loops+2) * a.Scan)
			a.Kill()
			if a.Boot(); loops%2 == 0 {
				a.Restart()
			}
			a.Equal(4, roll(a, 10*time.Minute))
			a.Len(a.Cloud.Created(), 6)
			a.Len(a.Cloud.Servers(), 3)
		})
	}
}

func TestCapHoldsDuringARoll(t *testing.T) {
	withPool(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		reconfigure(a, fullPool+", maxMonthlyCost: 20"+newUserData)
		a.Equal(3, roll(a, 10*time.Minute))
		a.Contains(notes(a), "maxMonthlyCost")
	})
}

func TestNoSpareIsBoughtWhileScaleDownIsPaused(t *testing.T) {
	for _, enforce := range []bool{false, true} {
		withPool(t, fullPool+"}", func(a *harness.Autoscaler) {
			a.DelayAfterAdd, a.EnforceMinimum = 10*time.Minute, enforce
			first := a.Submit(1, ordinary)
			a.Run(15 * time.Minute)
			a.Finish(first...)
			fill(a, ordinary)
			reconfigure(a, fullPool+newUserData)
			a.Equal(3, roll(a, 6*time.Minute))
			a.Contains(notes(a), "--scale-down-delay-after-add")
			a.Run(10 * time.Minute)
			a.Len(a.Cloud.Deletions(), 3)
		})
	}
}

func TestNewSnapshotMakesNodesOutOfDate(t *testing.T) {
	snapshot := sim.Image{Architecture: hcloud.ArchitectureX86, Labels: map[string]string{"os": "ours"}}
	withPool(t, fullPool+", imagesForArch: {amd64: os=ours}}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		image := a.Cloud.AddImage(snapshot)
		a.Run(2 * time.Minute)
		a.Regexp(`image \d+ -> \d+`, notes(a))
		a.Run(10 * time.Minute)
		for _, s := range a.Cloud.Servers() {
			a.Equal(image, s.ImageID)
		}
	}, func(w *harness.World) { w.Cloud.AddImage(snapshot) })
}

func TestServerOfUnknownOriginIsOutOfDateOnlyIfItVisiblyDiffers(t *testing.T) {
	for want, spec := range map[string]sim.ServerSpec{"": {Location: "hel1"}, "server type cx33 -> cx23": {ServerType: "cx33"}} {
		withPool(t, plainPool+"}", func(a *harness.Autoscaler) {
			adopt(a, spec, time.Minute)
			a.Run(time.Minute)
			a.Equal(want, strings.Join(a.Pool("web").Servers[0].Differs, ""))
		})
	}
}

func TestOldNodesAreReplacedInTheirLocation(t *testing.T) {
	withPool(t, "{maxSize: 3, serverTypes: [cx23, cx33], locations: [fsn1, hel1], replace: {maxAge: 1d}}", func(a *harness.Autoscaler) {
		adopt(a, sim.ServerSpec{ServerType: "cx33", Location: "hel1"}, 25*time.Hour, 2*time.Hour)
		a.Submit(2, harness.Pod{Millicores: 3000})
		a.Run(10 * time.Minute)
		a.Equal(map[string]int{"cx33/hel1": 3}, bought(a.World))
		a.Len(a.Cloud.Deletions(), 1)
	})
}

func TestDeadNodeIsReplacedAtTheMinimum(t *testing.T) {
	for maxSize, most := range map[string]int{"3": 3, "5": 4} {
		withPool(t, "{minSize: 3, maxSize: "+maxSize+", serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
			a.Run(10 * time.Minute)
			a.EnforceMinimum = false
			dead := a.Cloud.Servers()[0].ID
			a.Break(dead)
			a.Equal(3, roll(a, 19*time.Minute))
			a.Equal(most, roll(a, 5*time.Minute))
			a.Nil(a.Node(dead))
			a.Equal(3, a.NodesIn("web"))
			a.Len(a.Cloud.Created(), 4)
		})
	}
}

func TestDeadNodeIsReplacedOnceNewNodesJoinAgain(t *testing.T) {
	withPool(t, "{minSize: 3, maxSize: 5, serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
		a.Run(10 * time.Minute)
		dead := a.Cloud.Servers()[0].ID
		a.Break(dead)
		a.Register = func(sim.Server) *corev1.Node { return nil }
		a.Run(4 * time.Hour)
		a.NotNil(a.Node(dead))
		a.LessOrEqual(len(a.Cloud.Created()), 3+5, "the tries thin out to less than one an hour")

		a.Register = harness.NodeOf
		a.Run(90 * time.Minute)
		a.Nil(a.Node(dead))
		a.Equal(3, a.NodesIn("web"))
	})
}

func TestNothingIsReplacedWhileManyNodesAreDown(t *testing.T) {
	withPool(t, plainPool+", minSize: 4}", func(a *harness.Autoscaler) {
		a.Run(10 * time.Minute)
		a.Break(a.Cloud.Servers()[0].ID)
		a.Break(a.Cloud.Servers()[1].ID)
		a.Run(time.Hour)
		a.Len(a.Cloud.Created(), 4)
		a.Empty(a.Cloud.Deletions())
	})
}

func TestFallbacksAreReplacedAtTheEndOfTheirPaidHour(t *testing.T) {
	for maxSize, want := range map[string]int{"9": 3, "3": 0} {
		withPool(t, "{maxSize: "+maxSize+", serverType: cx23, location: fsn1, fallbacks: [{serverType: cpx22}]}", func(a *harness.Autoscaler) {
			a.Cloud.SetStock("cx23", "fsn1", 0)
			fill(a, ordinary)
			a.Run(time.Hour)
			a.Cloud.SetStock("cx23", "fsn1", sim.Unlimited)
			a.Run(35 * time.Minute)
			a.Len(a.Cloud.Created(), 3)
			a.Run(22 * time.Minute)
			a.Len(a.Cloud.Deletions(), want)
			a.Equal(want, bought(a.World)["cx23/fsn1"])
		})
	}
}
