package fleet_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

var (
	one, first = []model.Server{running(1)}, []int64{1}

	soldOut     = backoff.Failure{Cause: backoff.SoldOut, Reason: status.OutOfStock, Message: "no cx23 is left"}
	launched    = fleet.LaunchResult{Verdict: fleet.Succeeded, Started: true}
	notLaunched = fleet.LaunchResult{Verdict: fleet.Failed, Failure: backoff.Failure{Reason: status.StartFailed, Message: "the host failed"}}
)

func TestScaleUp(t *testing.T) {
	run(t, map[string]scenario{
		"orders count at once": {
			events:  func(w *world) { w.increase(2) },
			effects: []string{"buy 2"}, instances: []string{"order creating", "order creating"}, headroom: 1,
		},
		"a request is cut to the maximum": {
			servers: one, joined: first, events: func(w *world) { w.increase(5) },
			effects: []string{"buy 2"}, instances: []string{"1 running", "order creating", "order creating"},
		},
		"a full pool refuses": {
			pool: "maxSize: 1", servers: one, joined: first,
			events: func(w *world) {
				_, err := w.Increase(w.Group("web"), 1, w.now)
				w.ErrorContains(err, "maximum of 1")
			},
			instances: []string{"1 running"},
		},
		"the caller waits for the creates and not for the launches": {
			events: func(w *world) {
				w.increase(2)
				s := w.create(0, 1)
				w.False(w.order.Done())
				w.create(1, 2)
				w.True(w.order.Done())
				w.NoError(w.Answer(w.order, w.now))
				w.LaunchEnded(s, launched, w.now)
			},
			effects: []string{"buy 2"}, instances: []string{"1 running", "2 creating"}, headroom: 1,
		},
		"only unsent orders are taken back": {
			events: func(w *world) {
				w.increase(3)
				w.create(0, 1)
				w.Decrease(w.Group("web"), 3, w.now)
				w.False(w.CreateSending(w.order.Servers[1], w.now))
			},
			effects: []string{"buy 3"}, instances: []string{"1 creating"}, headroom: 2,
		},
		"unsent orders go with the autoscaler": {
			events: func(w *world) {
				w.increase(2)
				w.NoError(w.Answer(w.order, w.now))
				w.Left(w.now)
			},
			effects: []string{"buy 2"}, headroom: 3,
		},
		"a schedule buys once, out of the autoscaler's sight": {
			pool: "schedule: [{minSize: 2}]", events: func(w *world) { w.pass(time.Minute) },
			effects: []string{"buy 2"}, headroom: 3,
		},
	})
}

func TestFailedCreate(t *testing.T) {
	refuse := func(w *world) {
		w.True(w.CreateSending(w.order.Servers[0], w.now))
		w.CreateFailed(w.order.Servers[0], soldOut, false, w.now)
	}
	launch := func(w *world) *fleet.Server {
		w.increase(1)
		s := w.create(0, 1)
		w.NoError(w.Answer(w.order, w.now))
		return s
	}
	run(t, map[string]scenario{
		"a stock-out ends the batch and closes the group": {
			events: func(w *world) {
				w.increase(3)
				refuse(w)
				w.True(w.order.Done())
				w.ErrorContains(w.Answer(w.order, w.now), soldOut.Message)
			},
			effects: []string{"buy 3"},
		},
		"the group opens again": {
			events: func(w *world) {
				w.increase(1)
				refuse(w)
				w.Error(w.Answer(w.order, w.now))
				w.pass(10 * time.Minute)
			},
			effects: []string{"buy 1"}, headroom: 3,
		},
		"a fallback spares the autoscaler the error": {
			pool: "fallbacks: [{location: nbg1}]",
			events: func(w *world) {
				w.increase(1)
				refuse(w)
				w.NoError(w.Answer(w.order, w.now))
				w.Equal(3, w.headroom("web/cx23/nbg1"))
			},
			effects: []string{"buy 1"},
		},
		"a refusal after the answer is a failed instance": {
			events: func(w *world) {
				w.increase(1)
				w.NoError(w.Answer(w.order, w.now))
				refuse(w)
			},
			effects: []string{"buy 1"}, instances: []string{"order failed"},
		},
		"a create that may have worked keeps its place in the pool": {
			events: func(w *world) {
				w.increase(1)
				w.True(w.CreateSending(w.order.Servers[0], w.now))
				w.CreateStopped(w.order.Servers[0], true, w.now)
			},
			effects: []string{"buy 1"}, headroom: 2,
		},
		"a failed launch is deleted and reported": {
			events:  func(w *world) { w.LaunchEnded(launch(w), notLaunched, w.now) },
			effects: []string{"buy 1", "delete 1"}, instances: []string{"1 failed"},
		},
		"a failed launch with a Node stays": {
			events: func(w *world) {
				s := launch(w)
				w.join(1)
				w.LaunchEnded(s, notLaunched, w.now)
			},
			effects: []string{"buy 1"}, instances: []string{"1 running"}, headroom: 2,
		},
	})
}

func TestListing(t *testing.T) {
	run(t, map[string]scenario{
		"a Node claims a server that upstream made": {
			servers: []model.Server{running(1, func(s *model.Server) { s.Cluster, s.Flow = "", "" })}, joined: first,
			instances: []string{"1 running"}, headroom: 2,
		},
		"an old server without a Node is left alone": {
			servers: one, events: func(w *world) { w.pass(time.Hour) }, headroom: 3,
		},
		"a neighbour's booting server is left alone": {
			servers: []model.Server{running(1, booting, func(s *model.Server) { s.Cluster = otherUID })}, headroom: 3,
		},
		"a listing may trail a create": {
			servers: one, joined: first, events: func(w *world) { w.list() },
			instances: []string{"1 running"}, headroom: 2,
		},
		"a server that a listing lacks is read, and counts until then": {
			servers: one, joined: first,
			events: func(w *world) {
				w.pass(time.Minute)
				w.list()
			},
			effects: []string{"read 1"}, instances: []string{"1 running"}, headroom: 2,
		},
		"a stale listing does not bring a server back": {
			servers: one, joined: first,
			events: func(w *world) {
				w.ServerMissing(1, w.now)
				w.list(running(1))
			},
			headroom: 3,
		},
		"a server that someone else deletes leaves the target and is still billed": {
			servers: one, joined: first,
			events:    func(w *world) { w.list(running(1, func(s *model.Server) { s.Status = model.Deleting })) },
			instances: []string{"1 deleting"}, headroom: 2,
		},
		"a server without the pool's label leaves the pool": {
			servers: one, joined: first,
			events:   func(w *world) { w.list(running(1, func(s *model.Server) { s.Pool = "" })) },
			headroom: 3,
		},
	})
}

// askDelete has the autoscaler ask for the delete of the Node of server 1.
func (w *world) askDelete() error {
	_, err := w.AskDelete(w.Group("web"), nodeOf(1), w.now)
	w.collect()
	return err
}

func TestScaleDown(t *testing.T) {
	run(t, map[string]scenario{
		"a server holds its place until it is gone": {
			servers: one, joined: first,
			events: func(w *world) {
				w.NoError(w.askDelete())
				w.Equal(deletion.Send, w.NextDeleteStep(w.doomed, w.now))
			},
			effects: []string{"delete 1"}, instances: []string{"1 deleting"}, headroom: 2,
		},
		"a repeated request deletes nothing more": {
			servers: one, joined: first,
			events: func(w *world) {
				w.NoError(w.askDelete())
				w.NoError(w.askDelete())
				w.DeleteSucceeded(w.doomed, w.now)
				w.NoError(w.askDelete())
			},
			effects: []string{"delete 1"}, headroom: 3,
		},
		"a refusal returns the node to work": {
			servers: one, joined: first,
			events: func(w *world) {
				w.NoError(w.askDelete())
				w.DeleteFailed(w.doomed, "protected", true, w.now)
				w.ErrorContains(w.AnswerDelete([]*fleet.Server{w.doomed}, nil, w.now), "protected")
			},
			effects: []string{"delete 1", "read 1"}, instances: []string{"1 running"}, headroom: 2,
		},
		"an error for another node calls the delete off": {
			servers: one, joined: first,
			events: func(w *world) {
				w.NoError(w.askDelete())
				w.Error(w.AnswerDelete([]*fleet.Server{w.doomed}, errors.New("another node stays"), w.now))
				w.Equal(deletion.Over, w.NextDeleteStep(w.doomed, w.now))
			},
			effects: []string{"delete 1"}, instances: []string{"1 running"}, headroom: 2,
		},
		"a paused pool loses no node": {
			pool: "disruption: {paused: true}", servers: one, joined: first,
			events:    func(w *world) { w.ErrorContains(w.askDelete(), "paused") },
			instances: []string{"1 running"}, headroom: 2,
		},
		"a local volume keeps its node": {
			servers: one, joined: first,
			events: func(w *world) {
				w.VolumesListed(nodeview.NewLocalVolumes([]nodeview.Volume{{Name: "pv-data", Nodes: []string{"web-1"}}}))
				w.ErrorContains(w.askDelete(), "pv-data")
			},
			instances: []string{"1 running"}, headroom: 2,
		},
		"a server with a Node is not unregistered": {
			servers: one, joined: first,
			events: func(w *world) {
				placeholder := nodeOf(1)
				placeholder.Name = placeholder.Spec.ProviderID
				_, err := w.AskDelete(w.Group("web"), placeholder, w.now)
				w.ErrorContains(err, "has a Node")
			},
			instances: []string{"1 running"}, headroom: 2,
		},
	})
}

// Each scenario begins with a new process, so its servers are those that an earlier one left.
func TestRestart(t *testing.T) {
	halfLaunched := []model.Server{running(1, booting)}
	run(t, map[string]scenario{
		"a launch is resumed once, out of the new autoscaler's sight": {
			servers: halfLaunched, events: func(w *world) { w.pass(time.Minute) },
			effects: []string{"resume 1"}, headroom: 3,
		},
		"a scale-up takes the booting server before it buys": {
			servers: halfLaunched, events: func(w *world) { w.increase(2) },
			effects: []string{"resume 1", "buy 1"}, instances: []string{"1 creating", "order creating"}, headroom: 1,
		},
		"the booting server is shown once its Node is Ready": {
			servers: halfLaunched, events: func(w *world) { w.join(1) },
			effects: []string{"resume 1"}, instances: []string{"1 running"}, headroom: 2,
		},
		"a drain from before is refused": {
			servers: one, joined: first,
			events: func(w *world) {
				w.join(1, tainted(autoscaler.DeletionTaint))
				w.ErrorContains(w.askDelete(), "began before the provider restarted")
			},
			instances: []string{"1 running"}, headroom: 2,
		},
		"our taint from before is lifted": {
			servers: one, joined: first,
			events: func(w *world) {
				w.join(1, tainted(model.DrainTaint))
				w.loop()
			},
			effects: []string{"lift"}, instances: []string{"1 running"}, headroom: 2,
		},
		"after an absence the servers are listed before the next answer": {
			events: func(w *world) {
				w.now = w.now.Add(time.Minute)
				w.LoopCalled(w.now)
				w.CatalogRead("", w.now)
				w.False(w.Active())
				w.join(1)
				w.list(running(1))
				w.CatalogRead("", w.now)
				w.True(w.Active())
			},
			instances: []string{"1 running"}, headroom: 2,
		},
	})
}

// tainted gives a Node a taint that dates from a minute before the start.
func tainted(key string) func(*model.Node) {
	return func(n *model.Node) {
		n.Taints = []corev1.Taint{{Key: key, Value: fmt.Sprint(start.Add(-time.Minute).Unix()), Effect: corev1.TaintEffectNoSchedule}}
	}
}

func TestHandOver(t *testing.T) {
	requested := func(n *model.Node) { n.Request = model.DrainRequested }
	cordoned := disrupt.Contents{Move: fit.Move{From: fit.Node{Node: nodeOf(1)}}}
	cordoned.From.Spec.Taints = []corev1.Taint{{Key: model.DrainTaint}}

	buy := func(w *world) *fleet.Server {
		w.join(1, requested)
		w.loop()
		w.Inspected(1, cordoned, false, nil, w.now)
		w.loop()
		return w.create(0, 2)
	}
	boot := func(w *world) {
		w.LaunchEnded(buy(w), launched, w.now)
		w.join(2)
		w.loop()
	}
	drain := func(w *world) {
		w.Equal(disrupt.Pause, w.NextDrainStep(w.command, cordoned, w.now).Do)
		w.loop()
		w.Equal(disrupt.Stop, w.NextDrainStep(w.command, cordoned, w.now).Do)
		w.loop()
	}
	const bought = "buy a successor of 1"
	run(t, map[string]scenario{
		"a successor is hidden, and passes the maximum": {
			pool: "minSize: 1, maxSize: 1", servers: one, joined: first, events: func(w *world) { buy(w) },
			effects: []string{"inspect", bought}, instances: []string{"1 running"},
		},
		"it stays hidden while the old node is held and drained": {
			pool: "minSize: 1", servers: one, joined: first,
			events: func(w *world) {
				boot(w)
				_, held := w.ShowNode(nodeOf(1), w.now)
				w.True(held)
				group, _ := w.ShowNode(nodeOf(2), w.now)
				w.Nil(group)
			},
			effects: []string{"inspect", bought, "drain"}, instances: []string{"1 running"}, headroom: 1,
		},
		"it enters the target as the old server leaves": {
			pool: "minSize: 1", servers: one, joined: first,
			events: func(w *world) {
				boot(w)
				drain(w)
				w.Equal(1, w.Group("web").Target())
			},
			effects: []string{"inspect", bought, "drain", "delete 1"}, instances: []string{"1 deleting", "2 running"}, headroom: 1,
		},
		"waiting pods take it in place of a purchase": {
			pool: "minSize: 1", servers: one, joined: first,
			events: func(w *world) {
				buy(w)
				w.increase(1)
			},
			effects: []string{"inspect", bought}, instances: []string{"1 running", "2 creating"}, headroom: 1,
		},
		"its failed launch closes nothing for pods": {
			pool: "minSize: 1", servers: one, joined: first,
			events: func(w *world) {
				s := buy(w)
				w.LaunchEnded(s, notLaunched, w.now)
				w.DeleteSucceeded(s, w.now)
			},
			effects: []string{"inspect", bought, "delete 2"}, instances: []string{"1 running"}, headroom: 2,
		},
		"a new process goes on by its label": {
			pool: "minSize: 1, replace: {maxAge: 12h}", joined: []int64{1, 2},
			servers: []model.Server{running(1), running(2, func(s *model.Server) { s.Replaces, s.CreatedAt = 1, start.Add(-2*time.Minute) })},
			events:  drain,
			effects: []string{"drain", "delete 1"}, instances: []string{"1 deleting", "2 running"}, headroom: 1,
		},
	})
}
