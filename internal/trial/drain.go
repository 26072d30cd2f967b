package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube/drain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	// drainTime bounds the wait for disruption budgets, for pods to stop and for volumes to detach.
	drainTime  = 5 * time.Minute
	drainPause = 2 * time.Second
)

// vacate returns nil if the server can be deleted without the loss of a volume or the breach
// of a disruption budget. The end of patience shortens the wait for pods, and skips no check.
func (t *Trial) vacate(patience context.Context) error {
	ctx := context.WithoutCancel(patience)
	if errors.Is(t.readServer(ctx), launch.ErrGone) {
		return nil
	}
	if t.node == nil && slices.Contains(t.ahead, started) && t.server.Status != model.Running {
		return nil // It has never run.
	}
	if err := insist(ctx, t.lookForNode); err != nil && !apierrors.IsNotFound(err) {
		return unknownContents(err)
	}
	if t.node == nil {
		return nil
	}
	if err := t.checkVolumes(ctx); err != nil {
		return err
	}
	if err := t.drain(patience); err != nil {
		return err
	}
	return t.checkVolumes(ctx) // One may have been bound during the drain.
}

func unknownContents(err error) error {
	return fmt.Errorf("it may hold pods or local volumes, and Kubernetes cannot be asked: %w", err)
}

// checkVolumes goes by the volumes and not by the pods, since data outlives its pod.
func (t *Trial) checkVolumes(ctx context.Context) error {
	var hosts []string
	err := insist(ctx, func(ctx context.Context) (err error) {
		hosts, err = t.volumeHosts(ctx)
		return err
	})
	if err != nil {
		return unknownContents(err)
	}
	hostname, labelled := t.node.Labels[corev1.LabelHostname]
	if slices.Contains(hosts, t.node.Name) || (labelled && slices.Contains(hosts, hostname)) {
		return errors.New("it holds a local PersistentVolume, whose data would go with it")
	}
	return nil
}

// volumeHosts names the Nodes that hold a local PersistentVolume.
func (t *Trial) volumeHosts(ctx context.Context) ([]string, error) {
	hosts, _, err := kube.List(ctx, t.Cluster, kube.Query{Resource: "persistentvolumes", PerPage: 500}, fit.LocalNodes)
	return slices.Concat(hosts...), err
}

// drain evicts the pods that are on the Node now. It leaves those that come later, since a
// pod that tolerates the cordon would come back for ever.
func (t *Trial) drain(patience context.Context) error {
	ctx := context.WithoutCancel(patience)
	waiting, cancel := context.WithTimeout(patience, drainTime)
	defer cancel()
	reader := drain.Reader{Client: t.Cluster}
	var contents disrupt.Contents
	err := insist(ctx, func(ctx context.Context) (err error) {
		contents, err = reader.Read(ctx, t.node.Name, "")
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return unknownContents(err)
	}
	pods := slices.DeleteFunc(contents.From.Pods, fit.IsDaemon)
	if len(pods) == 0 {
		return nil
	}
	t.log("draining", "%s; Ctrl-C twice ends the wait", text.Count(len(pods), "pod"))
	present := map[types.UID]bool{}
	for _, pod := range pods {
		present[pod.UID] = true
	}
	for {
		refusal := t.evict(ctx, pods)
		if api.Sleep(waiting, drainPause) != nil {
			if refusal != nil {
				return fmt.Errorf("a pod there could not be evicted: %w", refusal)
			}
			t.log("warning", "the Node was not drained: the wait has ended with %s left", text.Count(len(pods), "pod"))
			return nil
		}
		fresh, err := reader.Read(waiting, t.node.Name, "")
		if err != nil {
			continue
		}
		// A kubelet that is not Ready may never confirm that a pod has stopped, or a volume is free.
		answers := kube.Summarize(fresh.From.Node).Readiness == model.Ready
		pods = slices.DeleteFunc(fresh.From.Pods, func(pod *corev1.Pod) bool { return !present[pod.UID] || (!answers && pod.DeletionTimestamp != nil) })
		if len(pods) == 0 && (fresh.Attached == 0 || !answers) {
			return nil
		}
	}
}

// evict returns the last refusal.
func (t *Trial) evict(ctx context.Context, pods []*corev1.Pod) (refusal error) {
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		grace := int64(corev1.DefaultTerminationGracePeriodSeconds)
		if own := pod.Spec.TerminationGracePeriodSeconds; own != nil {
			grace = min(*own, int64(drainTime.Seconds()))
		}
		if _, err := drain.Evict(ctx, t.Cluster, pod, time.Duration(grace)*time.Second); err != nil {
			refusal = err
		}
	}
	return refusal
}
