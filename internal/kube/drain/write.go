package drain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// The value of our taint lists what else we have added, so that an undo leaves what was the user's.
const (
	cordoned = "cordoned"
	excluded = "excluded"
	deleting = "deleting"
)

// conflictRetry has no jitter: one client needs none, and a seeded test must repeat.
var conflictRetry = wait.Backoff{Steps: 5, Duration: 10 * time.Millisecond}

// ErrInUse means that a Node is no longer drained, or no longer dead.
var ErrInUse = errors.New("its Node is in use again")

// Cordon keeps new pods off the Node, and takes it out of load balancers.
func Cordon(ctx context.Context, client rest.Interface, name string) error {
	return update(ctx, client, name, func(node *corev1.Node) error {
		if ourTaint(node) == nil {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: model.DrainTaint, Effect: corev1.TaintEffectNoSchedule})
		}
		if !node.Spec.Unschedulable {
			node.Spec.Unschedulable = true
			note(node, cordoned)
		}
		if !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
			note(node, excluded)
		}
		return nil
	})
}

// Reserve keeps new pods off the Node for good, and takes it out of load balancers. Unlike Cordon
// it adds no taint of ours, so every DaemonSet still starts there and no provider lifts it.
func Reserve(ctx context.Context, client rest.Interface, name string) error {
	return update(ctx, client, name, func(node *corev1.Node) error {
		node.Spec.Unschedulable = true
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
		return nil
	})
}

// Evict asks for the eviction of one pod. It returns false if the pod has gone.
func Evict(ctx context.Context, client rest.Interface, pod *corev1.Pod, grace time.Duration) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := json.Marshal(policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		// A StatefulSet gives the pod's successor the same name.
		DeleteOptions: &metav1.DeleteOptions{GracePeriodSeconds: new(int64(grace.Seconds())), Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	})
	if err == nil {
		// A retry of the client's own would not check the fit again.
		err = client.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
			SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).MaxRetries(0).Do(ctx).Error()
	}
	switch {
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("evict %s: %w", fit.Name(pod), err)
	}
	return true, nil
}

// MarkForDeletion checks that the Node is still drained, or dead, and adds the
// autoscaler's taint. Without that, the autoscaler would count a Node that outlives its server as unready.
func MarkForDeletion(ctx context.Context, client rest.Interface, name string, dead bool) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	found, err := readNode(ctx, client, name)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	if !dead && slices.ContainsFunc(found.Pods, func(pod *corev1.Pod) bool { return !fit.IsDaemon(pod) && pod.DeletionTimestamp == nil }) {
		return ErrInUse
	}
	return update(ctx, client, name, func(node *corev1.Node) error {
		ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		if ourTaint(node) == nil || (dead && ready) || node.Annotations[model.ScaleDownDisabledAnnotation] == "true" {
			return ErrInUse
		}
		if !slices.ContainsFunc(node.Spec.Taints, hasKey(autoscaler.DeletionTaint)) {
			now := strconv.FormatInt(time.Now().Unix(), 10)
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: autoscaler.DeletionTaint, Value: now, Effect: corev1.TaintEffectNoSchedule})
			note(node, deleting)
		}
		return nil
	})
}

// Lift takes our taint off the Node, and all that we added with it.
func Lift(ctx context.Context, client rest.Interface, name string) error {
	return update(ctx, client, name, func(node *corev1.Node) error {
		added := notes(node)
		if slices.Contains(added, cordoned) {
			node.Spec.Unschedulable = false
		}
		if slices.Contains(added, excluded) {
			delete(node.Labels, corev1.LabelNodeExcludeBalancers)
		}
		if slices.Contains(added, deleting) {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, hasKey(autoscaler.DeletionTaint))
		}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, hasKey(model.DrainTaint))
		return nil
	})
}

func update(ctx context.Context, client rest.Interface, name string, change func(*corev1.Node) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := retry.RetryOnConflict(conflictRetry, func() error {
		node := &corev1.Node{}
		if err := client.Get().Resource("nodes").Name(name).Do(ctx).Into(node); err != nil {
			return err
		}
		if err := change(node); err != nil {
			return err
		}
		return client.Put().Resource("nodes").Name(name).Body(node).Do(ctx).Error()
	})
	if err != nil && !errors.Is(err, ErrInUse) {
		return fmt.Errorf("update Node %s: %w", name, err)
	}
	return err
}

func hasKey(key string) func(corev1.Taint) bool {
	return func(t corev1.Taint) bool { return t.Key == key }
}

func ourTaint(node *corev1.Node) *corev1.Taint {
	if at := slices.IndexFunc(node.Spec.Taints, hasKey(model.DrainTaint)); at >= 0 {
		return &node.Spec.Taints[at]
	}
	return nil
}

func notes(node *corev1.Node) []string {
	if taint := ourTaint(node); taint != nil && taint.Value != "" {
		return strings.Split(taint.Value, ".")
	}
	return nil
}

func note(node *corev1.Node, added string) {
	if all := notes(node); !slices.Contains(all, added) {
		ourTaint(node).Value = strings.Join(append(all, added), ".")
	}
}
