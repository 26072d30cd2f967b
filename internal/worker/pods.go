package worker

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
)

// demand holds the unschedulable pods.
type demand struct {
	mu   sync.Mutex
	pods map[types.UID]*waitingPod
	// kinds counts them by their needs.
	kinds    map[uint64]int
	arrivals int
}

func (d *demand) put(pod kube.Pod) {
	if pod.Unschedulable && d.pods[pod.UID] == nil {
		d.pods[pod.UID] = &waitingPod{Pod: pod, since: time.Now()}
		d.kinds[pod.Needs]++
		d.arrivals++
	}
}

func (d *demand) remove(uid types.UID) {
	if pod := d.pods[uid]; pod != nil {
		delete(d.pods, uid)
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

func (w *Workers) watchPods() {
	d := &w.demand
	change := func(apply func()) {
		d.mu.Lock()
		apply()
		now := autoscaler.Demand{Watched: true, Waiting: len(d.pods), Arrivals: d.arrivals, Mixed: len(d.kinds) > 1}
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
