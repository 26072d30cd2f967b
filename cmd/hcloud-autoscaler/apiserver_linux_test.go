package main

import (
	"encoding/json"
	"net/http"
	"path"
	"strconv"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
)

// apiServer stands in for Kubernetes. It holds a collection for each resource.
type apiServer map[string]*collection

// collection makes its objects as they are listed.
type collection struct {
	// emptyList is a list of the objects' kind.
	emptyList runtime.Object
	size      int
	object    func(i int) runtime.Object

	// lists counts those that were read to their end.
	lists, watches atomic.Int32
}

func (s apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch c := s[path.Base(r.URL.Path)]; {
	case c == nil:
		http.NotFound(w, r)
	case r.URL.Query().Has("watch"):
		c.watch(w, r)
	default:
		c.list(w, r)
	}
}

// relisted reports whether every collection has been listed twice, and is watched again.
func (s apiServer) relisted() bool {
	for _, c := range s {
		if c.lists.Load() < 2 || c.watches.Load() < 2 {
			return false
		}
	}
	return true
}

// list ignores the limit at resource version 0, as the API server's cache does.
func (c *collection) list(w http.ResponseWriter, r *http.Request) {
	query, page := r.URL.Query(), c.emptyList.DeepCopyObject()
	from, _ := strconv.Atoi(query.Get("continue"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	end, header := c.size, page.(metav1.ListInterface)
	header.SetResourceVersion("1")
	if limit > 0 && from+limit < end && query.Get("resourceVersion") != "0" {
		end = from + limit
		header.SetContinue(strconv.Itoa(end))
	}
	var objects []runtime.Object
	for i := from; i < end; i++ {
		objects = append(objects, c.object(i))
	}
	if err := meta.SetList(page, objects); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
	if protobuf.NewSerializer(nil, nil).Encode(page, w) == nil && end == c.size {
		c.lists.Add(1)
	}
}

// watch lets the first watch expire, since memory peaks when a new list is read while the old one is held.
func (c *collection) watch(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if c.watches.Add(1) == 1 {
		expired := apierrors.NewResourceExpired("too old resource version").Status()
		expired.TypeMeta = coreKind("Status")
		_ = json.NewEncoder(w).Encode(metav1.WatchEvent{Type: "ERROR", Object: runtime.RawExtension{Object: &expired}})
		return
	}
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

func coreKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.Version, Kind: kind}
}
