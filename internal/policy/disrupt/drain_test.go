package disrupt_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
)

// Each row begins with a cordoned node and a Ready successor.
func TestNextStepOfADrain(t *testing.T) {
	a, b := replica("a"), replica("b")
	// evictA evicts a Ready pod, whose successor then comes as far as the state.
	evictA := func(w *world, state podview.State) {
		pods := w.pool.Project.Pods
		pods.Changed(&podview.Pod{UID: a.UID, Owner: "web", Node: "web-1", State: podview.Ready}, w.now)
		w.command.Evicted(w.next(a).Pod)
		pods.Deleted(a.UID, w.now)
		successor := &podview.Pod{UID: "c", Owner: "web", State: state, Waiting: &podview.Waiting{UID: "c", Needs: &podview.Needs{}}}
		if state >= podview.Starting {
			successor.Node = "web-2"
		}
		pods.Changed(successor, w.now)
	}
	// after returns the step for contents that have not changed for so long.
	after := func(w *world, d time.Duration, contents disrupt.Contents) disrupt.DrainStep {
		w.nextFor(contents)
		w.pass(d)
		return w.nextFor(contents)
	}
	attached := func(w *world) disrupt.Contents {
		contents := w.contents()
		contents.Attached = 1
		return contents
	}
	type step = disrupt.DrainStep

	for name, c := range map[string]struct {
		next func(*world) step
		want string
		// says is in the status at the next loop.
		says string
	}{
		"the cordon comes first": {func(w *world) step {
			w.nodes[0].Kube.Taints = nil
			return w.next(a)
		}, "cordon", ""},
		"the autoscaler was first": {func(w *world) step {
			contents := w.contents(a)
			contents.From.Spec.Taints = []corev1.Taint{{Key: autoscaler.DeletionTaint}}
			return w.nextFor(contents)
		}, "pause", "the autoscaler removes it"},
		"the lowest priority goes first": {func(w *world) step {
			important := replica("a")
			important.Spec.Priority = new(int32(1000))
			return w.next(important, b)
		}, "evict b within 30s", ""},
		"the autoscaler's flag bounds the grace period": {func(w *world) step {
			slow := replica("a")
			slow.Spec.TerminationGracePeriodSeconds = new(int64(3600))
			return w.next(slow)
		}, "evict a within 10m0s", ""},
		"a spent budget is waited for": {func(w *world) step {
			contents := w.contents(a)
			contents.Budgets = []policyv1.PodDisruptionBudget{{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}}}
			return after(w, 10*time.Minute, contents)
		}, "pause", "shop/web allows no eviction"},
		"no pod goes unless all fit":      {func(w *world) step { return w.next(a, b, replica("c")) }, "pause", "would not fit"},
		"no pod goes unless all may":      {func(w *world) step { return w.next(a, withEmptyDir(replica("b"))) }, "pause", "local storage"},
		"an obstacle that lasts stops it": {func(w *world) step { return after(w, 3*time.Minute, w.contents(a, b, replica("c"))) }, "stop", "the next attempt is at"},
		"nothing goes on a stale view": {func(w *world) step {
			w.now = w.now.Add(10 * time.Minute)
			return w.next(a)
		}, "pause", ""},

		"the next pod waits until the last has a node": {func(w *world) step {
			evictA(w, podview.Unplaced)
			return w.next(b)
		}, "pause", "has no node yet"},
		"the next pod follows one that has a node": {func(w *world) step {
			evictA(w, podview.Starting)
			return w.next(b)
		}, "evict b within 30s", ""},
		"a stranded pod stops it": {func(w *world) step {
			evictA(w, podview.Unschedulable)
			return after(w, 50*time.Second, w.contents(b))
		}, "stop", "cannot be scheduled"},
		"the node stays until its pods serve": {func(w *world) step {
			evictA(w, podview.Starting)
			return after(w, 5*time.Minute, w.contents())
		}, "pause", "the replacement for pod shop/a is not Ready"},
		"it ends once they do": {func(w *world) step {
			evictA(w, podview.Ready)
			return after(w, scan, w.contents())
		}, "stop", "deleting it"},
		"a stopping pod is waited for": {func(w *world) step {
			stopping := replica("a")
			stopping.DeletionTimestamp = new(metav1.NewTime(w.now))
			return w.next(stopping)
		}, "pause", "pod shop/a is stopping"},
		"a daemon stays": {func(w *world) step {
			daemon := replica("a")
			daemon.OwnerReferences[0].Kind = "DaemonSet"
			return after(w, scan, w.contents(daemon))
		}, "stop", "deleting it"},
		"volumes are waited for":             {func(w *world) step { return after(w, time.Minute, attached(w)) }, "pause", "still attached"},
		"volumes are waited for two minutes": {func(w *world) step { return after(w, 2*time.Minute, attached(w)) }, "stop", "deleting it"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "serverType: cx23")
			w.addWorking("cx23", 900)
			w.beginDrain()
			w.cordon()
			assert.Equal(t, c.want, inWords(c.next(w)))
			w.nodes[0].Kube.Taints = nil // A failure is told once its command has been undone.
			w.step()
			assert.Contains(t, w.queue.Outlook(1).Replacement, c.says)
		})
	}
}

func inWords(step disrupt.DrainStep) string {
	if step.Do == disrupt.Evict {
		return fmt.Sprintf("evict %s within %s", step.Pod.Name, step.Grace)
	}
	return map[disrupt.DrainVerb]string{disrupt.Pause: "pause", disrupt.Cordon: "cordon", disrupt.Stop: "stop"}[step.Do]
}
