package kube

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

const (
	// requestTimeout is for one request, or one page of a list.
	requestTimeout = 10 * time.Second
	// watchSilence is how long a watch may be silent before it is opened anew. A sound one gets a bookmark each minute.
	watchSilence = 150 * time.Second
	// longestPause is the longest wait after a list or a watch has failed.
	longestPause = 30 * time.Second
)

// Handler hears from a watch.
type Handler[T any] struct {
	// Listed gets all objects, whenever the watch begins anew.
	Listed           func([]T)
	Changed, Deleted func(T)
	// Alive is called for each bookmark, by which a quiet watch shows that it works.
	Alive func()
}

// Query names the objects of a list.
type Query struct {
	Resource, Namespace string
	Fields, Labels      string
	// PerPage bounds how many whole objects are in memory at once.
	PerPage int64
}

func (q Query) request(client rest.Interface, options metav1.ListOptions) *rest.Request {
	options.FieldSelector, options.LabelSelector = q.Fields, q.Labels
	return client.Get().NamespaceIfScoped(q.Namespace, q.Namespace != "").Resource(q.Resource).VersionedParams(&options, metav1.ParameterCodec)
}

// List reads the objects as they are now, past any cache of the API server, and keeps what summarize makes of each.
func List[Object runtime.Object, Summary any](ctx context.Context, client rest.Interface, q Query, summarize func(Object) Summary) (all []Summary, resourceVersion string, err error) {
	for next := ""; ; {
		pageCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		page, err := q.request(client, metav1.ListOptions{Limit: q.PerPage, Continue: next}).Do(pageCtx).Get()
		cancel()
		if err == nil {
			err = meta.EachListItemWithAlloc(page, func(object runtime.Object) error {
				all = append(all, summarize(object.(Object)))
				return nil
			})
		}
		if err != nil {
			return nil, "", fmt.Errorf("list %s: %w", q.Resource, err)
		}
		list := page.(metav1.ListInterface)
		if next = list.GetContinue(); next == "" {
			return all, list.GetResourceVersion(), nil
		}
	}
}

// follow feeds the handler until ctx ends, and retries by itself. It stands in for
// a reflector, which holds every whole object of a list in memory at once.
func follow[Object runtime.Object, Summary any](ctx context.Context, client rest.Interface, q Query, summarize func(Object) Summary, handler Handler[Summary]) {
	pause := wait.Backoff{Duration: time.Second, Factor: 2, Steps: math.MaxInt32, Cap: longestPause}.DelayWithReset(clock.RealClock{}, 5*time.Minute)
	_ = pause.Until(ctx, true, true, func(ctx context.Context) (bool, error) { // It ends only with ctx.
		all, version, err := List(ctx, client, q, summarize)
		if err == nil {
			handler.Listed(all)
		}
		for err == nil {
			version, err = watchFrom(ctx, client, q, version, summarize, handler)
		}
		klog.FromContext(ctx).V(2).Info("Listing again", "resource", q.Resource, "cause", err.Error())
		return false, nil
	})
}

// watchFrom passes events on until the watch ends or falls silent, and returns the version to go on from.
func watchFrom[Object runtime.Object, Summary any](ctx context.Context, client rest.Interface, q Query, version string, summarize func(Object) Summary, handler Handler[Summary]) (string, error) {
	watchCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence, began := time.AfterFunc(watchSilence, cancel), time.Now()
	defer silence.Stop()
	watcher, err := q.request(client, metav1.ListOptions{Watch: true, AllowWatchBookmarks: true, ResourceVersion: version}).Watch(watchCtx)
	if err != nil {
		return "", err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		silence.Reset(watchSilence)
		switch event.Type {
		case watch.Error:
			return "", apierrors.FromObject(event.Object)
		case watch.Bookmark:
			handler.Alive()
		case watch.Deleted:
			handler.Deleted(summarize(event.Object.(Object)))
		case watch.Added, watch.Modified:
			handler.Changed(summarize(event.Object.(Object)))
		}
		version = event.Object.(metav1.Object).GetResourceVersion()
	}
	if time.Since(began) < time.Second {
		return "", errors.New("the watch ended at once")
	}
	return version, ctx.Err()
}
