package worker

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
)

// demand counts the unschedulable pods. Only the watch's goroutine uses it.
type demand struct {
	needs    map[types.UID]uint64
	kinds    map[uint64]int
	arrivals int
}

func (d *demand) put(pod kube.Pod) {
	if _, known := d.needs[pod.UID]; pod.Unschedulable && !known {
		d.needs[pod.UID] = pod.Needs
		d.kinds[pod.Needs]++
		d.arrivals++
	}
}

func (d *demand) remove(pod kube.Pod) {
	if needs, known := d.needs[pod.UID]; known {
		delete(d.needs, pod.UID)
		if d.kinds[needs]--; d.kinds[needs] == 0 {
			delete(d.kinds, needs)
		}
	}
}

func (w *Workers) watchPods() {
	d := demand{needs: map[types.UID]uint64{}, kinds: map[uint64]int{}}
	tell := func() {
		w.update(func(f *fleet.Fleet, _ time.Time) {
			f.DemandChanged(autoscaler.Demand{Watched: true, Waiting: len(d.needs), Arrivals: d.arrivals, Mixed: len(d.kinds) > 1})
		})
	}
	kube.WatchWaitingPods(w.ctx, w.Kubernetes, kube.Handler[kube.Pod]{
		Listed: func(pods []kube.Pod) {
			clear(d.needs)
			clear(d.kinds)
			for _, pod := range pods {
				d.put(pod)
			}
			tell()
		},
		Changed: func(pod kube.Pod) { d.put(pod); tell() },
		Deleted: func(pod kube.Pod) { d.remove(pod); tell() },
		Alive:   func() {},
	})
}
