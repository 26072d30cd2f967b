package trial

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	// simulatedStep is the time from the server's start to its Node, and between the Node's steps.
	simulatedStep    = time.Second
	simulatedTimeout = 20 * time.Second
	simulatedUID     = "00000000-0000-4000-8000-000000000000"
)

// Simulate points the options at a simulated project, and at a cluster that its servers join.
func (o *Options) Simulate(cloud *sim.Cloud) error {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return err
	}
	client, err := rest.RESTClientFor(&rest.Config{
		Host: "https://kubernetes.invalid", APIPath: "/api", Transport: &simulatedCluster{cloud: cloud, cfg: o.Config}, QPS: -1,
		ContentConfig: rest.ContentConfig{GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion()},
	})
	o.Transport, o.Cluster, o.simulated = cloud, client, true
	o.Timeout = cmp.Or(o.Timeout, simulatedTimeout)
	return err
}

// simulatedCluster answers the requests of one trial. It has no pods, and at most one Node.
type simulatedCluster struct {
	cloud    *sim.Cloud
	cfg      *model.Config
	cordoned bool
}

func (c *simulatedCluster) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", runtime.ContentTypeJSON)
	kind, object := c.answer(r)
	if status, failed := object.(*metav1.Status); failed {
		reply.WriteHeader(int(status.Code))
	}
	object.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	err := json.NewEncoder(reply).Encode(object)
	return reply.Result(), err
}

func (c *simulatedCluster) answer(r *http.Request) (kind string, object runtime.Object) {
	c.cordoned = c.cordoned || r.Method == http.MethodPut
	nodes := c.nodes()
	switch name := path.Base(r.URL.Path); {
	case name == "namespaces":
		return "NamespaceList", &corev1.NamespaceList{Items: []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: simulatedUID}}}}
	case name == "pods":
		return "PodList", &corev1.PodList{}
	case name == "persistentvolumes":
		return "PersistentVolumeList", &corev1.PersistentVolumeList{}
	case name == "nodes":
		return "NodeList", &corev1.NodeList{Items: nodes}
	case len(nodes) > 0:
		return "Node", &nodes[0]
	default:
		return "Status", &apierrors.NewNotFound(corev1.Resource("nodes"), name).ErrStatus
	}
}

// nodes gives a running server its template as a Node, unless the linter has found an error in its user data.
func (c *simulatedCluster) nodes() (nodes []corev1.Node) {
	for _, s := range c.cloud.Servers() {
		pool := c.cfg.Pools[slices.IndexFunc(c.cfg.Pools, func(p model.Pool) bool { return p.Name == s.Labels[model.PoolLabel] })]
		age := time.Since(s.RunningSince)
		if !s.Healthy() || age < simulatedStep || c.cfg.Findings.ProblemsOf(pool.Name).UserDataErrors != "" {
			continue
		}
		serverType := &model.ServerType{Name: s.ServerType, Arch: model.ArchOf(s.ServerType), Cores: s.Cores, MemoryGB: float64(s.MemoryGB), DiskGB: s.DiskGB}
		node := nodetemplate.Node(c.cfg, pool, model.Offering{ServerType: s.ServerType, Location: s.Location}, serverType)
		node.Name, node.CreationTimestamp = s.Name, metav1.NewTime(s.RunningSince)
		node.Spec.Unschedulable, node.Status.NodeInfo.KubeletVersion = c.cordoned, "simulated"
		if age < 2*simulatedStep {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: model.UninitializedTaint, Effect: corev1.TaintEffectNoSchedule})
		} else {
			node.Spec.ProviderID = model.ProviderID(s.ID)
		}
		if age < 3*simulatedStep {
			node.Status.Conditions = nil
		}
		nodes = append(nodes, *node)
	}
	return nodes
}
