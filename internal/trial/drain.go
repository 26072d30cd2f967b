package trial

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube/drain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	// drainTime bounds the wait for disruption budgets, for pods to stop and for volumes to detach.
	drainTime  = 5 * time.Minute
	drainPause = 2 * time.Second
	// readAttempts outlast a restart of the API server.
	readAttempts = 6
)

var errLocalVolume = errors.New("it holds a local PersistentVolume, whose data would go with it")

// drain evicts the pods that are on the Node now. It leaves those that come later, since a
// pod that tolerates the cordon would come back for ever.
func (t *Trial) drain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	reader := drain.Reader{Client: t.Cluster}
	contents, err := reader.Read(ctx, t.node.Name, "")
	for failures := 1; err != nil && !apierrors.IsNotFound(err) && failures < readAttempts && api.Sleep(ctx, api.Pause(failures)) == nil; failures++ {
		contents, err = reader.Read(ctx, t.node.Name, "")
	}
	if err != nil {
		return err
	}
	for _, volume := range contents.Volumes {
		if slices.Contains(fit.LocalNodes(volume), t.node.Name) {
			return errLocalVolume
		}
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
		if api.Sleep(ctx, drainPause) != nil {
			return cmp.Or(refusal, errors.New("the wait has ended with "+text.Count(len(pods), "pod")+" left"))
		}
		fresh, err := reader.Read(ctx, t.node.Name, "")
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
