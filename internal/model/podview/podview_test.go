package podview_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
)

var size = model.Size{Millicores: 200, MiB: 100}

func at(minute int64) time.Time { return time.Unix(1e9+60*minute, 0) }

func placed(state podview.State) *podview.Pod {
	return &podview.Pod{UID: "a", Owner: "web", Node: "n", State: state, Requests: size}
}

func waiting(uid types.UID, needs uint64) *podview.Pod {
	return &podview.Pod{UID: uid, Owner: "web", State: podview.Unschedulable, Waiting: &podview.Waiting{UID: uid, Needs: &podview.Needs{Hash: needs}}}
}

// The watch begins at minute 0, and shows one form of a pod in each minute that follows. Nil is its deletion.
func TestLoadAndWorkloadFollowAPod(t *testing.T) {
	job, daemon := placed(podview.Ready), placed(podview.Ready)
	job.Job, daemon.Daemon = true, true
	for name, c := range map[string]struct {
		forms    []*podview.Pod
		load     podview.Load
		workload podview.Workload
		runs     bool
	}{
		"unschedulable": {[]*podview.Pod{waiting("a", 1)}, podview.Load{EmptySince: at(0)}, podview.Workload{Pods: 1, Unplaced: 1, Unschedulable: 1}, true},
		"starting": {
			[]*podview.Pod{waiting("a", 1), placed(podview.Starting)},
			podview.Load{Pods: 1, All: 1, Requested: size, EmptySince: at(2), Used: true}, podview.Workload{Pods: 1}, true,
		},
		"a Job": {
			[]*podview.Pod{job, job},
			podview.Load{Pods: 1, Jobs: 1, All: 1, Requested: size, EmptySince: at(2), Used: true}, podview.Workload{Pods: 1, Ready: 1}, true,
		},
		"a daemon leaves the node empty": {[]*podview.Pod{daemon}, podview.Load{All: 1, Requested: size, Daemons: size, EmptySince: at(0)}, podview.Workload{}, true},
		"stopping, it still takes room": {
			[]*podview.Pod{placed(podview.Ready), placed(podview.Stopping)},
			podview.Load{All: 1, Requested: size, EmptySince: at(2), Used: true}, podview.Workload{}, false,
		},
		"gone": {[]*podview.Pod{placed(podview.Ready), placed(podview.Stopping), nil}, podview.Load{EmptySince: at(2), Used: true}, podview.Workload{}, false},
	} {
		v := podview.New()
		v.Listed(nil, at(0))
		for i, pod := range c.forms {
			if now := at(int64(i + 1)); pod == nil {
				v.Deleted("a", now)
			} else {
				v.Changed(pod, now)
			}
		}
		assert.Equal(t, c.load, v.Load("n"), name)
		assert.Equal(t, c.workload, v.Workload("web"), name)
		assert.Equal(t, c.runs, v.Runs("a"), name)
	}
}

// Pods a and c have the same needs, and have waited with b since minute 0.
func TestWaitingPodsAreGroupedByTheirNeeds(t *testing.T) {
	for name, c := range map[string]struct {
		then   func(*podview.View)
		kinds  []string
		placed bool
	}{
		"a is seen again": {func(v *podview.View) { v.Changed(waiting("a", 1), at(1)) }, []string{"2 from a", "1 from b"}, false},
		"a gets a node":   {func(v *podview.View) { v.Changed(placed(podview.Starting), at(1)) }, []string{"1 from c", "1 from b"}, true},
		"a is deleted":    {func(v *podview.View) { v.Deleted("a", at(1)) }, []string{"1 from c", "1 from b"}, false},
		"a is stopping":   {func(v *podview.View) { v.Changed(&podview.Pod{UID: "a", State: podview.Stopping}, at(1)) }, []string{"1 from c", "1 from b"}, false},
		"a list lacks b":  {func(v *podview.View) { v.Listed([]*podview.Pod{waiting("a", 1), waiting("c", 1)}, at(1)) }, []string{"2 from a"}, false},
	} {
		v := podview.New()
		v.Listed([]*podview.Pod{waiting("a", 1), waiting("b", 2), waiting("c", 1)}, at(0))
		c.then(v)
		var kinds []string
		for kind := range v.Kinds() {
			kinds = append(kinds, fmt.Sprintf("%d from %s", kind.Count(), kind.Oldest().UID))
			assert.Equal(t, at(0), kind.Oldest().Since, name)
		}
		assert.Equal(t, c.kinds, kinds, name)
		assert.Equal(t, c.placed, !v.Kind(1).PlacedAt.IsZero(), name)
	}
}

func TestThirtyThousandPodsAreJudgedAsAHundredKindsAtMost(t *testing.T) {
	for distinct, judged := range map[int]int{1: 1, 100: 100, 30_000: 100} {
		v := podview.New()
		for i := range 30_000 {
			v.Changed(waiting(types.UID(fmt.Sprint(i)), uint64(i%distinct)), at(0))
		}
		kinds := 0
		for range v.Kinds() {
			kinds++
		}
		assert.Equal(t, judged, kinds)
		assert.Equal(t, distinct > judged, v.HasMoreKinds())
		assert.Equal(t, 30_000, v.Waiting())
	}
}

func TestViewIsCurrentOnlyAfterAList(t *testing.T) {
	v := podview.New()
	v.Changed(placed(podview.Ready), at(1))
	assert.False(t, v.HeardSince(at(0)))
	v.Listed(nil, at(2))
	assert.True(t, v.HeardSince(at(2)))
	assert.False(t, v.HeardSince(at(3)))
}
