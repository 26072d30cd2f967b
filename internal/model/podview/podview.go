// Package podview sums up what a watch shows of the cluster's pods: what each node
// carries, how each workload is doing, and which pods wait for a node.
package podview

import (
	"container/list"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// emptyNodeMemory is how long a node without any pod is remembered, since it may be gone.
const emptyNodeMemory = 8 * 24 * time.Hour

// Load is what runs on one node.
type Load struct {
	// Pods counts those that would need another node, and Jobs those of them that belong to a Job.
	Pods, Jobs int
	// All also counts daemons and stopping pods, as Requested does.
	All       int
	Requested model.Size
	// Daemons is the part of Requested that any node of the pool would carry.
	Daemons model.Size
	// EmptySince is when Pods was last above zero, or else when the watch began.
	EmptySince time.Time
	// Used is set once Pods has been above zero.
	Used bool
}

// Utilization is the larger of the shares of a node's CPU and memory that are requested.
func (l Load) Utilization(allocatable model.Size) float64 {
	return max(float64(l.Requested.Millicores)/float64(max(1, allocatable.Millicores)), float64(l.Requested.MiB)/float64(max(1, allocatable.MiB)))
}

// Workload counts the pods of one controller, but for those that are stopping.
type Workload struct {
	Pods, Ready int
	// Unplaced counts those without a node, of which the scheduler has refused Unschedulable.
	Unplaced, Unschedulable int
}

// View is the cluster's pods. Use New.
type View struct {
	pods      map[types.UID]*Pod
	loads     map[string]Load
	workloads map[types.UID]Workload
	demand
	// beganAt is the time of the first list, and heardAt that of the latest sign of life.
	beganAt, heardAt time.Time
}

// New returns a view that has seen nothing yet.
func New() *View {
	return &View{
		pods: map[types.UID]*Pod{}, loads: map[string]Load{}, workloads: map[types.UID]Workload{},
		demand: demand{waiting: map[types.UID]*list.Element{}, kinds: map[uint64]*Kind{}},
	}
}

// Listed replaces all pods.
func (v *View) Listed(pods []*Pod, now time.Time) {
	if v.beganAt.IsZero() {
		v.beganAt = now
	}
	gone := maps.Clone(v.pods)
	for _, pod := range pods {
		v.Changed(pod, now)
		delete(gone, pod.UID)
	}
	for uid := range gone {
		v.Deleted(uid, now)
	}
	v.Heard(now)
}

// Changed records a new or changed pod.
func (v *View) Changed(pod *Pod, now time.Time) {
	if old := v.pods[pod.UID]; old != nil {
		v.count(old, -1, now)
	}
	v.pods[pod.UID] = pod
	v.count(pod, 1, now)
	switch {
	case pod.Node != "":
		v.leave(pod.UID, now)
	case pod.State == Stopping:
		v.leave(pod.UID, time.Time{})
	case pod.State == Unschedulable && v.waiting[pod.UID] == nil:
		v.arrive(pod.Waiting, now)
	}
	v.heardAt = now
}

// Deleted forgets a pod that has ended or is gone.
func (v *View) Deleted(uid types.UID, now time.Time) {
	if pod := v.pods[uid]; pod != nil {
		v.count(pod, -1, now)
		v.leave(uid, time.Time{})
		delete(v.pods, uid)
	}
	v.heardAt = now
}

// count adds a pod to the sums of its node and its workload, or with -1 takes it out.
func (v *View) count(pod *Pod, n int, now time.Time) {
	if pod.Node != "" {
		load := v.Load(pod.Node)
		load.All += n
		load.Requested = load.Requested.Plus(pod.Requests.Times(n))
		if pod.Daemon {
			load.Daemons = load.Daemons.Plus(pod.Requests.Times(n))
		}
		if pod.Job && pod.State != Stopping {
			load.Jobs += n
		}
		if !pod.Daemon && pod.State != Stopping {
			load.Pods += n
			load.Used = true
			load.EmptySince = now
		}
		v.loads[pod.Node] = load
	}
	if pod.Owner == "" || pod.Daemon || pod.State == Stopping {
		return
	}
	workload := v.workloads[pod.Owner]
	workload.Pods += n
	if pod.Node == "" {
		workload.Unplaced += n
	}
	if pod.State == Unschedulable {
		workload.Unschedulable += n
	}
	if pod.State == Ready {
		workload.Ready += n
	}
	v.workloads[pod.Owner] = workload
	if workload.Pods == 0 {
		delete(v.workloads, pod.Owner)
	}
}

// Heard records a sign of life from the watch.
func (v *View) Heard(now time.Time) {
	v.heardAt = now
	maps.DeleteFunc(v.loads, func(_ string, load Load) bool { return load.All == 0 && now.Sub(load.EmptySince) > emptyNodeMemory })
}

// Began reports whether the pods have ever been listed.
func (v *View) Began() bool { return !v.beganAt.IsZero() }

// HeardSince reports whether Kubernetes has confirmed the view since then.
func (v *View) HeardSince(then time.Time) bool { return v.Began() && !v.heardAt.Before(then) }

// Load returns what runs on the Node of that name.
func (v *View) Load(node string) Load {
	if load, known := v.loads[node]; known {
		return load
	}
	return Load{EmptySince: v.beganAt}
}

// Workload returns the counts of the controller with that UID.
func (v *View) Workload(owner types.UID) Workload { return v.workloads[owner] }

// Runs reports whether the pod exists and is not stopping.
func (v *View) Runs(uid types.UID) bool { return v.pods[uid] != nil && v.pods[uid].State != Stopping }
