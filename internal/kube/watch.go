package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// Handler hears from a watch.
type Handler[T any] struct {
	// Listed gets all objects, whenever the watch begins anew.
	Listed           func([]T)
	Changed, Deleted func(T)
	// Alive is called for each bookmark, by which a quiet watch shows that it works.
	Alive func()
}

func follow(ctx context.Context, source cache.ListerWatcher, kind runtime.Object, to cache.ReflectorStore) {
	cache.NewReflectorWithOptions(source, kind, to, cache.ReflectorOptions{}).RunWithContext(ctx)
}

// store passes summaries on and keeps nothing, where an informer would hold a second copy.
type store[Object runtime.Object, Summary any] struct {
	Handler[Summary]
	trim      func(Object)
	summarize func(Object) Summary
}

func (s store[Object, _]) Add(obj any) error { return s.Update(obj) }

func (s store[Object, _]) Update(obj any) error {
	s.Changed(s.summarize(obj.(Object)))
	return nil
}

func (s store[Object, _]) Delete(obj any) error {
	s.Deleted(s.summarize(obj.(Object)))
	return nil
}

func (s store[Object, Summary]) Replace(objs []any, _ string) error {
	summaries := make([]Summary, len(objs))
	for i, obj := range objs {
		summaries[i] = s.summarize(obj.(Object))
	}
	s.Listed(summaries)
	return nil
}

func (s store[_, _]) Bookmark(string) error {
	s.Alive()
	return nil
}

func (store[_, _]) Resync() error { return nil }

// Transformer trims the objects of a streamed list, which the reflector collects.
func (s store[Object, _]) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) {
		s.trim(obj.(Object))
		return obj, nil
	}
}
