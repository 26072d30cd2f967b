package worker

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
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
		w.spawn(w.watchVolumes)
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

func (w *Workers) watchPods() {
	change := func(apply func(*podview.View, time.Time)) {
		arrived := false
		w.update(func(f *fleet.Fleet, now time.Time) {
			before := f.Pods().Arrivals()
			apply(f.Pods(), now)
			arrived = f.Pods().Arrivals() != before
		})
		if arrived {
			w.jobs.queue.AddAfter(fleet.ExplainToPods, tickInterval)
		}
	}
	kube.WatchPods(w.ctx, w.Kubernetes, kube.Handler[*podview.Pod]{
		Listed:  func(pods []*podview.Pod) { change(func(v *podview.View, now time.Time) { v.Listed(pods, now) }) },
		Changed: func(pod *podview.Pod) { change(func(v *podview.View, now time.Time) { v.Changed(pod, now) }) },
		Deleted: func(pod *podview.Pod) { change(func(v *podview.View, now time.Time) { v.Deleted(pod.UID, now) }) },
		Alive:   func() { change((*podview.View).Heard) },
	})
}

func (w *Workers) watchVolumes() {
	var local *nodeview.LocalVolumes
	put := func(volume nodeview.Volume) { w.update(func(*fleet.Fleet, time.Time) { local.Put(volume) }) }
	kube.WatchVolumes(w.ctx, w.Kubernetes, kube.Handler[nodeview.Volume]{
		Listed: func(volumes []nodeview.Volume) {
			local = nodeview.NewLocalVolumes(volumes)
			w.update(func(f *fleet.Fleet, _ time.Time) { f.VolumesListed(local) })
		},
		Changed: put,
		Deleted: func(volume nodeview.Volume) { put(nodeview.Volume{Name: volume.Name}) },
		Alive:   func() {},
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
