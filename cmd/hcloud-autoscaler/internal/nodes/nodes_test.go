package nodes

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

// Real names end in digits like these, which must not be hidden as a secret would be.
const first, second = "web-912d9641e8098824", "web-de3eddebfd529976"

// world is a provider's status and an API server, which a test changes as time passes.
type world struct {
	Replacement
	report status.Report
	// silence is the provider's failure to answer.
	silence error
	nodes   map[string]*corev1.Node
	// pod runs on every Node.
	pod     corev1.Pod
	budgets []policyv1.PodDisruptionBudget
	// conflicts is how many updates lose against another writer.
	conflicts int
	out       strings.Builder
}

func newWorld(t *testing.T) *world {
	t.Helper()
	flags := autoscaler.StockFlags()
	w := &world{nodes: map[string]*corev1.Node{}}
	w.report = status.Report{Time: time.Now(), ListedAt: time.Now(), Autoscaler: flags.Status(), Pools: []status.Pool{{Name: "web"}}}
	for i, name := range []string{first, second, "control-plane"} {
		id := int64(i + 1)
		w.nodes[name] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: model.ProviderID(id)}}
		if name != "control-plane" {
			w.pool().Servers = append(w.pool().Servers, status.Server{Name: name, ID: id, NodeName: name, Node: status.NodeReady, Load: &status.Load{Pods: 1}})
		}
	}
	w.pod.ObjectMeta = metav1.ObjectMeta{Namespace: "shop", Name: "cart", OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}}}

	scheme := runtime.NewScheme()
	require.NoError(t, corev1.AddToScheme(scheme))
	client, err := rest.RESTClientFor(&rest.Config{Host: "https://kubernetes.invalid", APIPath: "/api", Transport: w, QPS: -1, ContentConfig: rest.ContentConfig{
		GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
	}})
	require.NoError(t, err)
	w.Client, w.Out = client, &w.out
	return w
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", runtime.ContentTypeJSON)
	var err error
	switch name, encoder := path.Base(r.URL.Path), json.NewEncoder(reply); {
	case name == "pods":
		err = encoder.Encode(corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: []corev1.Pod{w.pod}})
	case name == "poddisruptionbudgets":
		err = encoder.Encode(policyv1.PodDisruptionBudgetList{Items: w.budgets})
	case w.nodes[name] == nil:
		reply.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodGet:
		err = encoder.Encode(w.nodes[name])
	case w.conflicts > 0:
		w.conflicts--
		reply.WriteHeader(http.StatusConflict)
	default:
		err = json.NewDecoder(r.Body).Decode(w.nodes[name])
	}
	return reply.Result(), err
}

func (w *world) pool() *status.Pool { return &w.report.Pools[0] }

func (w *world) requested() (n int) {
	for _, node := range w.nodes {
		if node.Annotations[model.ReplaceAnnotation] == "true" {
			n++
		}
	}
	return n
}

func (w *world) setBudget(s policyv1.PodDisruptionBudgetStatus) {
	w.budgets = []policyv1.PodDisruptionBudget{{ObjectMeta: w.pod.ObjectMeta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}, Status: s}}
}

func (w *world) show(server int, stage, progress string) {
	w.pool().Servers[server].Outlook = status.Outlook{
		ReplaceReason: "requested", Stage: stage, Replacement: "to be replaced, because it was asked for; " + progress, Blocked: strings.HasPrefix(progress, "blocked"),
	}
}

// remove takes the pool's first server and its Node away.
func (w *world) remove() {
	delete(w.nodes, w.pool().Servers[0].Name)
	w.pool().Servers = w.pool().Servers[1:]
}

// follow asks for the nodes, and takes each step ten minutes after the one before. That is longer than any patience of the command's.
func (w *world) follow(t *testing.T, names []string, steps ...func()) error {
	t.Helper()
	next := time.Now()
	w.Status = func(context.Context) (status.Report, error) {
		if len(steps) > 0 && !time.Now().Before(next) {
			steps[0]()
			steps, next = steps[1:], next.Add(10*time.Minute)
		}
		return w.report, w.silence
	}
	require.NoError(t, w.Request(t.Context(), w.report, names))
	ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
	defer cancel()
	err := w.Follow(ctx)
	assert.Empty(t, steps, "it ended early: %v\n%s", err, &w.out)
	return err
}

func TestARefusalAnnotatesNothing(t *testing.T) {
	for want, change := range map[string]func(w *world) (name string){
		`did you mean "` + second + `"?`:  func(*world) string { return second[1:] },
		"in none of the provider's pools": func(*world) string { return "control-plane" },
		"has no Node that":                func(w *world) string { w.pool().Servers[1].NodeName = ""; return second },
		`is on "hcloud://9"`:              func(w *world) string { w.nodes[second].Spec.ProviderID = "hcloud://9"; return second },
		"is the kubeconfig that of":       func(w *world) string { delete(w.nodes, second); return second },
		"it is paused":                    func(w *world) string { w.pool().Disruption = &status.Disruption{Paused: true}; return second },
		"--scale-down-enabled=false":      func(w *world) string { w.report.Autoscaler.ScaleDownEnabled = false; return second },
		"no longer in the configuration":  func(w *world) string { w.pool().Removed = true; return second },
		"no current view":                 func(w *world) string { w.pool().Servers[1].Load = nil; return second },
		"delete protection":               func(w *world) string { w.pool().Servers[1].Stays = "its server has delete protection"; return second },
		"pod shop/cart has no controller": func(w *world) string { w.pod.OwnerReferences = nil; return second },
		"scale-down-disabled": func(w *world) string {
			w.nodes[second].Annotations = map[string]string{model.ScaleDownDisabledAnnotation: "true"}
			return second
		},
		"allows no eviction": func(w *world) string {
			w.setBudget(policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, DesiredHealthy: 2, CurrentHealthy: 2})
			return second
		},
	} {
		w := newWorld(t)
		name := change(w)
		require.ErrorContains(t, w.Request(t.Context(), w.report, []string{first, name}), want)
		assert.Zero(t, w.requested(), want)
		assert.Empty(t, w.Advice(), want)
	}
}

func TestAWindowASpentBudgetAndAConflictAreNoRefusal(t *testing.T) {
	w := newWorld(t)
	w.conflicts, w.pool().Disruption = 1, &status.Disruption{NextWindow: time.Now().Add(time.Hour)}
	w.pool().Servers[0].Stays = "nodes with pods stay until the window that opens on Sat 02:00 UTC"
	w.pool().Servers[0].StaysWithPool = true
	w.setBudget(policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, DesiredHealthy: 1, CurrentHealthy: 1})
	require.NoError(t, w.Request(t.Context(), w.report, []string{first, second, first}))
	assert.Equal(t, 2, w.requested())
	assert.Contains(t, w.Advice(), "kubectl annotate node "+first+" "+second+" hcloud-autoscaler/replace-")
}

func TestARequestForANodeThatIsDownNamesItsFailure(t *testing.T) {
	w := newWorld(t)
	failedAt := metav1.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	w.nodes[first].Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: failedAt}}
	require.NoError(t, w.Request(t.Context(), w.report, []string{first}))
	assert.Equal(t, "down since 2026-01-01T12:00:00Z", w.nodes[first].Annotations[model.ReplaceAnnotation])
}

func TestABudgetThatIsNotYetCountedIsNoRefusal(t *testing.T) {
	w := newWorld(t)
	w.setBudget(policyv1.PodDisruptionBudgetStatus{})
	w.budgets[0].Generation = 1
	require.NoError(t, w.Request(t.Context(), w.report, []string{first}))
	assert.Equal(t, 1, w.requested())
}

func TestOfPoolLeavesOutServersThatComeOrGo(t *testing.T) {
	w := newWorld(t)
	w.pool().Servers = append(w.pool().Servers, status.Server{NodeName: "new", Coming: true}, status.Server{NodeName: "old", State: status.Deleting})
	names, err := OfPool(w.report, "web")
	require.NoError(t, err)
	assert.Equal(t, []string{first, second}, names)

	_, err = OfPool(w.report, "wbe")
	require.ErrorContains(t, err, `did you mean "web"?`)
	w.pool().Servers = nil
	_, err = OfPool(w.report, "web")
	require.ErrorContains(t, err, "has no node")
}

func TestFollowShowsEachStageOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		require.NoError(t, w.follow(t, []string{first, second},
			func() { w.show(0, "buying", "waits for web-new to be Ready"); w.show(1, "", "waits for its turn") },
			func() { w.show(0, "draining", "draining it"); w.show(1, "", "blocked: a budget") },
			func() { w.remove(); w.show(0, "deleting", "deleting it") },
			w.remove,
		))
		lines := strings.NewReplacer(first, "a", second, "b").Replace(w.out.String())
		assert.Equal(t, `a: requested
b: requested
a: waits for web-new to be Ready
b: waits for its turn
a: draining it
b: blocked: a budget
a: gone
b: deleting its server
b: gone
Done: 2 old nodes gone.
`, regexp.MustCompile(`\d\d:\d\d:\d\d `).ReplaceAllString(lines, ""))
		assert.Empty(t, w.Advice())
	})
}

func TestFollowOutlastsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newWorld(t), time.Now()
		require.NoError(t, w.Request(t.Context(), w.report, []string{first}))
		w.remove()
		w.Status = func(context.Context) (status.Report, error) {
			switch elapsed := time.Since(start); {
			case elapsed < time.Minute:
				return status.Report{}, errors.New("connection refused")
			case elapsed < 2*time.Minute:
				return status.Report{}, nil // It lists no server, and that proves nothing.
			}
			return w.report, nil
		}
		require.NoError(t, w.Follow(t.Context()))
		assert.GreaterOrEqual(t, time.Since(start), 2*time.Minute)
		assert.Equal(t, 1, strings.Count(w.out.String(), "no answer"))
	})
}

func TestFollowFailsWhileAnOldNodeIsLeft(t *testing.T) {
	for want, c := range map[string]struct {
		change func(w *world)
		stands bool
	}{
		"blocked: a budget":           {func(w *world) { w.show(0, "", "blocked: a budget") }, true},
		"it is paused":                {func(w *world) { w.pool().Disruption = &status.Disruption{Paused: true} }, true},
		"without an answer: refused":  {func(w *world) { w.silence = errors.New("refused") }, true},
		"to see the request":          {func(*world) {}, true},
		"for its Node to be removed":  {func(w *world) { w.pool().Servers = nil }, true},
		"was cancelled":               {func(w *world) { w.nodes[first].Annotations = nil }, false},
		"its server 1 is still there": {func(w *world) { delete(w.nodes, first) }, false},
		"its Node is gone, but":       {func(w *world) { w.remove(); w.report.Unclaimed = []status.Unclaimed{{ID: 1}} }, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			err := w.follow(t, []string{first}, func() { w.show(0, "buying", "buying the new node") }, func() {
				w.pool().Servers[0].Outlook = status.Outlook{}
				c.change(w)
			})
			require.ErrorContains(t, err, want)
			assert.Equal(t, c.stands, w.Advice() != "", want)
		})
	}
}
