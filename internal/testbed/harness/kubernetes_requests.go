package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// request is what a path and a method ask for.
type request struct {
	*http.Request
	verb, apiVersion             string
	kind                         resourceName
	namespace, name, subresource string
}

func parseRequest(r *http.Request) request {
	req := request{Request: r}
	parts := append(strings.Split(strings.Trim(r.URL.Path, "/"), "/"), make([]string, 7)...)
	if parts[0] == "apis" {
		req.apiVersion, parts = parts[1]+"/"+parts[2], parts[3:]
	} else {
		req.apiVersion, parts = parts[1], parts[2:]
	}
	if parts[0] == string(namespaces) && parts[2] != "" {
		req.namespace, parts = parts[1], parts[2:]
	}
	req.kind, req.name, req.subresource = resourceName(parts[0]), parts[1], parts[2]
	switch {
	case r.Method == http.MethodPut:
		req.verb = "update"
	case r.Method == http.MethodPost:
		req.verb = "create"
	case r.Method != http.MethodGet:
		req.verb = strings.ToLower(r.Method)
	case r.URL.Query().Has("watch"):
		req.verb = "watch"
	case req.name == "":
		req.verb = "list"
	default:
		req.verb = "get"
	}
	return req
}

func (r request) allowed() bool {
	rule := served[r.kind]
	return r.subresource == "" && r.apiVersion == rule.apiVersion && slices.Contains(strings.Fields(rule.verbs), r.verb)
}

func (r request) resource() schema.GroupResource {
	return schema.GroupResource{Resource: string(r.kind)}
}

// RoundTrip answers one request.
func (k *Kubernetes) RoundTrip(r *http.Request) (*http.Response, error) {
	k.mu.Lock()
	outage := k.outage
	k.mu.Unlock()
	switch {
	case r.Context().Err() != nil:
		return nil, r.Context().Err()
	case outage == Unreachable:
		return nil, errors.New("no route to host")
	case outage == Silent:
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	response, err := k.serve(parseRequest(r), outage == Refusing)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status := refusal.Status()
		status.TypeMeta = metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}
		return reply(r, int(status.Code), status)
	}
	return response, err
}

func (k *Kubernetes) serve(r request, refusing bool) (*http.Response, error) {
	defer k.lock().Unlock()
	forbidden := apierrors.NewForbidden(r.resource(), r.name, fmt.Errorf("the role cannot %s it", r.verb))
	switch {
	case refusing, r.URL.Query().Has("sendInitialEvents"):
		return nil, forbidden
	case r.kind == "events" && (r.verb == "create" || r.verb == "patch"):
		return k.createEvent(r)
	case r.kind == pods && r.subresource == "eviction" && r.verb == "create":
		return k.createEviction(r)
	case !r.allowed():
		return nil, forbidden
	case r.verb == "watch":
		return k.watch(r)
	case r.verb == "list":
		return k.list(r)
	}
	found := k.tables[r.kind].objects[r.name]
	switch {
	case found == nil || found.GetNamespace() != r.namespace:
		return nil, apierrors.NewNotFound(r.resource(), r.name)
	case r.verb == "update":
		return k.updateNode(r)
	}
	return reply(r.Request, http.StatusOK, found)
}

func (k *Kubernetes) createEvent(r request) (*http.Response, error) {
	event, err := decode[corev1.Event](r)
	if err != nil {
		return nil, err
	}
	event.TypeMeta = metav1.TypeMeta{Kind: "Event", APIVersion: "v1"}
	k.events = append(k.events, *event)
	return reply(r.Request, http.StatusCreated, event)
}

// updateNode overwrites the Node if the request names no version, as the real server does.
func (k *Kubernetes) updateNode(r request) (*http.Response, error) {
	node, err := decode[corev1.Node](r)
	if err != nil {
		return nil, err
	}
	if k.conflicts > 0 {
		k.conflicts--
		k.put(nodes, k.node(r.name).DeepCopy())
	}
	old := k.node(r.name)
	if node.ResourceVersion != "" && node.ResourceVersion != old.ResourceVersion {
		return nil, apierrors.NewConflict(r.resource(), r.name, errors.New("the Node has changed"))
	}
	if node.Name != r.name || (old.Spec.ProviderID != "" && node.Spec.ProviderID != old.Spec.ProviderID) {
		return nil, apierrors.NewBadRequest("a Node's name and provider id cannot change")
	}
	for i, taint := range node.Spec.Taints {
		if slices.ContainsFunc(node.Spec.Taints[:i], func(other corev1.Taint) bool { return taint.MatchTaint(&other) }) {
			return nil, apierrors.NewBadRequest("the Node has two taints " + taint.Key)
		}
	}
	node.UID, node.CreationTimestamp, node.Status = old.UID, old.CreationTimestamp, old.Status
	k.put(nodes, node)
	k.updates = append(k.updates, NodeUpdate{time.Now(), old, node})
	k.noteWrite()
	return reply(r.Request, http.StatusOK, node)
}

func (k *Kubernetes) createEviction(r request) (*http.Response, error) {
	eviction, err := decode[policyv1.Eviction](r)
	if err != nil {
		return nil, err
	}
	if eviction.Name != r.name {
		return nil, apierrors.NewBadRequest("the Eviction names another pod than the path")
	}
	pod, _ := k.tables[pods].objects[r.name].(*corev1.Pod)
	if pod == nil || pod.Namespace != r.namespace {
		return nil, apierrors.NewNotFound(r.resource(), r.name)
	}
	if options := eviction.DeleteOptions; options != nil && options.Preconditions != nil {
		if uid := options.Preconditions.UID; uid != nil && *uid != pod.UID {
			return nil, apierrors.NewConflict(r.resource(), r.name, errors.New("the pod has another UID"))
		}
	}
	if err := k.evict(pod, ByProvider); err != nil {
		return nil, err
	}
	k.noteWrite()
	return reply(r.Request, http.StatusCreated, metav1.Status{
		TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}, Status: metav1.StatusSuccess, Code: http.StatusCreated,
	})
}

func (k *Kubernetes) noteWrite() {
	select {
	case k.written <- struct{}{}:
	default:
	}
}

func decode[T any](r request) (*T, error) {
	body := new(T)
	if r.Body == nil || json.NewDecoder(r.Body).Decode(body) != nil {
		return nil, apierrors.NewBadRequest("the body is not JSON")
	}
	return body, nil
}

func reply[T any](r *http.Request, code int, content T) (*http.Response, error) {
	body, err := json.Marshal(content)
	return respond(r, code, io.NopCloser(bytes.NewReader(body))), err
}

func respond(r *http.Request, code int, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: body, Request: r}
}
