package worker

import (
	"fmt"
	"sync"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/explain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

const (
	// explainInterval also gives the autoscaler time to try another group first.
	explainInterval = 15 * time.Second
	// A round reads and writes only so much, since it shares a client with the watches.
	readsPerRound, eventsPerRound = 5, 30
	// told replaces the state of the groups for a pod that has had its Event.
	told = "told"
)

// explainToPods tells each pod, once, when a group that we closed is why it waits.
// All that the autoscaler tells it is that a maximum has been reached.
func (w *Workers) explainToPods() (time.Duration, error) {
	if ask(w, func(v *fleet.View) int { return v.Pods().Waiting() }) == 0 {
		clear(w.explained)
		return never, nil
	}
	state := ask(w, func(v *fleet.View) string { return v.ClosedGroups(time.Now()) })
	if state == "" {
		return explainInterval, nil
	}
	pods := ask(w, func(v *fleet.View) []*podview.Waiting { return v.Pods().AllWaiting() })
	before := w.explained
	w.explained = map[*podview.Waiting]string{}
	for _, pod := range pods {
		if before[pod] != "" {
			w.explained[pod] = before[pod]
		}
	}

	report := sync.OnceValue(func() status.Report { return ask(w, func(v *fleet.View) status.Report { return v.Status(time.Now()) }) })
	reasons, reads, events := map[*podview.Needs]string{}, 0, 0
	for _, pod := range pods {
		reason, judged := reasons[pod.Needs]
		if before[pod] == state || before[pod] == told || time.Since(pod.Since) < explainInterval || events == eventsPerRound || (!judged && reads == readsPerRound) {
			continue
		}
		if !judged {
			reads++
			needs, err := kube.ReadPod(w.ctx, w.Kubernetes, pod.Namespace, pod.Name)
			if err != nil {
				return explainInterval, fmt.Errorf("explain to a pod: %w", err)
			}
			reason = explain.Closed(*needs, report())
			if len(fit.Claims(needs.Pod)) == 0 { // Or each pod may need another location.
				reasons[pod.Needs] = reason
			}
		}
		w.explained[pod] = state
		if reason != "" {
			w.explained[pod] = told
			events++
			w.Events.Record(kube.Event{About: kube.PodReference(pod), Warning: true, Reason: "HetznerNoServer", Message: "No server can be bought for this pod: " + reason})
		}
	}
	return explainInterval, nil
}
