package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// podTime is how long a pod takes to start, and to stop.
const podTime = 2 * time.Second

// kubelets is what the stand-ins know of the pods that they run.
type kubelets struct {
	// bound and stopped hold when each pod was first seen in that state.
	bound, stopped firstSeen
	holdsStarts    bool
	evictions      int
}

type firstSeen map[types.UID]time.Time

// age is the time since the first call for this object.
func (f firstSeen) age(uid types.UID) time.Duration {
	if f[uid].IsZero() {
		f[uid] = time.Now()
	}
	return time.Since(f[uid])
}

// HoldStarts keeps further pods from turning Ready, or lets them. A drain under a budget then has to wait.
func (c *Cluster) HoldStarts(hold bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kubelets.holdsStarts = hold
}

// Evictions counts the pods that were stopped through the Eviction API. It needs RunsPods.
func (c *Cluster) Evictions() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.kubelets.evictions
}

// Ready counts the pods of a workload that serve. It needs RunsPods.
func (c *Cluster) Ready(workload string) (n int) {
	pods, _ := c.pods.List(labels.SelectorFromSet(replicaSet(setName(workload)).Spec.Template.Labels)) // A cache does not fail.
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
			n++
		}
	}
	return n
}

// runPods plays the kubelets, which start and stop their pods.
func (c *Cluster) runPods(ctx context.Context) error {
	api, k := c.Client.CoreV1().Pods(metav1.NamespaceDefault), &c.kubelets
	pods, err := c.pods.Pods(metav1.NamespaceDefault).List(labels.Everything())
	for _, pod := range pods {
		switch {
		case pod.DeletionTimestamp != nil:
			if k.stopped[pod.UID].IsZero() && wasEvicted(pod) {
				k.evictions++
			}
			if k.stopped.age(pod.UID) >= podTime {
				now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
				err = errors.Join(err, unlessNotFound(api.Delete(ctx, pod.Name, now)))
			}
		case pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending && !k.holdsStarts && k.bound.age(pod.UID) >= podTime:
			pod = pod.DeepCopy()
			pod.Status.Phase = corev1.PodRunning
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
			_, failure := api.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
			err = errors.Join(err, failure)
		}
	}
	return err
}

func wasEvicted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == "EvictionByEvictionAPI" })
}
