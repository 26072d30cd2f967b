package harness

import (
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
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

// Kubernetes is as much of an API server as the provider uses, under the role that
// installers give the autoscaler. It has no streaming lists.
type Kubernetes struct {
	mu sync.Mutex
	store
	outage Outage
	// outageChanged is when an outage last began or ended.
	outageChanged time.Time
	watchLag      time.Duration
	// conflicts is how many of the next updates of Nodes lose against another writer.
	conflicts int
	// given holds each Node as a test last put it.
	given map[string]*corev1.Node
	// replicas is how many pods each workload should have.
	replicas map[string]int32

	events  []corev1.Event
	updates []NodeUpdate
	// evictions holds those that the Cluster has not yet acted on.
	evictions []evictionRequest
	// written tells the Cluster that the provider has changed something.
	written chan struct{}
}

// NodeUpdate is a change that the provider made to a Node.
type NodeUpdate struct {
	Time          time.Time
	Before, After *corev1.Node
}

// dropErrorPause removes the pause that client-go makes after an error. It counts from
// a time that all tests share, and so would last for years of one test's virtual time.
var dropErrorPause = sync.OnceFunc(func() { utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1] })

func newKubernetes() *Kubernetes {
	k := &Kubernetes{store: newStore(), given: map[string]*corev1.Node{}, replicas: map[string]int32{}, written: make(chan struct{}, 1)}
	k.put(namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: ClusterUID}})
	return k
}

// ConnectKubernetes gives the next provider access to a cluster with no Nodes.
func (w *World) ConnectKubernetes() *Kubernetes {
	dropErrorPause()
	w.Kubernetes = newKubernetes()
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

// lock is used as `defer k.lock().Unlock()`.
func (k *Kubernetes) lock() *sync.Mutex {
	k.mu.Lock()
	return &k.mu
}

// SetOutage begins or ends an outage.
func (k *Kubernetes) SetOutage(outage Outage) {
	defer k.lock().Unlock()
	k.outage, k.outageChanged = outage, time.Now()
	for _, t := range k.tables {
		t.wake()
	}
}

// SetWatchLag delays the events of all watches, so that the autoscaler sees a change before the provider does.
func (k *Kubernetes) SetWatchLag(lag time.Duration) {
	defer k.lock().Unlock()
	k.watchLag = lag
}

// SetConflicts has another writer change a Node just before each of the provider's next n updates.
func (k *Kubernetes) SetConflicts(n int) {
	defer k.lock().Unlock()
	k.conflicts = n
}

// workedSince also asks for the minute before, in which a client may still be pausing after an outage.
func (k *Kubernetes) workedSince(then time.Time) bool {
	defer k.lock().Unlock()
	return k.outage == Working && k.outageChanged.Before(then.Add(-time.Minute))
}

// Put adds or replaces a Node. Putting the same Node again changes only its readiness,
// so that what the provider wrote on it stays.
func (k *Kubernetes) Put(node *corev1.Node, ready corev1.ConditionStatus) {
	defer k.lock().Unlock()
	old, repeated := k.node(node.Name), reflect.DeepEqual(k.given[node.Name], node)
	k.given[node.Name] = node.DeepCopy()
	if old != nil && repeated {
		if readiness(old) == ready {
			return
		}
		node = old
	}
	node = node.DeepCopy()
	node.UID, node.CreationTimestamp, node.Status.Conditions = types.UID(node.Name), metav1.Now(), nil
	if old != nil {
		node.CreationTimestamp, node.Status.Conditions = old.CreationTimestamp, old.Status.Conditions
	}
	setReadiness(node, ready)
	k.put(nodes, node)
}

// Remove deletes a Node.
func (k *Kubernetes) Remove(name string) { k.erase(nodes, name) }

// Node returns a Node as it is now, or nil. The caller must not change it.
func (k *Kubernetes) Node(name string) *corev1.Node {
	defer k.lock().Unlock()
	return k.node(name)
}

// ready is false only for a Node that was put as anything else.
func (k *Kubernetes) ready(name string) bool {
	node := k.Node(name)
	return node == nil || readiness(node) == corev1.ConditionTrue
}

// Events returns the Events that the provider has written.
func (k *Kubernetes) Events() []corev1.Event {
	defer k.lock().Unlock()
	return slices.Clone(k.events)
}

// NodeUpdates returns the provider's changes to Nodes, oldest first.
func (k *Kubernetes) NodeUpdates() []NodeUpdate {
	defer k.lock().Unlock()
	return slices.Clone(k.updates)
}

func (k *Kubernetes) save(kind resourceName, o object) {
	defer k.lock().Unlock()
	k.put(kind, o)
}

func (k *Kubernetes) erase(kind resourceName, name string) {
	defer k.lock().Unlock()
	k.remove(kind, name)
}

// edit changes a copy of an object, if it exists, and stores that.
func edit[T object](k *Kubernetes, kind resourceName, name string, change func(T)) {
	defer k.lock().Unlock()
	if old := k.tables[kind].objects[name]; old != nil {
		changed := old.DeepCopyObject().(T)
		change(changed)
		k.put(kind, changed)
	}
}

func readiness(node *corev1.Node) corev1.ConditionStatus { return node.Status.Conditions[0].Status }

func setReadiness(node *corev1.Node, ready corev1.ConditionStatus) {
	if len(node.Status.Conditions) == 0 || readiness(node) != ready {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.Now()}}
	}
}
