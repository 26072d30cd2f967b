package test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// night opens two hours into virtual time, which begins on a Saturday at 00:00 UTC.
const night = `, disruption: {windows: [{days: Sat-Sun, from: "03:00", to: "04:00", timeZone: Europe/Berlin}]}`

var opens = time.Date(2000, time.January, 1, 2, 0, 0, 0, time.UTC)

func TestPausedPoolGrowsAndLosesNoNode(t *testing.T) {
	t.Parallel()
	const pool = plainPool + ", replace: {outdated: true}"
	withStockFlags(t, pool+"}", func(a *harness.Autoscaler) {
		pods := fill(a, ordinary)
		reconfigure(a, pool+", disruption: {paused: true}"+newUserData)
		later := a.Submit(3, ordinary)
		a.Run(3 * time.Minute)
		a.Empty(a.Waiting)
		a.Submit(1, harness.Pod{Millicores: 100})
		a.Finish(append(later, pods[0])...)
		a.Break(a.Cloud.Servers()[5].ID)
		a.Annotate(a.Cloud.Servers()[1].ID, model.ReplaceAnnotation, "true")
		a.Run(3 * time.Hour)
		a.Len(a.Cloud.Created(), 6)
		a.Empty(a.Cloud.Deletions())
		a.Empty(a.Evictions)
		a.Contains(notes(a), "the pool is paused, and loses no node; waiting: 4 replacements and 2 underused nodes, which costs up to 0.0192 EUR an hour")
		a.Empty(events(a.World, "HetznerReplacementBlocked"))

		reconfigure(a, pool+newUserData)
		a.Run(140 * time.Minute)
		a.Len(a.Cloud.Servers(), 2)
	})
}

func TestPauseUndoesADrainOfOursAndRefusesOneOfTheAutoscalers(t *testing.T) {
	t.Parallel()
	const pool = plainPool + ", keepPaidHour: false"
	for name, begin := range map[string]func(*harness.Autoscaler){
		"ours": func(a *harness.Autoscaler) {
			fill(a, harness.Pod{Millicores: 1500, StopTime: 3 * time.Minute})
			a.Annotate(a.Cloud.Servers()[0].ID, model.ReplaceAnnotation, "true")
			runUntil(a, func() bool { return len(a.Evictions) > 0 })
		},
		"the autoscaler's": func(a *harness.Autoscaler) { beginDrain(a, time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			withPool(t, pool+"}", func(a *harness.Autoscaler) {
				begin(a)
				reconfigure(a, pool+", disruption: {paused: true}}")
				a.Run(time.Hour)
				a.Empty(a.Cloud.Deletions())
				a.Empty(marked(a))
			})
		})
	}
}

func TestNodesWithPodsGoOnlyInAWindow(t *testing.T) {
	t.Parallel()
	const pool = plainPool + ", replace: {outdated: true}" + night
	withStockFlags(t, pool+"}", func(a *harness.Autoscaler) {
		pods := a.Submit(6, ordinary)
		a.Run(2 * time.Minute)
		a.Submit(3, harness.Pod{Millicores: 300, Workload: "small"})
		a.Run(time.Minute)
		a.Finish(pods[1:]...)
		a.Break(a.Cloud.Servers()[5].ID)
		a.Run(time.Hour)
		a.Len(a.Cloud.Deletions(), 3, "empty nodes and a dead one go at any time")
		a.Contains(notes(a), "nodes with pods stay until the window that opens on Sat 03:00 CET; waiting: 0 replacements and 2 underused nodes")

		reconfigure(a, pool+newUserData)
		a.Run(time.Until(opens) - a.Scan)
		a.Len(a.Cloud.Created(), 6)
		a.Empty(a.Evictions)
		a.Contains(notes(a), "waits for the window that opens on Sat 03:00 CET")
		a.Run(time.Hour)
		a.NotContains(notes(a), "user data")
		a.Len(a.Cloud.Servers(), 2)
	})
}

func TestNoCommandBeginsThatWouldOutlastItsWindow(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+night+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.Run(time.Until(opens) + 53*time.Minute)
		reconfigure(a, fullPool+night+newUserData)
		a.Run(time.Minute)
		a.Contains(notes(a), "this one closes on Sat 04:00 CET")
		a.Run(22 * time.Hour)
		a.Len(a.Cloud.Created(), 3)
		a.Run(2 * time.Hour)
		a.Len(a.Cloud.Deletions(), 3)
	})
}

func TestSlowDrainStopsWhenItsWindowCloses(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+night+"}", func(a *harness.Autoscaler) {
		a.Kubernetes.SetBudget(1)
		a.Submit(3, harness.Pod{Millicores: 550, StartTime: 8 * time.Minute})
		a.Run(time.Until(opens) + 48*time.Minute)
		reconfigure(a, fullPool+night+newUserData)
		a.Run(time.Hour)
		a.Len(a.Evictions, 2)
		a.Empty(marked(a))
		a.Empty(events(a.World, "HetznerReplacementFailed"))
	})
}

func TestRequestedNodeIsReplacedOutsideItsWindowAndBeyondTheMaximum(t *testing.T) {
	t.Parallel()
	withStockFlags(t, "{maxSize: 3, serverType: cx23, location: fsn1"+night+"}", func(a *harness.Autoscaler) {
		adopt(a, sim.ServerSpec{}, 0, 0, 0)
		time.Sleep(a.JoinTime)
		pods := fill(a, ordinary)
		for _, s := range a.Cloud.Servers()[:2] {
			a.Annotate(s.ID, model.ReplaceAnnotation, "true")
		}
		a.Equal(4, roll(a, 5*time.Minute))
		a.Len(a.Cloud.Deletions(), 2)
		a.Len(a.Cloud.Created(), 5)
		a.Equal(2, a.Evicted(harness.ByProvider, pods...))
	})
}

func TestStatusCountsThePodsForWhichNoPoolCanBuy(t *testing.T) {
	t.Parallel()
	withStockFlags(t, "{maxSize: 1, serverType: cx23, location: fsn1}\n  big: {maxSize: 5, serverType: cx43, location: fsn1, labels: {size: big}}", func(a *harness.Autoscaler) {
		a.Cloud.SetStock("cx43", "fsn1", 0)
		a.Submit(4, selecting(harness.PoolLabel, "web"))
		a.Submit(2, large)
		a.Submit(1, unfit)
		a.Run(150 * time.Second)
		a.Equal(map[status.Reason]int{status.Maximum: 3}, a.Pool("web").StuckPods)
		a.Equal(map[status.Reason]int{status.OutOfStock: 2}, a.Pool("big").StuckPods)
	})
}

func TestRequestedNodesOutliveAPartition(t *testing.T) {
	t.Parallel()
	withStockFlags(t, plainPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.Cloud.SetStock("cx23", "fsn1", 0)
		servers := a.Cloud.Servers()
		for _, s := range servers[1:] {
			a.Annotate(s.ID, model.ReplaceAnnotation, "true")
		}
		a.Run(time.Minute)
		cutOffAll(a, servers)
		a.Run(time.Hour)
		a.Empty(a.Cloud.Deletions())

		request(a, servers[0].ID)
		a.Run(10 * time.Minute)
		a.Len(a.Cloud.Deletions(), 1, "a request for a node that is down already is the user's word that it is dead")
		a.Nil(a.Node(servers[0].ID))
	})
}

// pauseDuringABoot begins to roll the pool web, and pauses it while the first successor boots. others is the config of further pools.
func pauseDuringABoot(a *harness.Autoscaler, others string) (successor int64) {
	a.JoinTime = 2 * time.Minute
	bought := len(a.Cloud.Created())
	reconfigure(a, fullPool+newUserData+others)
	awaitServer(a, bought+1)
	a.Run(20 * time.Second)
	reconfigure(a, fullPool+", disruption: {paused: true}"+newUserData+others)
	a.Run(10 * time.Minute)
	return a.Cloud.Created()[bought].ID
}

func TestPausedReplacementHoldsNoOtherPool(t *testing.T) {
	t.Parallel()
	ofType := func(serverType string) map[string]string {
		return map[string]string{corev1.LabelInstanceTypeStable: serverType}
	}
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, harness.Pod{Millicores: 1500, Selector: ofType("cx23")})
		pauseDuringABoot(a, "\n  batch: {maxSize: 5, serverType: cx43, location: fsn1}")
		var brief []*harness.Pod
		for range 3 {
			brief = append(brief, a.Submit(1, large)...)
			a.Run(5 * time.Minute)
			a.Submit(1, harness.Pod{Millicores: 1200, Selector: ofType("cx43")})
			a.Run(time.Minute)
		}
		a.Equal(3, a.NodesIn("batch"))
		a.Finish(brief...)
		a.Run(time.Hour)
		a.Equal(1, a.NodesIn("batch"))
	})
}

func TestSuccessorThatDiesDuringAPauseDoesNotStopTheRoll(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.Run(time.Hour)
		successor := pauseDuringABoot(a, "")
		a.Run(time.Hour)
		a.Break(successor)
		a.Run(time.Hour)
		reconfigure(a, fullPool+newUserData)
		a.Run(2 * time.Hour)
		a.Len(a.Cloud.Servers(), 3)
		for _, s := range a.Cloud.Servers() {
			a.Contains(s.UserData, "v2")
		}
	})
}
