package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// ClusterUID is the UID of the kube-system namespace.
const ClusterUID = "0b6c1f0e-5a7d-4c1e-9d3a-2f8e7b6a5c4d"

// Outage is a way in which Kubernetes fails the provider.
type Outage string

// The outages.
const (
	Working     Outage = ""
	Unreachable Outage = "unreachable"
	Refusing    Outage = "refusing"
	// Silent answers no request.
	Silent Outage = "silent"
	// FrozenWatch answers lists, and keeps watches open without an event.
	FrozenWatch Outage = "frozen watch"
)

// Kubernetes is as much of an API server as the provider uses. It has no streaming lists.
type Kubernetes struct {
	mu     sync.Mutex
	outage Outage
	// outageChanged is when an outage last began or ended.
	outageChanged time.Time
	nodes         map[string]*corev1.Node
	pods          map[string]*corev1.Pod
	// history holds the changes of Nodes and of pods with no node.
	history []change
	budgets []policyv1.PodDisruptionBudget
	// changed is closed and replaced whenever a watch may have more to send.
	changed chan struct{}
	events  []corev1.Event
}

// change is one line of a watch.
type change struct {
	Type   watch.EventType `json:"type"`
	Object metav1.Object   `json:"object"`
}

// dropErrorPause removes the pause that client-go makes after an error. It counts from
// a time that all tests share, and so would last for years of one test's virtual time.
var dropErrorPause = sync.OnceFunc(func() { utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1] })

// ConnectKubernetes gives the next provider access to a cluster with no Nodes.
func (w *World) ConnectKubernetes() *Kubernetes {
	dropErrorPause()
	w.Kubernetes = &Kubernetes{nodes: map[string]*corev1.Node{}, pods: map[string]*corev1.Pod{}, changed: make(chan struct{})}
	scheme := runtime.NewScheme()
	w.NoError(corev1.AddToScheme(scheme))
	client, err := rest.RESTClientFor(&rest.Config{
		Host: "https://kubernetes.invalid", APIPath: "/api", Transport: w.Kubernetes, QPS: -1,
		ContentConfig: rest.ContentConfig{
			GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
		},
	})
	w.NoError(err)
	w.CoreV1 = client
	return w.Kubernetes
}

// SetOutage begins or ends an outage.
func (k *Kubernetes) SetOutage(outage Outage) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.outage, k.outageChanged = outage, time.Now()
	k.wake()
}

func (k *Kubernetes) working() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.outage == Working
}

// workedSince also asks for the minute before, in which a client may still be pausing after an outage.
func (k *Kubernetes) workedSince(then time.Time) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.outage == Working && k.outageChanged.Before(then.Add(-time.Minute))
}

// Put adds or changes a Node.
func (k *Kubernetes) Put(node *corev1.Node, ready corev1.ConditionStatus) {
	k.mu.Lock()
	defer k.mu.Unlock()
	node = node.DeepCopy()
	node.TypeMeta, node.CreationTimestamp = metav1.TypeMeta{Kind: "Node", APIVersion: "v1"}, metav1.Now()
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.Now()}}
	if old := k.nodes[node.Name]; old != nil {
		node.CreationTimestamp = old.CreationTimestamp
		if old.Status.Conditions[0].Status == ready {
			if reflect.DeepEqual(old.Spec, node.Spec) && maps.Equal(old.Annotations, node.Annotations) {
				return
			}
			node.Status.Conditions = old.Status.Conditions
		}
	}
	k.nodes[node.Name] = node
	k.record(watch.Modified, node)
}

// ready is false only for a Node that was put as anything else.
func (k *Kubernetes) ready(name string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.nodes[name] == nil || k.nodes[name].Status.Conditions[0].Status == corev1.ConditionTrue
}

// Remove deletes a Node.
func (k *Kubernetes) Remove(name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if node := k.nodes[name]; node != nil {
		delete(k.nodes, name)
		k.record(watch.Deleted, node.DeepCopy())
	}
}

// Events returns the Events that the provider has written.
func (k *Kubernetes) Events() []corev1.Event {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.events)
}

func (k *Kubernetes) putPod(p *Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	old := k.pods[p.Name]
	if old != nil && old.Spec.NodeName == p.NodeName() {
		return
	}
	if k.pods[p.Name] = p.Object(); p.host == nil {
		k.record(watch.Modified, p.Object())
	} else if old != nil && old.Spec.NodeName == "" {
		k.record(watch.Deleted, old.DeepCopy())
	}
}

func (k *Kubernetes) removePod(name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if old := k.pods[name]; old != nil && old.Spec.NodeName == "" {
		k.record(watch.Deleted, old.DeepCopy())
	}
	delete(k.pods, name)
}

// SetBudget puts all pods under a disruption budget that allows so many evictions.
func (k *Kubernetes) SetBudget(allowed int32) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.budgets = []policyv1.PodDisruptionBudget{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "budget"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}, Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	}}
}

func (k *Kubernetes) record(what watch.EventType, object metav1.Object) {
	k.history = append(k.history, change{what, object})
	object.SetResourceVersion(k.version())
	k.wake()
}

// version starts at 1, since 0 means "any" to a client.
func (k *Kubernetes) version() string { return strconv.Itoa(len(k.history) + 1) }

func (k *Kubernetes) wake() {
	close(k.changed)
	k.changed = make(chan struct{})
}

// RoundTrip answers one request.
func (k *Kubernetes) RoundTrip(r *http.Request) (*http.Response, error) {
	k.mu.Lock()
	outage := k.outage
	k.mu.Unlock()
	switch query := r.URL.Query(); {
	case outage == Unreachable:
		return nil, errors.New("no route to host")
	case outage == Silent:
		<-r.Context().Done()
		return nil, r.Context().Err()
	case outage == Refusing, query.Has("sendInitialEvents"):
		return reply(r, http.StatusForbidden, &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Message: "forbidden"})
	case query.Has("watch"):
		version, err := strconv.Atoi(cmp.Or(query.Get("resourceVersion"), "1"))
		body, stream := io.Pipe()
		go k.stream(r.Context(), strings.HasSuffix(r.URL.Path, "/pods"), version-1, stream)
		return respond(r, http.StatusOK, body), err
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case r.Method != http.MethodGet:
		var event corev1.Event
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
			return nil, err
		}
		k.events = append(k.events, event)
		return reply(r, http.StatusCreated, &event)
	case strings.HasSuffix(r.URL.Path, "/poddisruptionbudgets"):
		return reply(r, http.StatusOK, &policyv1.PodDisruptionBudgetList{Items: k.budgets})
	case strings.HasSuffix(r.URL.Path, "/pods"):
		selector, err := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
		if err != nil {
			return nil, err
		}
		list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: k.version()}}
		for _, name := range slices.Sorted(maps.Keys(k.pods)) {
			if pod := k.pods[name]; selector.Matches(fields.Set{"spec.nodeName": pod.Spec.NodeName, "status.phase": string(pod.Status.Phase)}) {
				list.Items = append(list.Items, *pod)
			}
		}
		return reply(r, http.StatusOK, list)
	case k.pods[path.Base(r.URL.Path)] != nil:
		return reply(r, http.StatusOK, k.pods[path.Base(r.URL.Path)].DeepCopy())
	case strings.HasPrefix(r.URL.Path, "/apis/"):
		return reply(r, http.StatusOK, &metav1.List{})
	case k.nodes[path.Base(r.URL.Path)] != nil:
		return reply(r, http.StatusOK, k.nodes[path.Base(r.URL.Path)].DeepCopy())
	case strings.HasSuffix(r.URL.Path, "/namespaces"):
		return reply(r, http.StatusOK, &corev1.NamespaceList{Items: []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "kube-system", UID: ClusterUID}}}})
	}
	list := &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: k.version()}}
	for _, name := range slices.Sorted(maps.Keys(k.nodes)) {
		list.Items = append(list.Items, *k.nodes[name])
	}
	return reply(r, http.StatusOK, list)
}

func (k *Kubernetes) stream(ctx context.Context, pods bool, sent int, to *io.PipeWriter) {
	defer to.Close()
	bookmarks := time.NewTicker(time.Minute)
	defer bookmarks.Stop()
	for ctx.Err() == nil {
		k.mu.Lock()
		due, changed := k.history[sent:], k.changed
		if k.outage != Working {
			due = nil
		}
		k.mu.Unlock()
		for _, c := range due {
			if _, isPod := c.Object.(*corev1.Pod); isPod == pods {
				_ = json.NewEncoder(to).Encode(c) // It fails only once the client has gone.
			}
			sent++
		}
		select {
		case <-changed:
		case <-bookmarks.C:
			if k.working() && !pods {
				node := &corev1.Node{TypeMeta: metav1.TypeMeta{Kind: "Node", APIVersion: "v1"}, ObjectMeta: metav1.ObjectMeta{ResourceVersion: strconv.Itoa(sent + 1)}}
				_ = json.NewEncoder(to).Encode(change{watch.Bookmark, node})
			}
		case <-ctx.Done():
		}
	}
}

func reply(r *http.Request, code int, object runtime.Object) (*http.Response, error) {
	object.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(reflect.TypeOf(object).Elem().Name()))
	body, err := json.Marshal(object)
	return respond(r, code, io.NopCloser(bytes.NewReader(body))), err
}

func respond(r *http.Request, code int, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: body, Request: r}
}
