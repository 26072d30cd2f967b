package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sort"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
)

// page is a list, or a part of one.
type page struct {
	metav1.TypeMeta
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []object        `json:"items"`
}

// watchEvent is one line of a watch.
type watchEvent struct {
	Type   watch.EventType `json:"type"`
	Object object          `json:"object"`
}

// filter is false for nil.
type filter func(object) bool

func (r request) filter() (filter, error) {
	query := r.URL.Query()
	byField, fieldErr := fields.ParseSelector(query.Get("fieldSelector"))
	byLabel, labelErr := labels.Parse(query.Get("labelSelector"))
	if err := cmp.Or(fieldErr, labelErr); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return func(o object) bool {
		if o == nil || (r.namespace != "" && o.GetNamespace() != r.namespace) {
			return false
		}
		return byLabel.Matches(labels.Set(o.GetLabels())) && (byField.Empty() || byField.Matches(fieldsOf(o)))
	}, nil
}

func fieldsOf(o object) fields.Set {
	set := fields.Set{"metadata.name": o.GetName(), "metadata.namespace": o.GetNamespace()}
	if pod, ok := o.(*corev1.Pod); ok {
		set["spec.nodeName"], set["status.phase"] = pod.Spec.NodeName, string(pod.Status.Phase)
	}
	return set
}

// list serves all pages from the moment of the first. At version 0 it ignores the limit, as the real server's cache does.
func (k *Kubernetes) list(r request) (*http.Response, error) {
	query := r.URL.Query()
	list, err := k.remainder(r)
	if err != nil {
		return nil, err
	}
	limit, _ := strconv.Atoi(query.Get("limit")) // Zero is no limit.
	if limit > 0 && limit < len(list.Items) && query.Get("resourceVersion") != "0" {
		rest := list
		list.Items, rest.Items = list.Items[:limit], list.Items[limit:]
		list.Metadata.Continue = strconv.Itoa(len(k.unsent))
		k.unsent = append(k.unsent, rest)
	}
	return reply(r.Request, http.StatusOK, list)
}

// remainder returns all that a list has yet to send.
func (k *Kubernetes) remainder(r request) (page, error) {
	if token := r.URL.Query().Get("continue"); token != "" {
		at, err := strconv.Atoi(token)
		if err != nil || at < 0 || at >= len(k.unsent) {
			return page{}, apierrors.NewBadRequest("unknown continue token")
		}
		return k.unsent[at], nil
	}
	matches, err := r.filter()
	if err != nil {
		return page{}, err
	}
	list := page{
		TypeMeta: metav1.TypeMeta{APIVersion: r.apiVersion, Kind: served[r.kind].kind + "List"},
		Metadata: metav1.ListMeta{ResourceVersion: strconv.Itoa(k.version)}, Items: []object{},
	}
	for _, o := range k.tables[r.kind].objects {
		if matches(o) {
			list.Items = append(list.Items, o)
		}
	}
	slices.SortFunc(list.Items, func(a, b object) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return list, nil
}

func (k *Kubernetes) watch(r request) (*http.Response, error) {
	matches, err := r.filter()
	if err != nil {
		return nil, err
	}
	version, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion")) // Without one, the whole history is sent.
	body, to := io.Pipe()
	context.AfterFunc(r.Context(), func() { to.CloseWithError(io.EOF) })
	go k.stream(r, matches, version, json.NewEncoder(to))
	return respond(r.Request, http.StatusOK, body), nil
}

// stream sends the changes after a version, until the client has gone.
func (k *Kubernetes) stream(r request, matches filter, sent int, to *json.Encoder) {
	bookmarks := time.NewTicker(time.Minute)
	defer bookmarks.Stop()
	for bookmark := false; ; {
		k.mu.Lock()
		t, working, lag, version := k.tables[r.kind], k.outage == Working, k.watchLag, k.version
		due, changed := t.history[sort.Search(len(t.history), func(i int) bool { return t.history[i].version > sent }):], t.changed
		k.mu.Unlock()
		if working {
			events := eventsOf(due, matches)
			if sent = version; bookmark {
				events = append(events, watchEvent{watch.Bookmark, &metav1.PartialObjectMetadata{
					TypeMeta:   metav1.TypeMeta{APIVersion: r.apiVersion, Kind: served[r.kind].kind},
					ObjectMeta: metav1.ObjectMeta{ResourceVersion: strconv.Itoa(sent)},
				}})
			}
			if slices.ContainsFunc(events, func(e watchEvent) bool { return to.Encode(e) != nil }) {
				return
			}
		}
		select {
		case <-changed:
			bookmark = false
		case <-bookmarks.C:
			bookmark = true
		case <-r.Context().Done():
			return
		}
		select {
		case <-time.After(lag):
		case <-r.Context().Done():
			return
		}
	}
}

// eventsOf reports an object that stops matching as deleted.
func eventsOf(changes []change, matches filter) (events []watchEvent) {
	for _, c := range changes {
		switch before, after := matches(c.before), matches(c.after); {
		case before && after:
			events = append(events, watchEvent{watch.Modified, c.after})
		case after:
			events = append(events, watchEvent{watch.Added, c.after})
		case before:
			last := c.before.DeepCopyObject().(object)
			last.SetResourceVersion(strconv.Itoa(c.version))
			events = append(events, watchEvent{watch.Deleted, last})
		}
	}
	return events
}
