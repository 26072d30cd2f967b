package demo

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// watchInterval is how often a watch looks for changes.
const watchInterval = 20 * time.Millisecond

// handler serves as much of the Kubernetes API as the provider needs to replace a node.
func (c *cluster) handler() http.Handler {
	namespaces, volumes := newTable[*corev1.Namespace]("Namespace"), newTable[*corev1.PersistentVolume]("PersistentVolume")
	namespaces.put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: "demo"}})
	mux := http.NewServeMux()
	mux.Handle("GET /api/v1/namespaces", listOrWatch(&c.mu, &namespaces))
	mux.Handle("GET /api/v1/persistentvolumes", listOrWatch(&c.mu, &volumes))
	mux.Handle("GET /api/v1/nodes", listOrWatch(&c.mu, &c.nodes))
	mux.Handle("GET /api/v1/pods", listOrWatch(&c.mu, &c.pods))
	mux.HandleFunc("/api/v1/nodes/{name}", c.readOrUpdateNode)
	mux.HandleFunc("POST /api/v1/namespaces/default/pods/{name}/eviction", func(_ http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pods.remove(r.PathValue("name"))
	})
	mux.HandleFunc("GET /apis/policy/v1/namespaces/default/poddisruptionbudgets", func(w http.ResponseWriter, _ *http.Request) {
		send(w, policyv1.PodDisruptionBudgetList{})
	})
	mux.HandleFunc("PATCH /api/v1/namespaces/{namespace}/events/{name}", dropEvent)
	mux.HandleFunc("POST /api/v1/namespaces/{namespace}/events", dropEvent)
	return mux
}

// dropEvent accepts an Event, or the client would print its failure into the timeline.
func dropEvent(w http.ResponseWriter, _ *http.Request) { send(w, corev1.Event{}) }

func (c *cluster) readOrUpdateNode(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	node := c.nodes.objects[r.PathValue("name")]
	if node == nil {
		http.NotFound(w, r)
		return
	}
	if r.Method == http.MethodPut {
		node = &corev1.Node{}
		if err := json.NewDecoder(r.Body).Decode(node); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		c.nodes.put(node)
	}
	send(w, node)
}

type list[T object] struct {
	metav1.TypeMeta
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []T             `json:"items"`
}

// listOrWatch knows one selector, that of a list for the pods of one Node.
func listOrWatch[T object](mu *sync.Mutex, t *table[T]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			stream(w, r, mu, t)
			return
		}
		selector, err := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		node, byNode := selector.RequiresExactMatch("spec.nodeName")
		elsewhere := func(o object) bool {
			pod, isPod := o.(*corev1.Pod)
			return byNode && isPod && pod.Spec.NodeName != node
		}
		mu.Lock()
		defer mu.Unlock()
		send(w, list[T]{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: t.kind + "List"},
			Metadata: metav1.ListMeta{ResourceVersion: strconv.Itoa(len(t.history))},
			Items:    slices.DeleteFunc(t.sorted(), func(o T) bool { return elsewhere(o) }),
		})
	}
}

func stream[T object](w http.ResponseWriter, r *http.Request, mu *sync.Mutex, t *table[T]) {
	sent, _ := strconv.ParseUint(r.URL.Query().Get("resourceVersion"), 10, 64) // Without one, the whole history is sent.
	w.Header().Set("Content-Type", "application/json")
	for ; r.Context().Err() == nil; time.Sleep(watchInterval) {
		mu.Lock()
		history := t.history
		mu.Unlock()
		for ; sent < uint64(len(history)); sent++ {
			send(w, history[sent])
		}
		_ = http.NewResponseController(w).Flush() // A client that has gone ends the loop.
	}
}

func send[T any](w http.ResponseWriter, body T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}
