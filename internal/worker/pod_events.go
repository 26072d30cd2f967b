package worker

import (
	"container/list"
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/explain"
)

const (
	// explainInterval also gives the autoscaler time to try another group first.
	explainInterval = 15 * time.Second
	// A round reads and writes only so much, since it shares a client with the Node watch.
	readsPerRound, eventsPerRound = 5, 30
)

// waitingPod is a pod that cannot be scheduled.
type waitingPod struct {
	kube.Pod
	since   time.Time
	arrival *list.Element
	// judgedBy is the state of the groups by which it was last judged.
	judgedBy string
	told     bool
}

// explainToPods tells each pod, once, when a group that we closed is why it waits.
// All that the autoscaler tells it is that a maximum has been reached.
func (w *Workers) explainToPods() (time.Duration, error) {
	pods := w.demand.untold()
	if len(pods) == 0 {
		return never, nil
	}
	state := ask(w, func(v *fleet.View) string { return v.ClosedGroups(time.Now()) })
	if state == "" {
		return explainInterval, nil
	}
	var report *status.Report
	reasons, events := map[uint64]string{}, 0
	for _, pod := range pods {
		reason, judged := reasons[pod.Needs]
		if pod.judgedBy == state || time.Since(pod.since) < explainInterval || events == eventsPerRound || (!judged && len(reasons) == readsPerRound) {
			continue
		}
		if !judged {
			if report == nil {
				report = new(ask(w, func(v *fleet.View) status.Report { return v.Status(time.Now()) }))
			}
			needs, err := kube.ReadPod(w.ctx, w.Kubernetes, pod.Namespace, pod.Name)
			if err != nil {
				return explainInterval, fmt.Errorf("explain to a pod: %w", err)
			}
			reason = explain.Closed(explain.Pod(*needs), *report)
			reasons[pod.Needs] = reason
		}
		if pod.judgedBy, pod.told = state, reason != ""; pod.told {
			events++
			w.Events.Record(kube.Event{About: pod.Reference(), Warning: true, Reason: "HetznerNoServer", Message: "No server can be bought for this pod: " + reason})
		}
	}
	return explainInterval, nil
}

func (d *demand) untold() (pods []*waitingPod) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, pod := range d.pods {
		if !pod.told {
			pods = append(pods, pod)
		}
	}
	return pods
}
