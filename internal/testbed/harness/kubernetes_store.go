package harness

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// resourceName is a resource as a path names it.
type resourceName string

const (
	nodes      resourceName = "nodes"
	pods       resourceName = "pods"
	namespaces resourceName = "namespaces"
	volumes    resourceName = "persistentvolumes"
	claims     resourceName = "persistentvolumeclaims"
	daemonSets resourceName = "daemonsets"
	csiNodes   resourceName = "csinodes"
	budgets    resourceName = "poddisruptionbudgets"
)

// served holds each resource that the autoscaler's role may read. Those without a constant stay empty.
var served = map[resourceName]struct{ apiVersion, kind, verbs string }{
	nodes:               {"v1", "Node", "get list watch update"},
	pods:                {"v1", "Pod", "get list watch"},
	namespaces:          {"v1", "Namespace", "list watch"},
	volumes:             {"v1", "PersistentVolume", "get list watch"},
	claims:              {"v1", "PersistentVolumeClaim", "get list watch"},
	daemonSets:          {"apps/v1", "DaemonSet", "get list watch"},
	csiNodes:            {"storage.k8s.io/v1", "CSINode", "get list watch"},
	budgets:             {"policy/v1", "PodDisruptionBudget", "list watch"},
	"volumeattachments": {"storage.k8s.io/v1", "VolumeAttachment", "get list watch"},
	"leases":            {"coordination.k8s.io/v1", "Lease", "get"},
}

// object is never changed once it is stored, so it may be read without the lock.
type object interface {
	metav1.Object
	runtime.Object
}

// change has no before for a new object, and no after for a deleted one.
type change struct {
	version       int
	before, after object
}

// table holds the objects of one resource by name, which is unique across namespaces here.
type table struct {
	objects map[string]object
	history []change
	// changed is closed and replaced whenever a watch may have more to send.
	changed chan struct{}
}

func (t *table) wake() {
	close(t.changed)
	t.changed = make(chan struct{})
}

type store struct {
	version int
	tables  map[resourceName]*table
	// unsent holds the rest of each paged list by its continue token.
	unsent []page
}

func newStore() store {
	s := store{tables: map[resourceName]*table{}}
	for kind := range served {
		s.tables[kind] = &table{objects: map[string]object{}, changed: make(chan struct{})}
	}
	return s
}

func (s *store) put(kind resourceName, o object) {
	t := s.tables[kind]
	s.record(t, t.objects[o.GetName()], o)
	o.SetResourceVersion(strconv.Itoa(s.version))
	o.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(served[kind].apiVersion, served[kind].kind))
	t.objects[o.GetName()] = o
}

func (s *store) remove(kind resourceName, name string) {
	if t := s.tables[kind]; t.objects[name] != nil {
		s.record(t, t.objects[name], nil)
		delete(t.objects, name)
	}
}

func (s *store) record(t *table, before, after object) {
	s.version++
	t.history = append(t.history, change{s.version, before, after})
	t.wake()
}

func (s *store) node(name string) *corev1.Node {
	node, _ := s.tables[nodes].objects[name].(*corev1.Node)
	return node
}
