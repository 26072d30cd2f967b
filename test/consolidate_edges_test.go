package test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func awaitServer(a *harness.Autoscaler, n int) {
	runUntil(a, func() bool { return len(a.Cloud.Created()) == n })
}

func TestUpsizeAndDownsizeDoNotUndoEachOther(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+consolidating+", maxSize: 1}", func(a *harness.Autoscaler) {
		build(a, service, node{"cx43", 4})
		a.Run(20 * time.Minute)
		for range 24 {
			a.Submit(1, harness.Pod{Millicores: 900, Owner: harness.Job, Workload: "cron", Duration: 5 * time.Minute})
			a.Run(time.Hour)
		}
		a.LessOrEqual(len(a.Evictions), 8, "one downsize and one upsize")
	})
}

func TestNoUpsizeForPodsThatAnotherPoolBuysFor(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+consolidating+", maxSize: 2}\n  other: {maxSize: 5, serverType: cx33, location: fsn1}", func(a *harness.Autoscaler) {
		build(a, service, node{"cx33", 4}, node{"cx33", 4})
		a.JoinTime = time.Minute
		a.Submit(2, service)
		a.Run(10 * time.Minute)
		a.Len(a.Cloud.Created(), 3)
	})
}

func TestPackEvictsNoJobWithoutAViewOfThePods(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+consolidating+"}", func(a *harness.Autoscaler) {
		job := service
		job.Owner = harness.Job
		build(a, job, node{"cx43", 5}, node{"cx43", 5}, node{"cx43", 5})
		a.Kill()
		a.Kubernetes.SetOutage(harness.Refusing)
		a.Boot()
		a.Run(40 * time.Minute)
		a.Empty(a.Evictions)
	})
}

func TestMistakeInDisruptionHoldsThePoolAfterARestart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ settings string }{
		"pause":   {"disruption: {pause: true}"},
		"window":  {`disruption: {window: [{from: "13:00", to: "14:00"}]}`},
		"outside": {"paused: true"},
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, threeTypes+"}", func(a *harness.Autoscaler) {
				reconfigure(a, threeTypes+", "+c.settings+"}")
				build(a, service, node{"cx43", 2}, node{"cx43", 2})
				a.Run(time.Hour)
				a.Empty(a.Evictions, "%+v", a.Status().Findings)
			})
		})
	}
}

func TestWithdrawnRequestStaysWithdrawnThroughARestart(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+consolidating+"}", func(a *harness.Autoscaler) {
		build(a, service, node{"cx33", 4})
		a.JoinTime = time.Minute
		id := a.Cloud.Servers()[0].ID
		a.Annotate(id, model.ReplaceAnnotation, "true")
		awaitServer(a, 2)
		a.Kill()
		a.Annotate(id, model.ReplaceAnnotation, "")
		a.Boot()
		a.Run(10 * time.Minute)
		a.Empty(a.Evictions)
	})
}

func TestUpsizeWhoseSuccessorFillsUpEvictsNothingAndSaysSo(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+consolidating+", maxSize: 2}", func(a *harness.Autoscaler) {
		build(a, service, node{"cx33", 4}, node{"cx33", 4})
		a.JoinTime = time.Minute
		a.Submit(2, service)
		awaitServer(a, 3)
		a.Submit(4, service)
		a.Run(10 * time.Minute)
		a.Submit(4, service)
		a.Run(2 * time.Hour)
		a.Len(a.Cloud.Created(), 3)
		a.Empty(a.Evictions)
		a.Contains(notes(a), "above its maximum")
	})
}

func TestUpsizeKeepsTheArchitecture(t *testing.T) {
	t.Parallel()
	withStockFlags(t, "{maxSize: 2, location: fsn1, serverType: cx33, fallbacks: [{serverType: cax31}]"+consolidating+"}", func(a *harness.Autoscaler) {
		build(a, service, node{"cx33", 4}, node{"cx33", 4})
		a.Submit(1, service)
		a.Run(10 * time.Minute)
		a.Equal("cx33 cx33", running(a))
	})
}

func TestShortPauseDuringABootBuysNothingTwice(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+"}", func(a *harness.Autoscaler) {
		build(a, service, node{"cx33", 4})
		a.JoinTime = 2 * time.Minute
		a.Annotate(a.Cloud.Servers()[0].ID, model.ReplaceAnnotation, "true")
		awaitServer(a, 2)
		reconfigure(a, threeTypes+", disruption: {paused: true}}")
		a.Run(5 * time.Minute)
		reconfigure(a, threeTypes+"}")
		a.Run(10 * time.Minute)
		a.Len(a.Cloud.Created(), 2)
	})
}

func TestNodeWhoseHourEndsWithItsWindowIsDownsized(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+consolidating+`, disruption: {windows: [{from: "03:00", to: "04:01"}]}}`, func(a *harness.Autoscaler) {
		build(a, harness.Pod{Millicores: 100, MiB: 100}, node{"cx53", 20})
		a.Run(29 * time.Hour)
		a.Equal("cx33", running(a))
	})
}

func TestUpsizeThatNoTypeAllowsIsExplained(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+consolidating+", maxSize: 2}", func(a *harness.Autoscaler) {
		build(a, service, node{"cx33", 4}, node{"cx33", 4})
		a.Submit(14, service)
		a.Run(time.Hour)
		a.Empty(a.Evictions)
		a.Contains(notes(a), "no node is upsized")
	})
}

func TestPackKeepsALocation(t *testing.T) {
	t.Parallel()
	withStockFlags(t, "{maxSize: 9, serverTypes: [cx43, cx53], locations: [fsn1, nbg1]"+consolidating+"}", func(a *harness.Autoscaler) {
		skipToNewPrices(a)
		a.Kill()
		a.Register = harness.NodeOf
		for _, location := range []string{"nbg1", "fsn1", "fsn1"} {
			a.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), ServerType: "cx43", Location: location})
		}
		for range 2 + a.JoinTime/a.Scan {
			a.Schedule()
			a.Sleep(a.Scan)
		}
		a.Submit(15, service)
		a.Schedule()
		a.Boot()
		a.Run(3 * time.Hour)
		a.True(len(a.Nodes()) == 3 || a.Nodes()[0].Labels[corev1.LabelTopologyRegion] != a.Nodes()[1].Labels[corev1.LabelTopologyRegion], "both are in one location")
	})
}

func TestMergeGivesUpOnceWhenItsSecondNodeDies(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+consolidating+"}", func(a *harness.Autoscaler) {
		pod := service
		pod.StopTime = 30 * time.Second
		build(a, pod, node{"cx33", 4}, node{"cx33", 4})
		a.Kill()
		a.Sleep(24 * time.Hour)
		a.Boot()
		a.JoinTime = time.Minute
		awaitServer(a, 3)
		a.Break(a.Cloud.Servers()[0].ID)
		a.Run(10 * time.Minute)
		a.Len(a.Logged("Giving up a replacement"), 1)
	})
}
