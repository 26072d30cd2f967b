package kube

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
)

// maxMessage is the API server's limit for newer Events.
const maxMessage = 1024

// Event is one notice for the cluster's operators.
type Event struct {
	// About is the autoscaler's status ConfigMap by default, where its own Events are too.
	About           *corev1.ObjectReference
	Warning         bool
	Reason, Message string
}

// Recorder writes Events in the background, and retries.
type Recorder struct {
	recorder record.EventRecorder
	status   *corev1.ObjectReference
}

// NewRecorder returns a Recorder that works until ctx ends.
func NewRecorder(ctx context.Context, client rest.Interface, namespace string) *Recorder {
	// All pools' Events are about one object, so the default filter would drop a burst of them.
	byMessage := record.CorrelatorOptions{SpamKeyFunc: func(e *corev1.Event) string { return e.InvolvedObject.Name + e.Message }}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(byMessage))
	broadcaster.StartRecordingToSink(sink{ctx, client})
	return &Recorder{
		recorder: broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: "hcloud-autoscaler"}),
		status:   &corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: "cluster-autoscaler-status"},
	}
}

// Record queues the Event.
func (r *Recorder) Record(e Event) {
	kind := corev1.EventTypeNormal
	if e.Warning {
		kind = corev1.EventTypeWarning
	}
	r.recorder.Event(cmp.Or(e.About, r.status), kind, e.Reason, strings.ToValidUTF8(e.Message[:min(len(e.Message), maxMessage)], ""))
}

// sink stands in for the typed client, which would link in every API group.
type sink struct {
	ctx    context.Context
	client rest.Interface
}

func (s sink) Create(e *corev1.Event) (*corev1.Event, error) {
	return s.send(s.client.Post().Body(e), e)
}

func (s sink) Update(e *corev1.Event) (*corev1.Event, error) {
	return s.send(s.client.Put().Name(e.Name).Body(e), e)
}

func (s sink) Patch(e *corev1.Event, patch []byte) (*corev1.Event, error) {
	return s.send(s.client.Patch(types.StrategicMergePatchType).Name(e.Name).Body(patch), e)
}

func (s sink) send(request *rest.Request, e *corev1.Event) (*corev1.Event, error) {
	ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
	defer cancel()
	stored := &corev1.Event{}
	return stored, request.Namespace(e.Namespace).Resource("events").Do(ctx).Into(stored)
}

// NodeReference has the name as the UID, as the kubelet's Events do, so that kubectl describe finds it.
func NodeReference(name string) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, UID: types.UID(name)}
}
