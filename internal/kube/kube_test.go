package kube_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// apiServer answers in memory, with a status and a body of JSON.
type apiServer func(*http.Request) (int, string)

func (s apiServer) RoundTrip(r *http.Request) (*http.Response, error) {
	status, body := s(r)
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func connect(t *testing.T, server apiServer) rest.Interface {
	t.Helper()
	scheme := runtime.NewScheme()
	require.NoError(t, corev1.AddToScheme(scheme))
	client, err := rest.RESTClientFor(&rest.Config{
		Host: "https://kubernetes.invalid", APIPath: "/api", Transport: server, QPS: -1,
		ContentConfig: rest.ContentConfig{GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion()},
	})
	require.NoError(t, err)
	return client
}

func replying(status int, body string) apiServer {
	return func(*http.Request) (int, string) { return status, body }
}

func TestIdentity(t *testing.T) {
	uid, err := kube.Identity(t.Context(), connect(t, func(r *http.Request) (int, string) {
		assert.Equal(t, "/api/v1/namespaces?fieldSelector=metadata.name%3Dkube-system", r.URL.RequestURI())
		return 200, `{"items": [{"metadata": {"name": "default", "uid": "a"}}, {"metadata": {"name": "kube-system", "uid": "b"}}]}`
	}))
	require.NoError(t, err)
	assert.Equal(t, "b", uid)

	_, err = kube.Identity(t.Context(), connect(t, replying(200, `{"items": []}`)))
	require.ErrorContains(t, err, "no kube-system")
	_, err = kube.Identity(t.Context(), connect(t, replying(403, "")))
	assert.True(t, errors.IsForbidden(err), err)
}

func TestListNodesGivesAllPagesOrNothing(t *testing.T) {
	secondPage := replying(200, `{"apiVersion": "v1", "kind": "NodeList", "items": [{"metadata": {"name": "b"}}]}`)
	client := connect(t, func(r *http.Request) (int, string) {
		if r.URL.Query().Get("continue") == "more" {
			return secondPage(r)
		}
		assert.Equal(t, "limit=100", r.URL.RawQuery)
		return 200, `{"apiVersion": "v1", "kind": "NodeList", "metadata": {"continue": "more"},
			"items": [{"metadata": {"name": "a"}, "spec": {"providerID": "hcloud://1", "taints": [{"key": "k"}]}}]}`
	})
	nodes, err := kube.ListNodes(t.Context(), client)
	require.NoError(t, err)
	assert.Equal(t, []model.Node{{Name: "a", ProviderID: "hcloud://1", Taints: []corev1.Taint{{Key: "k"}}}, {Name: "b"}}, nodes)

	secondPage = replying(403, "")
	nodes, err = kube.ListNodes(t.Context(), client)
	assert.True(t, errors.IsForbidden(err), err)
	assert.Nil(t, nodes)
}

func TestReadiness(t *testing.T) {
	for _, tc := range []struct {
		condition, status, changed string
		want                       model.Readiness
	}{
		{"Ready", "True", "00:01", model.Ready},
		{"Ready", "False", "00:05", model.NeverReady},
		{"Ready", "False", "00:06", model.WasReady},
		{"Ready", "Unknown", "00:02", model.WasReady},
		{"DiskPressure", "True", "09:00", model.NeverReady},
	} {
		nodes, err := kube.ListNodes(t.Context(), connect(t, replying(200, fmt.Sprintf(`{"apiVersion": "v1", "kind": "NodeList", "items": [{
			"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"},
			"status": {"conditions": [{"type": %q, "status": %q, "lastTransitionTime": "2026-01-01T%s:00Z"}]}}]}`,
			tc.condition, tc.status, tc.changed))))
		require.NoError(t, err)
		nodes[0].Since = time.Time{}
		assert.Equal(t, []model.Node{{Readiness: tc.want}}, nodes, tc)
	}
}

func TestWatchNodes(t *testing.T) {
	event := func(kind, name string) string {
		return fmt.Sprintf(`{"type": %q, "object": {"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q, "resourceVersion": "2"}}}`, kind, name)
	}
	client := connect(t, func(r *http.Request) (int, string) {
		if r.URL.Query().Has("watch") {
			return 200, event("ADDED", "b") + event("MODIFIED", "a") + event("BOOKMARK", "") + event("DELETED", "b")
		}
		return 200, `{"apiVersion": "v1", "kind": "NodeList", "metadata": {"resourceVersion": "1"}, "items": [{"metadata": {"name": "a"}}]}`
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var heard []string
	kube.WatchNodes(ctx, client, kube.Handler[model.Node]{
		Listed: func(nodes []model.Node) {
			assert.Equal(t, []model.Node{{Name: "a"}}, nodes)
			heard = append(heard, "listed")
		},
		Changed: func(n model.Node) { heard = append(heard, "changed "+n.Name) },
		Alive:   func() { heard = append(heard, "alive") },
		Deleted: func(n model.Node) { heard = append(heard, "deleted "+n.Name); cancel() },
	})
	assert.Equal(t, []string{"listed", "changed b", "changed a", "alive", "deleted b"}, heard)
}

func TestRecorder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent []string
		recorder := kube.NewRecorder(t.Context(), connect(t, func(r *http.Request) (int, string) {
			var e corev1.Event
			if json.NewDecoder(r.Body).Decode(&e) != nil {
				return 400, ""
			}
			sent = append(sent, fmt.Sprintf("%s %s %s %s %s %d", r.Method, r.URL.Path, e.InvolvedObject.Name, e.Type, e.Reason, len(e.Message)))
			return 201, "{}"
		}), "scaling")
		// The limit of 1024 bytes falls inside a character.
		recorder.Record(kube.Event{Warning: true, Reason: "Long", Message: strings.Repeat("€", 400)})
		recorder.Record(kube.Event{About: &corev1.ObjectReference{Kind: "Node", Name: "web-1"}, Reason: "Short", Message: "ok"})
		synctest.Wait()
		assert.Equal(t, []string{
			"POST /api/v1/namespaces/scaling/events cluster-autoscaler-status Warning Long 1023",
			"POST /api/v1/namespaces/default/events web-1 Normal Short 2",
		}, sent)

		sent = nil
		for i := range 40 {
			recorder.Record(kube.Event{Reason: fmt.Sprint("Reason", i), Message: fmt.Sprint("pool ", i)})
		}
		synctest.Wait()
		assert.Len(t, sent, 40, "a burst is not dropped")
	})
}
