package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	threeTypes    = "{maxSize: 9, serverTypes: [cx33, cx43, cx53], location: fsn1"
	consolidating = ", replace: {consolidate: true}"
)

// service takes a quarter of a cx33. A cx43 holds 8, and a cx53 17.
var service = harness.Pod{Millicores: 900, MiB: 1700}

// node is a server with pods, which are placed before the next node comes.
type node struct {
	serverType string
	pods       int
}

// build gives the pool these nodes, ten minutes apart. Each pod is the only replica of its workload.
func build(a *harness.Autoscaler, pod harness.Pod, nodes ...node) (pods []*harness.Pod) {
	skipToNewPrices(a)
	a.Kill()
	a.Register = harness.NodeOf
	var cordoned []int64
	for i, n := range nodes {
		s := a.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), ServerType: n.serverType, Age: time.Duration(i) * 10 * time.Minute})
		for range 2 + a.JoinTime/a.Scan {
			a.Schedule()
			a.Sleep(a.Scan)
		}
		for range n.pods {
			pod.Workload = fmt.Sprint("app", len(pods))
			pods = append(pods, a.Submit(1, pod)...)
		}
		a.Schedule()
		a.Cordon(s.ID, true)
		cordoned = append(cordoned, s.ID)
	}
	for _, id := range cordoned {
		a.Cordon(id, false)
	}
	a.Empty(a.Waiting)
	a.Boot()
	return pods
}

func running(a *harness.Autoscaler) string {
	var types []string
	for _, s := range a.Cloud.Servers() {
		types = append(types, s.ServerType)
	}
	slices.Sort(types)
	return strings.Join(types, " ")
}

func TestConsolidationSettles(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings         string
		nodes            []node
		firstDay, atLast string
	}{
		"pack":                     {"", []node{{"cx43", 5}, {"cx43", 5}, {"cx43", 5}}, "cx43 cx43", "cx53"},
		"downsize":                 {"", []node{{"cx53", 3}}, "cx33", "cx33"},
		"downsize by one step":     {"", []node{{"cx53", 7}}, "cx43", "cx43"},
		"nothing to gain":          {"", []node{{"cx43", 5}}, "cx43", "cx43"},
		"merge":                    {"", []node{{"cx33", 4}, {"cx33", 4}}, "cx33 cx33", "cx43"},
		"merge at the maximum":     {", maxSize: 2", []node{{"cx33", 4}, {"cx33", 4}}, "cx33 cx33", "cx43"},
		"not below the minimum":    {", minSize: 2", []node{{"cx33", 4}, {"cx33", 4}}, "cx33 cx33", "cx33 cx33"},
		"not beyond the cap":       {", maxMonthlyCost: 35", []node{{"cx53", 3}}, "cx53", "cx53"},
		"not in a paused pool":     {", disruption: {paused: true}", []node{{"cx53", 3}}, "cx53", "cx53"},
		"the user's own threshold": {", autoscalingOptions: {scaleDownUtilizationThreshold: 0.5}", []node{{"cx53", 9}, {"cx53", 9}, {"cx53", 9}}, "cx53 cx53 cx53", "cx53 cx53 cx53"},
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, threeTypes+consolidating+c.settings+"}", func(a *harness.Autoscaler) {
				pods := build(a, service, c.nodes...)
				a.Run(3 * time.Hour)
				a.Equal(c.firstDay, running(a))
				a.Run(24 * time.Hour)
				a.Equal(c.atLast, running(a))
				evictions := len(a.Evictions)
				a.Run(3 * time.Hour)
				a.Len(a.Evictions, evictions, "no pod moves once the pool has settled")
				for _, pod := range pods {
					a.LessOrEqual(pod.Moves, 2)
					a.Zero(pod.Unplaced)
				}
				a.Empty(marked(a))
			})
		})
	}
}

func TestDownsizeEndsJustBeforeTheNextHour(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+consolidating+"}", func(a *harness.Autoscaler) {
		build(a, service, node{"cx53", 3})
		a.Run(time.Hour)
		deleted := a.Cloud.Deletions()[0]
		a.InDelta(55, deleted.Time.Sub(deleted.Server.Created).Minutes(), 4)
	})
}

func TestWithoutConsolidationTheStatusSaysWhatItWouldSave(t *testing.T) {
	t.Parallel()
	withStockFlags(t, threeTypes+"}", func(a *harness.Autoscaler) {
		build(a, service, node{"cx53", 3})
		a.Run(2 * time.Hour)
		a.Empty(a.Evictions)
		a.Contains(notes(a), "replace.consolidate would save about 21.00 EUR a month")
	})
}

func TestConsolidationEvictsNothingThatMustStay(t *testing.T) {
	t.Parallel()
	job, apart := service, service
	job.Owner, apart.Alone = harness.Job, true
	for name, c := range map[string]struct {
		pod     harness.Pod
		nodes   []node
		soldOut []string
	}{
		"a Job":                     {job, []node{{"cx53", 3}, {"cx43", 1}}, nil},
		"sold out":                  {service, []node{{"cx53", 3}}, []string{"cx33", "cx43"}},
		"pods that must stay apart": {apart, []node{{"cx33", 1}, {"cx33", 1}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, threeTypes+consolidating+"}", func(a *harness.Autoscaler) {
				for _, serverType := range c.soldOut {
					a.Cloud.SetStock(serverType, "fsn1", 0)
				}
				build(a, c.pod, c.nodes...)
				a.Run(26 * time.Hour)
				a.Empty(a.Evictions)
				a.Len(a.Cloud.Created(), len(c.nodes))
				a.Empty(events(a.World, "HetznerReplacementBlocked"))
			})
		})
	}
}

func TestMergeOutlivesARestartAtEveryStage(t *testing.T) {
	t.Parallel()
	for loops := range 9 {
		withStockFlags(t, threeTypes+consolidating+"}", func(a *harness.Autoscaler) {
			pod := service
			pod.StopTime = 15 * time.Second
			pods := build(a, pod, node{"cx33", 4}, node{"cx33", 4})
			a.Kill()
			a.Sleep(24 * time.Hour)
			a.Boot()
			runUntil(a, func() bool { return len(a.Cloud.Created()) == 3 })
			a.Run(time.Duration(loops) * a.Scan)
			restartProvider(a)
			a.Run(5 * time.Minute)
			a.Equal("cx43", running(a), loops)
			a.Empty(a.Logged(`"reason"="downsize"`))
			a.Equal(8, a.Evicted(harness.ByProvider, pods...))
		})
	}
}

func TestUpsizeMakesRoomAtTheMaximum(t *testing.T) {
	t.Parallel()
	for waiting, want := range map[int]string{2: "cx33 cx43", 10: "cx33 cx53", 20: "cx33 cx33"} {
		withStockFlags(t, threeTypes+consolidating+", maxSize: 2}", func(a *harness.Autoscaler) {
			pods := build(a, service, node{"cx33", 4}, node{"cx33", 4})
			a.Submit(waiting, service)
			a.Run(5 * time.Minute)
			a.Equal(want, running(a))
			for _, pod := range pods {
				a.Zero(pod.Unplaced, "no running pod loses its place to a waiting one")
			}
			a.Equal(want == "cx33 cx33", len(a.Waiting) > 0)
		})
	}
}

func TestReplacementGetsTheSizeThatItsPodsNeed(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{"": "cx43", consolidating: "cx33"} {
		withStockFlags(t, threeTypes+settings+"}", func(a *harness.Autoscaler) {
			build(a, service, node{"cx43", 1})
			a.Annotate(a.Cloud.Servers()[0].ID, model.ReplaceAnnotation, "true")
			a.Run(5 * time.Minute)
			a.Len(a.Cloud.Created(), 2)
			a.Equal(want, running(a))
		})
	}
}

func TestTypesGrowWithThePool(t *testing.T) {
	t.Parallel()
	withStockFlags(t, "{maxSize: 12, serverTypes: [cx23, cx33, cx43, cx53, cpx62], location: fsn1}", func(a *harness.Autoscaler) {
		for range 60 {
			a.Submit(1, service)
			a.Run(90 * time.Second)
		}
		a.Empty(a.Waiting, "twelve cx23 would hold 24")
		a.NotContains(running(a), "cpx62")
	})
}
