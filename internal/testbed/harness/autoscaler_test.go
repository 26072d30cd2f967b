package harness

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var (
	fourNodes = slices.Repeat([]string{"fsn1"}, 4)
	smallPod  = Pod{Millicores: 100}
)

func TestWhatKeepsTheAutoscalerFromRemovingNodes(t *testing.T) {
	for name, c := range map[string]struct {
		pod     Pod
		prepare func(*Autoscaler)
		left    int
	}{
		"nothing":           {smallPod, func(*Autoscaler) {}, 1},
		"an emptyDir":       {Pod{Millicores: 100, EmptyDir: true}, func(*Autoscaler) {}, 4},
		"an operator":       {Pod{Millicores: 100, Owner: Operator}, func(*Autoscaler) {}, 4},
		"a spread by host":  {Pod{Millicores: 100, Spread: corev1.LabelHostname}, func(*Autoscaler) {}, 4},
		"a budget of none":  {smallPod, func(a *Autoscaler) { a.Kubernetes.SetBudget(0) }, 4},
		"a large DaemonSet": {smallPod, func(a *Autoscaler) { a.AddDaemonSet("logs", 900, 0) }, 4},
		"its flag":          {smallPod, func(a *Autoscaler) { a.ScaleDownDisabled = true }, 4},
	} {
		t.Run(name, func(t *testing.T) {
			withNodes(t, fourNodes, func(a *Autoscaler, _ []int64) {
				a.run(4, c.pod)
				c.prepare(a)
				a.Boot()
				a.Run(20 * time.Minute)
				a.Len(a.Cloud.Servers(), c.left)
			})
		})
	}
}

func TestAutoscalerDrainsOneNodeAtATime(t *testing.T) {
	withNodes(t, fourNodes, func(a *Autoscaler, _ []int64) {
		a.run(4, Pod{Millicores: 100, StopTime: time.Minute})
		a.Boot()
		a.Run(90 * time.Second)
		a.Len(a.Cloud.Servers(), 3)
		a.Equal(time.Minute, a.Evictions[1].Time.Sub(a.Evictions[0].Time).Truncate(time.Minute))
	})
}

func TestUnneededNodeSpendsTheBudgetUntilTheRecheck(t *testing.T) {
	withNodes(t, fourNodes, func(a *Autoscaler, _ []int64) {
		a.run(4, smallPod)
		a.Kubernetes.SetBudget(1)
		a.UnneededTime = time.Minute
		a.Boot()
		a.Run(4 * time.Minute)
		a.Len(a.Cloud.Servers(), 3)
		a.Run(3 * time.Minute)
		a.Len(a.Cloud.Servers(), 2)
	})
}

func TestUnneededTimeStartsAgainAfterAHold(t *testing.T) {
	withNodes(t, []string{"fsn1"}, func(a *Autoscaler, ids []int64) {
		a.UnneededTime = 10 * time.Minute
		a.Boot()
		a.Run(9 * time.Minute)
		a.Annotate(ids[0], ScaleDownDisabled, "true")
		a.Run(a.Scan)
		a.Annotate(ids[0], ScaleDownDisabled, "")
		a.Run(9 * time.Minute)
		a.Len(a.Cloud.Servers(), 1)
		a.Run(2 * time.Minute)
		a.Empty(a.Cloud.Servers())
	})
}

func TestHeldNodeIsADestination(t *testing.T) {
	withNodes(t, twoNodes, func(a *Autoscaler, ids []int64) {
		a.run(1, smallPod)
		a.Annotate(ids[1], ScaleDownDisabled, "true")
		a.Boot()
		a.Run(time.Minute)
		a.Len(a.PodsOn(ids[1]), 1)
	})
}

func TestMaxNodesTotalCountsEveryNode(t *testing.T) {
	withNodes(t, twoNodes, func(a *Autoscaler, _ []int64) {
		a.Pods, a.MaxNodesTotal = 9, 5
		a.Boot()
		a.Run(5 * time.Minute)
		a.Len(a.Cloud.Created(), 4)
	})
}
