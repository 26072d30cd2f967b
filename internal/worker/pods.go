package worker

import (
	"container/list"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

// demand holds the unschedulable pods.
type demand struct {
	mu   sync.Mutex
	pods map[types.UID]*waitingPod
	// order holds the number of each pod's arrival, oldest first.
	order  list.List
	spread int
	// kinds counts them by their needs.
	kinds    map[uint64]int
	arrivals int
}

func (d *demand) put(pod kube.Pod) {
	if pod.Unschedulable && d.pods[pod.UID] == nil {
		d.arrivals++
		d.pods[pod.UID] = &waitingPod{Pod: pod, since: time.Now(), arrival: d.order.PushBack(d.arrivals)}
		if d.kinds[pod.Needs]++; pod.Spread {
			d.spread++
		}
	}
}

func (d *demand) remove(uid types.UID) {
	if pod := d.pods[uid]; pod != nil {
		delete(d.pods, uid)
		if d.order.Remove(pod.arrival); pod.Spread {
			d.spread--
		}
		if d.kinds[pod.Needs]--; d.kinds[pod.Needs] == 0 {
			delete(d.kinds, pod.Needs)
		}
	}
}

func (d *demand) replace(pods []kube.Pod) {
	gone := maps.Clone(d.pods)
	for _, pod := range pods {
		d.put(pod)
		delete(gone, pod.UID)
	}
	for uid := range gone {
		d.remove(uid)
	}
}

func (d *demand) summary() autoscaler.Demand {
	sum := autoscaler.Demand{Watched: true, Waiting: len(d.pods), Arrivals: d.arrivals, Mixed: len(d.kinds) > 1, Spread: d.spread > 0}
	if len(d.pods) > 0 {
		sum.Oldest, sum.Newest = d.order.Front().Value.(int), d.order.Back().Value.(int)
	}
	return sum
}

func (w *Workers) watchPods() {
	d := &w.demand
	change := func(apply func()) {
		d.mu.Lock()
		apply()
		now := d.summary()
		d.mu.Unlock()
		w.update(func(f *fleet.Fleet, _ time.Time) { f.DemandChanged(now) })
	}
	kube.WatchWaitingPods(w.ctx, w.Kubernetes, kube.Handler[kube.Pod]{
		Listed:  func(pods []kube.Pod) { change(func() { d.replace(pods) }) },
		Changed: func(pod kube.Pod) { change(func() { d.put(pod) }) },
		Deleted: func(pod kube.Pod) { change(func() { d.remove(pod.UID) }) },
		Alive:   func() {},
	})
}
