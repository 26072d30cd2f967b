package test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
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

// runUntil fails the test unless the condition comes true within an hour.
func runUntil(a *harness.Autoscaler, done func() bool) {
	for began := time.Now(); !done(); a.Run(a.Scan) {
		a.Less(time.Since(began), time.Hour)
	}
}

func notes(a *harness.Autoscaler) string {
	pool := a.Pool("web")
	for _, s := range pool.Servers {
		pool.Notes = append(append(pool.Notes, s.Replacement, s.Stays), s.Differs...)
	}
	return strings.Join(pool.Notes, "\n")
}

// marked returns the Nodes that are cordoned, out of load balancers or tainted by us.
func marked(a *harness.Autoscaler) (names []string) {
	for _, node := range a.Nodes() {
		if _, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; excluded || node.Spec.Unschedulable || (model.Node{Taints: node.Spec.Taints}).HasTaint(model.DrainTaint) {
			names = append(names, node.Name)
		}
	}
	return names
}

func TestThreeFullNodesRollWithinFiveMinutesOfAScaleUp(t *testing.T) {
	t.Parallel()
	for _, owner := range []harness.Owner{harness.ReplicaSet, harness.StatefulSet, harness.Job} {
		t.Run(string(owner), func(t *testing.T) {
			withStockFlags(t, fullPool+", minSize: 3}", func(a *harness.Autoscaler) {
				a.EnforceMinimum, a.JoinTime = true, 20*time.Second
				a.AddDaemonSet("agent", 100, 100)
				a.Kubernetes.SetBudget(1)
				pods := fill(a, harness.Pod{Millicores: 1500, Owner: owner, StopTime: 20 * time.Second})
				reconfigure(a, fullPool+", minSize: 3"+newUserData)
				a.Run(20 * time.Second)
				a.Contains(notes(a), "out of date (user data)")
				a.Equal(4, roll(a, 280*time.Second))
				a.Len(a.Cloud.Created(), 6)
				a.Len(a.Cloud.Deletions(), 3)
				for _, pod := range pods {
					a.Equal(1, pod.Moves)
					a.Zero(pod.Unplaced)
				}
				a.NotContains(notes(a), "user data")
				a.Empty(marked(a))
			})
		})
	}
}

func TestMaxSurgeReplacesSeveralAtOnce(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		reconfigure(a, "{maxSize: 3, serverType: cx23, location: fsn1, replace: {outdated: true, maxSurge: 2}"+newUserData)
		a.Equal(5, roll(a, 6*time.Minute))
		a.Len(a.Cloud.Deletions(), 3)
		a.Len(a.Cloud.Created(), 6)
	})
}

func TestNothingIsBoughtForANodeThatCannotGo(t *testing.T) {
	t.Parallel()
	nothing := func(*harness.Autoscaler, int64) {}
	for name, c := range map[string]struct {
		pod    harness.Pod
		change func(a *harness.Autoscaler, server int64)
		says   string
	}{
		"emptyDir":          {harness.Pod{EmptyDir: true}, nothing, "has local storage"},
		"operator":          {harness.Pod{Owner: harness.Operator}, nothing, "has a custom controller, a Database"},
		"no controller":     {harness.Pod{Owner: harness.NoOwner}, nothing, "has no controller"},
		"annotation":        {harness.Pod{Pinned: true}, nothing, "safe-to-evict"},
		"local volume":      {harness.Pod{LocalVolume: true}, nothing, "local PersistentVolume"},
		"tolerant":          {harness.Pod{Tolerant: true}, nothing, "tolerates every taint"},
		"budget":            {harness.Pod{}, func(a *harness.Autoscaler, _ int64) { a.Kubernetes.SetWorkloadBudget("odd", 0) }, "disruption budget"},
		"unused volume":     {harness.Pod{}, func(a *harness.Autoscaler, id int64) { a.AddLocalVolume(id) }, "local PersistentVolume"},
		"protection":        {harness.Pod{}, func(a *harness.Autoscaler, id int64) { a.Cloud.SetProtected(id, true) }, "delete protection"},
		"Node's annotation": {harness.Pod{}, func(a *harness.Autoscaler, id int64) { a.Annotate(id, harness.ScaleDownDisabled, "true") }, "scale-down-disabled"},
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
				c.pod.Millicores, c.pod.Workload = 1500, "odd"
				odd := a.Submit(1, c.pod)
				a.Run(2 * time.Minute)
				a.Submit(2, ordinary)
				a.Run(2 * time.Minute)
				c.change(a, a.Cloud.Servers()[0].ID)
				reconfigure(a, fullPool+newUserData)
				a.Run(10 * time.Minute)
				a.Len(a.Cloud.Deletions(), 2, "it holds up no other node")
				a.Run(3 * time.Hour)
				a.Len(a.Cloud.Created(), 3+2)
				a.Zero(odd[0].Moves)
				a.Contains(notes(a), c.says)
				a.Len(events(a.World, "HetznerReplacementBlocked"), 1)
				a.Contains(events(a.World, "HetznerReplacementBlocked")[0], c.says)
			})
		})
	}
}

func TestFlagsOfTheAutoscalerLetAPodGo(t *testing.T) {
	t.Parallel()
	for flag, pod := range map[string]harness.Pod{
		"--skip-nodes-with-local-storage=false":          {Millicores: 1500, EmptyDir: true},
		"--skip-nodes-with-custom-controller-pods=false": {Millicores: 1500, Owner: harness.Operator},
	} {
		withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
			fill(a, pod)
			reconfigure(a, fullPool+newUserData)
			a.Run(10 * time.Minute)
			a.Len(a.Cloud.Deletions(), 3, flag)
		}, told(flag))
	}
}

func TestNothingIsBoughtOrRemovedWithScaleDownOff(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		a.ScaleDownDisabled = true
		pods := fill(a, ordinary)
		a.Finish(pods[0])
		a.Break(a.Cloud.Servers()[2].ID)
		reconfigure(a, fullPool+newUserData)
		a.Run(3 * time.Hour)
		a.Len(a.Cloud.Created(), 3)
		a.Empty(a.Cloud.Deletions())
		a.Contains(notes(a), "--scale-down-enabled=false")
	}, told("--scale-down-enabled=false"))
}

func TestWithoutKubernetesNothingIsReplacedAndTheStatusSaysSo(t *testing.T) {
	t.Parallel()
	withPool(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		reconfigure(a, fullPool+newUserData)
		a.Run(time.Hour)
		a.Len(a.Cloud.Created(), 3)
		a.Contains(fmt.Sprint(a.Status().Notes), "no node is replaced or kept for its paid hour")
	}, noKubernetes.prepare)
}

func TestRollStopsWhenTheNewSettingsNeverJoin(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.Register = joiningIf(func(s sim.Server) bool { return !strings.Contains(s.UserData, "v2") })
		reconfigure(a, fullPool+newUserData)
		a.Run(4 * time.Hour)
		a.Len(a.Cloud.Created(), 4)
		a.Equal(a.Cloud.Created()[:3], a.Cloud.Servers())
		a.Contains(notes(a), "had not joined")
		a.Empty(a.Evictions)

		reconfigure(a, fullPool+strings.Replace(newUserData, "v2", "v3", 1))
		a.Run(10 * time.Minute)
		a.Len(a.Cloud.Deletions(), 4)
	})
}

func TestProviderCanBeKilledAtEveryStageOfARoll(t *testing.T) {
	t.Parallel()
	for seconds := 10; seconds < 130; seconds += 3 {
		t.Run(fmt.Sprint(seconds), func(t *testing.T) {
			withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
				a.Kubernetes.SetBudget(1)
				a.Submit(9, harness.Pod{Millicores: 550, StartTime: 5 * time.Second, StopTime: 20 * time.Second})
				a.Run(3 * time.Minute)
				reconfigure(a, fullPool+newUserData)
				a.Run(time.Duration(seconds/10) * a.Scan)
				a.Loop()
				a.Sleep(time.Duration(seconds%10) * 100 * time.Millisecond)
				restartProvider(a)
				if seconds%2 == 0 {
					a.Restart()
				}
				a.LessOrEqual(roll(a, 12*time.Minute), 4)
				a.Len(a.Cloud.Created(), 6)
				a.Len(a.Cloud.Servers(), 3)
				a.Equal(9, a.Evicted(harness.ByProvider))
				a.Empty(marked(a))
			})
		})
	}
}

func TestRevertedSettingsUndoADrainButForTheUsersCordon(t *testing.T) {
	t.Parallel()
	for _, ownCordon := range []bool{false, true} {
		withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
			a.Kubernetes.SetBudget(1)
			a.Submit(9, harness.Pod{Millicores: 550, StartTime: 3 * time.Minute})
			a.Run(6 * time.Minute)
			old := a.Cloud.Servers()[0].ID
			a.Cordon(old, ownCordon)
			reconfigure(a, fullPool+newUserData)
			runUntil(a, func() bool { return len(a.Evictions) > 0 })
			a.Contains(a.Node(old).Labels, corev1.LabelNodeExcludeBalancers)
			reconfigure(a, "{maxSize: 3, serverType: cx23, location: fsn1}")
			a.Run(time.Minute)
			a.Equal(ownCordon, a.Node(old).Spec.Unschedulable)
			a.Cordon(old, false)
			a.Empty(marked(a))
			a.Len(a.Evictions, 1)
			a.NotContains(a.Cloud.Servers()[3].Labels, model.ReplacesLabel)
		})
	}
}

func TestDrainIsGivenUpWhenANewPodTakesTheRoom(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		pods := fill(a, ordinary)
		reconfigure(a, fullPool+newUserData)
		runUntil(a, func() bool { return len(a.Cloud.Created()) == 4 })
		a.Submit(1, ordinary)
		a.Run(10 * time.Minute)
		a.Zero(a.Evicted(harness.ByProvider, pods...))
		a.Empty(marked(a))
		a.Contains(fmt.Sprint(events(a.World, "HetznerReplacementFailed")), "would not fit the new cx23")

		restartProvider(a)
		a.Run(10 * time.Minute)
		a.Contains(notes(a), "the next attempt is at", "the back-off is stored on the server")
		a.Len(a.Cloud.Created(), 4)
	})
}

func TestNodeIsOpenedAgainToAnEvictedPodThatFindsNoOther(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		pods := fill(a, harness.Pod{Millicores: 1500, Owner: harness.StatefulSet, StopTime: 30 * time.Second})
		reconfigure(a, fullPool+newUserData)
		runUntil(a, func() bool { return len(a.Evictions) == 1 })
		a.Submit(1, harness.Pod{Millicores: 1500, Workload: "other"})
		a.Run(3 * time.Minute)
		a.Empty(a.Waiting)
		a.Empty(a.Cloud.Deletions())
		a.Equal(1, a.Evicted(harness.ByProvider, pods...))
	})
}

func TestScaleUpAdoptsABootingSuccessor(t *testing.T) {
	t.Parallel()
	const pool = "{maxSize: 9, serverType: cx23, location: fsn1, replace: {outdated: true}"
	withStockFlags(t, pool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.JoinTime = 2 * time.Minute
		reconfigure(a, pool+newUserData)
		runUntil(a, func() bool { return len(a.Cloud.Created()) == 4 })
		a.Submit(1, ordinary)
		a.Run(time.Minute)
		a.Len(a.Cloud.Created(), 4)
		a.Run(15 * time.Minute)
		a.Len(a.Cloud.Created(), 3+1+3)
		a.Len(a.Cloud.Servers(), 4)
		a.Empty(events(a.World, "HetznerReplacementFailed"))
	})
}

func TestNoPodIsEvictedWhileTheAutoscalerIsNotCalling(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		a.Kubernetes.SetBudget(1)
		a.Submit(9, harness.Pod{Millicores: 550, StartTime: time.Minute})
		a.Run(4 * time.Minute)
		reconfigure(a, fullPool+newUserData)
		runUntil(a, func() bool { return len(a.Evictions) > 0 })
		a.Sleep(10 * time.Minute)
		a.Len(a.Evictions, 1)
		a.Run(20 * time.Minute)
		a.Len(a.Cloud.Created(), 6)
		a.Len(a.Cloud.Servers(), 3)
	})
}

func TestPurchasesStayWithinTheCapAndTheClustersLimits(t *testing.T) {
	t.Parallel()
	for says, c := range map[string]struct{ settings, flag string }{
		"maxMonthlyCost":      {", maxMonthlyCost: 20", "--max-nodes-total=0"},
		"--max-nodes-total=3": {"", "--max-nodes-total=3"},
		"--cores-total=0:7":   {"", "--cores-total=0:7"},
	} {
		withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
			fill(a, ordinary)
			reconfigure(a, fullPool+c.settings+newUserData)
			a.Equal(3, roll(a, 10*time.Minute))
			a.Contains(notes(a), says)
		}, told(c.flag))
	}
}

func TestWorkloadSpreadOverThreeZonesRolls(t *testing.T) {
	t.Parallel()
	const pool = "{maxSize: 3, serverType: cx23, locations: [fsn1, nbg1, hel1], replace: {outdated: true}"
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelHostname} {
		withStockFlags(t, pool+"}", func(a *harness.Autoscaler) {
			pods := fill(a, harness.Pod{Millicores: 1500, Spread: key})
			reconfigure(a, pool+newUserData)
			a.Run(10 * time.Minute)
			a.Equal(map[string]int{"cx23/fsn1": 2, "cx23/nbg1": 2, "cx23/hel1": 2}, bought(a.World))
			a.Equal(3, a.Evicted(harness.ByProvider, pods...))
			a.Empty(a.Waiting)
		})
	}
}

func TestPodThatSelectsItsTypeGetsThatType(t *testing.T) {
	t.Parallel()
	const pool = "{maxSize: 3, serverTypes: [cx23, cpx22], location: fsn1, replace: {outdated: true}"
	withStockFlags(t, pool+"}", func(a *harness.Autoscaler) {
		skipToNewPrices(a)
		fill(a, selecting(corev1.LabelInstanceTypeStable, "cpx22"))
		reconfigure(a, pool+newUserData)
		a.Run(3 * time.Hour)
		a.Equal(map[string]int{"cpx22/fsn1": 6}, bought(a.World))
		a.Contains(notes(a), "the pod's node selector wants")
	})
}

func TestServerLabelsAreChangedInPlace(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+", serverLabels: {team: a, old: x}}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		byHand := a.Cloud.Servers()[0]
		labels := maps.Clone(byHand.Labels)
		labels["backup"] = "daily"
		a.Cloud.SetLabels(byHand.ID, labels)
		reconfigure(a, fullPool+", serverLabels: {team: b}}")
		a.Run(10 * time.Minute)
		a.Len(a.Cloud.Created(), 3)
		a.Empty(strings.TrimSpace(notes(a)))
		servers := a.Cloud.Servers()
		a.Subset(servers[0].Labels, map[string]string{"team": "b", "backup": "daily"})
		a.Equal("b", servers[1].Labels["team"])
		a.NotContains(servers[1].Labels, "old")
	})
}

func TestNewSnapshotMakesNodesOutOfDate(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
	for want, spec := range map[string]sim.ServerSpec{"": {Location: "hel1"}, "server type cx33 -> cx23": {ServerType: "cx33"}} {
		withPool(t, plainPool+"}", func(a *harness.Autoscaler) {
			adopt(a, spec, time.Minute)
			a.Run(time.Minute)
			a.Equal(want, strings.Join(a.Pool("web").Servers[0].Differs, ""))
			a.Contains(notes(a), "cannot be compared with its settings")
		})
	}
}

func TestOldNodesAreReplacedInTheirLocation(t *testing.T) {
	t.Parallel()
	withPool(t, "{maxSize: 3, serverTypes: [cx23, cx33], locations: [fsn1, hel1], replace: {maxAge: 1d}}", func(a *harness.Autoscaler) {
		adopt(a, sim.ServerSpec{ServerType: "cx33", Location: "hel1"}, 25*time.Hour, 2*time.Hour)
		time.Sleep(a.JoinTime)
		a.Submit(2, harness.Pod{Millicores: 3000})
		a.Run(10 * time.Minute)
		a.Equal(map[string]int{"cx33/hel1": 3}, bought(a.World))
		a.Len(a.Cloud.Deletions(), 1)
	})
}

func TestBadNewNodesStopARoll(t *testing.T) {
	t.Parallel()
	const pool = "{maxSize: 8, serverType: cx23, location: fsn1, replace: {outdated: true}"
	for name, c := range map[string]struct {
		spoil    func(a *harness.Autoscaler, pods []*harness.Pod, newest sim.Server)
		mostLost int
	}{
		"they die after five minutes": {func(a *harness.Autoscaler, _ []*harness.Pod, s sim.Server) {
			if strings.Contains(s.UserData, "v2") && time.Since(s.Created).Truncate(time.Minute) == 5*time.Minute {
				a.Break(s.ID)
			}
		}, 3},
		"no pod turns Ready on them": {func(_ *harness.Autoscaler, pods []*harness.Pod, _ sim.Server) {
			for _, pod := range pods {
				pod.StartTime = 100 * time.Hour
			}
		}, 1},
		"they have a taint": {func(a *harness.Autoscaler, _ []*harness.Pod, _ sim.Server) { a.Register = registering(tainted("team")) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, pool+"}", func(a *harness.Autoscaler) {
				pods := a.Submit(8, ordinary)
				a.Run(3 * time.Minute)
				reconfigure(a, pool+newUserData)
				var said strings.Builder
				for range 3 * 60 {
					for _, s := range a.Cloud.Servers() {
						c.spoil(a, pods, s)
					}
					a.Run(time.Minute)
					said.WriteString(notes(a))
				}
				old := slices.DeleteFunc(a.Cloud.Servers(), func(s sim.Server) bool { return strings.Contains(s.UserData, "v2") })
				a.GreaterOrEqual(len(old), 8-c.mostLost)
				a.Contains(said.String(), "a change of the settings")
				a.NotContains(said.String(), "so many Nodes went down")
			})
		})
	}
}

func TestBadSuccessorDoesNotStopTheRollOfTheSettingsThatFixIt(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.Register = registering(tainted("team"))
		reconfigure(a, fullPool+newUserData)
		awaitServer(a, 4)
		a.Run(5 * time.Minute)
		a.Register = harness.NodeOf
		reconfigure(a, fullPool+strings.Replace(newUserData, "v2", "v3", 1))
		a.Run(3 * time.Hour)
		a.Len(a.Cloud.Servers(), 3)
		for _, s := range a.Cloud.Servers() {
			a.Contains(s.UserData, "v3")
		}
	})
}

func TestRollWithABootOfTwelveMinutesBuysEachNodeOnce(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.JoinTime = 12 * time.Minute
		reconfigure(a, fullPool+newUserData)
		a.Run(2 * time.Hour)
		a.Len(a.Cloud.Created(), 6)
		a.Len(a.Cloud.Deletions(), 3)
	})
}

func TestBriefTroubleWastesNoSuccessor(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]func(*harness.Autoscaler){
		"the old node is down": func(a *harness.Autoscaler) {
			a.Break(a.Cloud.Servers()[0].ID)
			a.Run(30 * time.Second)
			a.Heal(a.Cloud.Servers()[0].ID)
		},
		"Kubernetes is unreachable": func(a *harness.Autoscaler) {
			a.Kubernetes.SetOutage(harness.Unreachable)
			a.Run(2 * time.Minute)
			a.Kubernetes.SetOutage(harness.Working)
		},
	} {
		withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
			fill(a, ordinary)
			reconfigure(a, fullPool+newUserData)
			runUntil(a, func() bool { return len(a.Cloud.Created()) == 4 })
			trouble(a)
			a.Run(10 * time.Minute)
			a.Len(a.Cloud.Created(), 6, name)
			a.Len(a.Cloud.Deletions(), 3, name)
		})
	}
}
