package worker

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/replace"
)

const (
	// identityTimeout leaves time for the first listing within a call's deadline.
	identityTimeout = 2 * time.Second
	// maxClusterPause is the longest wait after Kubernetes has failed.
	maxClusterPause = 30 * time.Second
)

type cluster struct {
	watch sync.Once
	lists singleflight.Group
}

// readCluster keeps the Node watch going, and checks it whenever it has been silent.
func (w *Workers) readCluster() (time.Duration, error) {
	if w.Kubernetes == nil {
		return time.Hour, nil
	}
	started := false
	w.cluster.watch.Do(func() {
		started = true
		w.spawn(w.watchNodes)
		w.spawn(w.watchPods)
	})
	if started || !ask(w, func(v *fleet.View) bool { return v.NeedsNodeList(time.Now()) }) {
		return tickInterval, nil
	}
	if err := w.listNodes(); err != nil {
		return maxClusterPause, err
	}
	w.identify()
	return tickInterval, nil
}

func (w *Workers) watchNodes() {
	kube.WatchNodes(w.ctx, w.Kubernetes, kube.Handler[model.Node]{
		Listed: func(nodes []model.Node) {
			w.update(func(f *fleet.Fleet, now time.Time) { f.NodesListed(nodes, now, now) })
		},
		Changed: func(node model.Node) { w.update(func(f *fleet.Fleet, now time.Time) { f.NodeChanged(node, now) }) },
		Deleted: func(node model.Node) { w.update(func(f *fleet.Fleet, now time.Time) { f.NodeDeleted(node, now) }) },
		Alive:   func() { w.update((*fleet.Fleet).WatchAlive) },
	})
}

// listNodes is shared by all who need a list at once.
func (w *Workers) listNodes() error {
	_, err, _ := w.cluster.lists.Do("", func() (any, error) {
		began := time.Now()
		nodes, err := kube.ListNodes(w.ctx, w.Kubernetes)
		w.update(func(f *fleet.Fleet, now time.Time) {
			if err != nil {
				f.NodeListFailed(err.Error())
			} else {
				f.NodesListed(nodes, began, now)
			}
		})
		return nil, err
	})
	return err
}

// identify reads the cluster's UID unless it is known. The status tells of a failure.
func (w *Workers) identify() {
	if w.Kubernetes == nil || ask(w, (*fleet.View).Identity).UID != "" {
		return
	}
	ctx, cancel := context.WithTimeout(w.ctx, identityTimeout)
	defer cancel()
	if identity, err := kube.Identity(ctx, w.Kubernetes); err == nil {
		w.update(func(f *fleet.Fleet, now time.Time) { f.Identified(identity, now) })
	}
}

func (w *Workers) inspect(e fleet.Inspect) {
	var drain replace.Drain
	if contents, err := kube.ReadNode(w.ctx, w.Kubernetes, e.Node); err != nil {
		drain.Blocker = "cannot " + err.Error()
	} else {
		drain = replace.Judge(&contents.Node, contents.Pods.Items, contents.Budgets.Items)
	}
	w.update(func(f *fleet.Fleet, now time.Time) { f.Inspected(e.Server, drain, now) })
}

// checkUse looks whether pods have landed on the new Nodes that the fleet is unsure of.
func (w *Workers) checkUse() (time.Duration, error) {
	nodes := ask(w, func(v *fleet.View) map[*fleet.Server]string { return v.NodesToCheck(time.Now()) })
	if len(nodes) == 0 {
		return never, nil
	}
	reads := 0
	for s, node := range nodes {
		if reads++; reads > readsPerRound {
			break
		}
		used, err := kube.HasWorkload(w.ctx, w.Kubernetes, node)
		// A failed read is no reason to stop buying.
		w.update(func(f *fleet.Fleet, now time.Time) { f.UseChecked(s, used || err != nil, now) })
	}
	return tickInterval, nil
}
