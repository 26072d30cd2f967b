package kube

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

const (
	// subject is where the autoscaler puts its own Events, so ours show beside them.
	subject      = "cluster-autoscaler-status"
	eventTimeout = 10 * time.Second
	// maxMessage is the API server's limit for newer Events.
	maxMessage = 1024
)

// Event is one notice for the cluster's operators.
type Event struct {
	Warning         bool
	Reason, Message string
}

// Record writes the Event in namespace.
func Record(ctx context.Context, client rest.Interface, namespace string, e Event) error {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "hcloud-autoscaler.", Namespace: namespace},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: subject},
		Source:         corev1.EventSource{Component: "hcloud-autoscaler"},
		Type:           corev1.EventTypeNormal,
		Reason:         e.Reason,
		Message:        strings.ToValidUTF8(e.Message[:min(len(e.Message), maxMessage)], ""),
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}
	if e.Warning {
		event.Type = corev1.EventTypeWarning
	}
	ctx, cancel := context.WithTimeout(ctx, eventTimeout)
	defer cancel()
	if err := client.Post().Namespace(namespace).Resource("events").Body(event).Do(ctx).Error(); err != nil {
		return fmt.Errorf("write Event %s: %w", e.Reason, err)
	}
	return nil
}
