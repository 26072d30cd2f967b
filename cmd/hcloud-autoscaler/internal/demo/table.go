package demo

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// object is never changed once it is in a table.
type object interface {
	metav1.Object
	runtime.Object
}

// table holds the objects of one kind. Its resource version is the length of its history.
type table[T object] struct {
	kind    string
	objects map[string]T
	history []change[T]
}

// change is one line of a watch.
type change[T object] struct {
	Type   watch.EventType `json:"type"`
	Object T               `json:"object"`
}

func newTable[T object](kind string) table[T] { return table[T]{kind: kind, objects: map[string]T{}} }

func (t *table[T]) put(o T) {
	o.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(t.kind))
	o.SetResourceVersion(strconv.Itoa(len(t.history) + 1))
	event := watch.Added
	if _, exists := t.objects[o.GetName()]; exists {
		event = watch.Modified
	}
	t.objects[o.GetName()] = o
	t.history = append(t.history, change[T]{event, o})
}

func (t *table[T]) remove(name string) {
	if o, exists := t.objects[name]; exists {
		delete(t.objects, name)
		t.history = append(t.history, change[T]{watch.Deleted, o})
	}
}

func (t *table[T]) sorted() []T {
	return slices.SortedFunc(maps.Values(t.objects), func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
}
