package hetzner_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

// apiServer is as much of Kubernetes as the provider uses, in memory. It starts
// with no Nodes and has no streaming lists.
type apiServer struct {
	forbidden bool
	changes   chan []byte

	mu      sync.Mutex
	version int
	events  []corev1.Event
}

func (w *world) connectKubernetes() *apiServer {
	server := &apiServer{changes: make(chan []byte, 16)}
	scheme := runtime.NewScheme()
	w.NoError(corev1.AddToScheme(scheme))
	client, err := rest.RESTClientFor(&rest.Config{
		Host: "https://kubernetes.invalid", APIPath: "/api", Transport: server,
		ContentConfig: rest.ContentConfig{
			GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
		},
	})
	w.NoError(err)
	w.coreV1 = client
	return server
}

func (s *apiServer) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := func(code int, body io.Reader) *http.Response {
		closer, ok := body.(io.ReadCloser)
		if !ok {
			closer = io.NopCloser(body)
		}
		return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: closer, Request: r}
	}
	switch {
	case s.forbidden, r.URL.Query().Has("sendInitialEvents"):
		return reply(http.StatusForbidden, strings.NewReader(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":403}`)), nil
	case r.Method == http.MethodPost:
		var event corev1.Event
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
			return nil, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.events = append(s.events, event)
		return reply(http.StatusCreated, strings.NewReader(`{"kind":"Event","apiVersion":"v1"}`)), nil
	case r.URL.Query().Has("watch"):
		body, stream := io.Pipe()
		go s.stream(r.Context(), stream)
		return reply(http.StatusOK, body), nil
	}
	return reply(http.StatusOK, strings.NewReader(`{"kind":"NodeList","apiVersion":"v1","metadata":{"resourceVersion":"1"}}`)), nil
}

func (s *apiServer) stream(ctx context.Context, to *io.PipeWriter) {
	defer to.Close()
	for {
		select {
		case change := <-s.changes:
			_, _ = to.Write(change)
		case <-ctx.Done():
			return
		}
	}
}

func (s *apiServer) put(w *world, node *corev1.Node, ready corev1.ConditionStatus) {
	s.version++
	node = node.DeepCopy()
	node.TypeMeta, node.ResourceVersion = metav1.TypeMeta{Kind: "Node", APIVersion: "v1"}, strconv.Itoa(1+s.version)
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.Now()}}
	change, err := json.Marshal(struct {
		Type   string       `json:"type"`
		Object *corev1.Node `json:"object"`
	}{"MODIFIED", node})
	w.NoError(err)
	s.changes <- change
}

func (s *apiServer) recorded() []corev1.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events)
}

func TestNodeThatNeverTurnsReadyMakesItsPoolUnhealthy(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		kube := w.connectKubernetes()
		w.env["POD_NAMESPACE"] = "autoscaling"
		w.start()
		w.NoError(w.increase("web", 1))
		node := nodeOf(w.cloud.Servers()[0])
		node.CreationTimestamp = metav1.Now()
		kube.put(w, node, corev1.ConditionFalse)
		w.pass(10*time.Minute, node)
		kube.put(w, node, corev1.ConditionUnknown)
		w.pass(time.Minute, node)
		w.Contains(w.pool("web").Reason, "never been Ready")
		w.Zero(w.headroom("web"))
		w.Empty(w.cloud.Deletions())

		kube.put(w, node, corev1.ConditionTrue)
		w.pass(time.Minute, node)
		w.Equal(19, w.headroom("web"))
		kube.put(w, node, corev1.ConditionFalse)
		w.pass(time.Hour, node)
		w.Equal(status.Ready, w.pool("web").Phase, "a node that falls ill later is not a failed launch")

		events := kube.recorded()
		w.Len(events, 2)
		w.Equal([]string{"Warning", "HetznerPoolUnhealthy", "autoscaling"}, []string{events[0].Type, events[0].Reason, events[0].Namespace})
		w.Contains(events[0].Message, node.Name)
		w.Equal([]string{"Normal", "HetznerPoolRecovered"}, []string{events[1].Type, events[1].Reason})
	}, web)
}

func TestWatchProtectsANamesakeThatTheAutoscalerHasNotShown(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		kube := w.connectKubernetes()
		w.start()
		w.NoError(w.increase("web", 1))
		node := nodeOf(w.cloud.Servers()[0])
		node.Spec.ProviderID = ""
		kube.put(w, node, corev1.ConditionTrue)
		w.pass(15 * time.Minute)
		w.ErrorContains(w.group("web").DeleteNodes(one(fakeNode(w.group("web").Nodes()[0].ID, "unregistered"))), "no provider id")
	}, web)
}

func TestRefusedWatchFallsBackToWhatTheAutoscalerShows(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.connectKubernetes().forbidden = true
		w.start()
		w.pass(time.Hour, w.grow("web", 1)...)
		w.Equal(status.Ready, w.pool("web").Phase)
		w.Empty(w.logged("unhealthy"))
	}, web)
}
