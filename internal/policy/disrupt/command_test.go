package disrupt_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
)

func TestStagesOfACommand(t *testing.T) {
	const buy = "buy cx23"
	drainAll := func(w *world) {
		w.cordon()
		w.next()
		w.step()
		w.next()
	}
	for name, c := range map[string]struct {
		events  func(w *world, old *disrupt.Node)
		actions []string
		// stage is empty once the command has been undone, or if none has begun.
		stage disrupt.Stage
		says  string
	}{
		"it buys first, and once": {
			func(w *world, _ *disrupt.Node) {
				w.buy()
				w.pass(5 * time.Minute)
			},
			[]string{buy}, disrupt.Buying, "waits for web-2 to be Ready",
		},
		"nothing is bought for a node with an emptyDir": {
			func(w *world, old *disrupt.Node) {
				old.Kube.Request = model.DrainRequested
				w.inspect(withEmptyDir(replica("a")))
			},
			nil, "", "blocked: pod shop/a has local storage",
		},
		"nothing is bought for a node with delete protection": {
			func(w *world, old *disrupt.Node) {
				old.Kube.Request, old.Protected = model.DrainRequested, true
				w.inspect(replica("a"))
			},
			nil, "", "delete protection",
		},
		"it drains once the successor is Ready, and holds every node": {
			func(w *world, _ *disrupt.Node) {
				w.beginDrain()
				w.True(w.cluster.HoldsAll())
			},
			[]string{buy, "drain"}, disrupt.Draining, "draining it",
		},
		"it does not drain onto a cordoned successor": {
			func(w *world, _ *disrupt.Node) {
				successor := w.buy()
				w.join(successor)
				successor.Kube.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}
				w.step()
			},
			[]string{buy}, disrupt.Buying, "the new node has the taint",
		},
		"it deletes the drained node and hands over": {
			func(w *world, _ *disrupt.Node) {
				w.beginDrain()
				drainAll(w)
				w.step()
			},
			[]string{buy, "drain", "delete 1 for 2"}, disrupt.Deleting, "deleting it",
		},
		"an empty node needs no successor": {
			func(w *world, old *disrupt.Node) {
				old.Kube.Request, old.Load.Pods = model.DrainRequested, 0
				w.step()
				w.cordon()
				w.next()
			},
			[]string{"drain", "delete 1 for 0"}, disrupt.Draining, "draining it",
		},
		"a withdrawn request undoes it": {
			func(w *world, old *disrupt.Node) {
				w.beginDrain()
				w.cordon()
				old.Kube.Request = model.NotRequested
				w.step()
				w.Equal(disrupt.Stop, w.next(replica("a")).Do)
			},
			[]string{buy, "drain", "lift", "release"}, disrupt.Undoing, "called off",
		},
		"a pause undoes it": {
			func(w *world, _ *disrupt.Node) {
				w.beginDrain()
				w.pool.Spec.Disruption.Paused = true
				w.step()
			},
			[]string{buy, "drain", "release"}, "", "paused",
		},
		"its deadline undoes it, and backs the node off": {
			func(w *world, _ *disrupt.Node) {
				w.beginDrain()
				w.Equal(start.Add(2*scan+40*time.Minute), w.command.Deadline)
				w.pass(w.command.Deadline.Sub(w.now))
				w.Equal(disrupt.Draining, w.command.Stage)
				w.step()
			},
			[]string{buy, "drain", "release", "relabel"}, "", "the next attempt is at",
		},
		"a new process resumes it": {
			func(w *world, _ *disrupt.Node) {
				w.join(w.buy())
				w.queue = disrupt.Queue{}
				w.step()
			},
			[]string{buy, "drain"}, disrupt.Draining, "draining it",
		},
		"a new process lifts a taint that has no successor": {
			func(w *world, _ *disrupt.Node) {
				w.cordon()
				w.step()
			},
			[]string{"lift"}, disrupt.Undoing, "called off",
		},
		"a dead node at the maximum is deleted first": {
			func(w *world, old *disrupt.Node) {
				w.pool.Spec.MaxSize, old.Kube.Readiness = 1, model.WasReady
				w.pass(21 * time.Minute)
				w.inspect(replica("a"))
				w.cordon()
				w.next(replica("a"))
			},
			[]string{"drain", "delete 1 for 0"}, disrupt.Draining, "has not been Ready",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "serverType: cx23")
			c.events(w, w.addWorking("cx23", 900))
			assert.Equal(t, c.actions, w.actions)
			assert.Equal(t, c.stage, disrupt.Stage(w.queue.Outlook(1).Stage))
			assert.Contains(t, w.queue.Outlook(1).Replacement, c.says)
		})
	}
}
