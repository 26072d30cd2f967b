package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

// nodeSource is how an API server hands over the Nodes that exist when a watch starts.
type nodeSource string

const (
	noKubernetes nodeSource = "no-kubernetes"
	streamed     nodeSource = "nodes-streamed"
	// listed is for API servers without streaming lists.
	listed nodeSource = "nodes-listed"
)

// serveNodes stands in for an API server. It returns a kubeconfig, and a function
// that says whether the Nodes have been sent.
func serveNodes(t testing.TB, source nodeSource, nodes []*pb.Node) (string, func() bool) {
	list := &corev1.NodeList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NodeList"}, ListMeta: metav1.ListMeta{ResourceVersion: "1"}}
	for _, node := range nodes {
		list.Items = append(list.Items, fullNode(node))
	}
	var sent atomic.Bool
	kubeconfig := serveKubernetes(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/nodes" {
			http.NotFound(w, r)
			return
		}
		if !r.URL.Query().Has("watch") {
			w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
			_ = protobuf.NewSerializer(nil, nil).Encode(pageOf(list, r.URL.Query()), w)
			return
		}
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		if r.URL.Query().Has("sendInitialEvents") {
			if source == listed {
				w.WriteHeader(http.StatusUnprocessableEntity)
				return
			}
			send := func(kind string, node corev1.Node) {
				node.APIVersion, node.Kind, node.ResourceVersion = "v1", "Node", "1"
				_ = json.NewEncoder(w).Encode(metav1.WatchEvent{Type: kind, Object: runtime.RawExtension{Object: &node}})
			}
			for _, node := range list.Items {
				send("ADDED", node)
			}
			send("BOOKMARK", corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}})
		}
		_ = http.NewResponseController(w).Flush()
		sent.Store(true)
		<-r.Context().Done()
	}))
	return kubeconfig, sent.Load
}

// pageOf ignores the limit at resource version 0, as the API server's cache does.
func pageOf(list *corev1.NodeList, query url.Values) *corev1.NodeList {
	from, _ := strconv.Atoi(query.Get("continue"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	page := *list
	page.Items = list.Items[from:]
	if limit > 0 && limit < len(page.Items) && query.Get("resourceVersion") != "0" {
		page.Items, page.Continue = page.Items[:limit], strconv.Itoa(from+limit)
	}
	return &page
}

// fullNode pads a Node to about 6 KB with the list of images, as on a busy node.
func fullNode(node *pb.Node) corev1.Node {
	full := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.GetName(), Labels: node.GetLabels()},
		Spec:       corev1.NodeSpec{ProviderID: node.GetProviderId()},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	for i := range 40 {
		image := fmt.Sprintf("registry.example/team/app-%d", i)
		full.Status.Images = append(full.Status.Images, corev1.ContainerImage{Names: []string{image + ":v1", fmt.Sprintf("%s@sha256:%064x", image, i)}})
	}
	return full
}
