package e2e_test

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/controlplane"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/realnode"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

// withRealKubelets starts a cluster whose servers run real kubelets, or skips the test.
func withRealKubelets(t *testing.T, cfg cluster.Config) scene {
	t.Helper()
	if err := realnode.Missing(); err != nil {
		t.Skip(err)
	}
	if err := controlplane.Missing(); err != nil {
		t.Skip(err)
	}
	before, err := realnode.Sysctls()
	require.NoError(t, err)
	cfg.RealKubelets = true
	c, err := cluster.Start(t.Context(), t.TempDir(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.Describe())
		}
		c.Stop()
		after, err := realnode.Sysctls()
		require.NoError(t, err)
		assert.Equal(t, before, after, "the sysctls of this machine")
	})
	return scene{Cluster: c, t: t, overGRPC: true}
}

// caller makes the calls of an autoscaler, for a test that must run without one.
type caller struct {
	scene
	provider pb.CloudProviderClient
}

func (s scene) callProvider() caller {
	s.t.Helper()
	address, err := s.RunProvider(s.t.Context(), providerBinary(s.t))
	require.NoError(s.t, err)
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return caller{s, pb.NewCloudProviderClient(conn)}
}

// loopUntil keeps calling, because a provider whose autoscaler is silent does nothing.
func (c caller) loopUntil(what string, done func() bool) {
	c.t.Helper()
	c.await(what, func() bool {
		require.Zero(c.t, c.Exits(), "exits")
		_, err := c.provider.Refresh(c.t.Context(), &emptypb.Empty{})
		return err == nil && done()
	})
}

func (c caller) template(group string) *corev1.Node {
	c.t.Helper()
	reply, err := c.provider.NodeGroupTemplateNodeInfo(c.t.Context(), &pb.GroupRequest{Id: group})
	require.NoError(c.t, err)
	var node corev1.Node
	require.NoError(c.t, node.Unmarshal(reply.GetNode()))
	return &node
}

func (s scene) runningPods() []corev1.Pod {
	s.t.Helper()
	pods, err := s.Client.CoreV1().Pods(metav1.NamespaceDefault).List(s.t.Context(), metav1.ListOptions{FieldSelector: "status.phase=" + string(corev1.PodRunning)})
	require.NoError(s.t, err)
	return pods.Items
}

func TestPendingPodsBecomeProcessesOnRealKubelets(t *testing.T) {
	t.Parallel()
	serverType := map[string]string{"amd64": "cx23", "arm64": "cax11"}[runtime.GOARCH]
	c := withRealKubelets(t, cluster.Config{Pools: []cluster.Pool{{
		Name: "work", Tainted: true, Offering: cluster.Offering{ServerType: serverType},
		More: cluster.Keys{
			"cloudInit": nil, "cloudInitTemplate": cluster.KubeletTemplate,
			"maxPods": 42, "reserved": cluster.Keys{"cpu": "200m", "memory": "512Mi", "ephemeralStorage": "2Gi"},
		},
	}}}).callProvider()
	c.loopUntil("room in the pool", func() bool {
		report, err := c.ProviderStatus(t.Context())
		return err == nil && len(report.Pools) > 0 && len(report.Pools[0].Groups) > 0 && report.Pools[0].Groups[0].Gate.Headroom > 0
	})
	template := c.template("work")

	// Each pod asks for all the memory that the template promises, and so needs a node of its own.
	c.deployAs("work", 2, func(pod *corev1.PodTemplateSpec) {
		cluster.Running("sleep", "4711")(pod)
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: *template.Status.Allocatable.Memory()}
		pod.Spec.Tolerations = []corev1.Toleration{{Key: template.Spec.Taints[0].Key, Operator: corev1.TolerationOpExists}}
	})
	c.loopUntil("pods that fit no Node", func() bool { return len(c.events("FailedScheduling")) >= 2 })
	_, err := c.provider.NodeGroupIncreaseSize(t.Context(), &pb.ResizeRequest{Id: "work", Delta: 2})
	require.NoError(t, err)
	c.loopUntil("running pods", func() bool { return len(c.runningPods()) == 2 })

	require.Len(t, c.Bought("work"), 2)
	assertOwnNamespaces(t, c.RealNode(c.Servers("work")[0]), c.RealNode(c.Servers("work")[1]))
	for _, server := range c.Servers("work") {
		node, err := c.Client.CoreV1().Nodes().Get(t.Context(), server.Name, metav1.GetOptions{})
		require.NoError(t, err)
		assertMatchesTemplate(t, template, node)
		machine := c.RealNode(server)
		processes := machine.Processes()
		require.Contains(t, slices.Collect(maps.Values(processes)), "/busybox sleep 4711")

		_, err = c.provider.NodeGroupDeleteNodes(t.Context(), &pb.DeleteNodesRequest{Id: "work", Nodes: []*pb.Node{{Name: node.Name, ProviderId: node.Spec.ProviderID, Labels: node.Labels}}})
		require.NoError(t, err)
		c.loopUntil("an unreachable Node", func() bool {
			node, err := c.Client.CoreV1().Nodes().Get(t.Context(), server.Name, metav1.GetOptions{})
			require.NoError(t, err)
			return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnreachable })
		})
		for id, command := range processes {
			assert.NoDirExists(t, "/proc/"+id, command)
		}
		assert.NoDirExists(t, machine.Cgroup())
	}
	assert.Empty(t, c.Servers("work"))
}

// assertOwnNamespaces checks that no kubelet shares a namespace with another or with this test.
func assertOwnNamespaces(t *testing.T, machines ...*realnode.Node) {
	t.Helper()
	ids := []string{"self"}
	for _, machine := range machines {
		for id, command := range machine.Processes() {
			if strings.Contains(command, "/kubelet --") {
				ids = append(ids, id)
			}
		}
	}
	for _, kind := range []string{"cgroup", "ipc", "mnt", "net", "pid", "uts"} {
		distinct := map[string]bool{}
		for _, id := range ids {
			namespace, err := os.Readlink(filepath.Join("/proc", id, "ns", kind))
			require.NoError(t, err)
			distinct[namespace] = true
		}
		assert.Len(t, distinct, 1+len(machines), kind)
	}
}

func assertMatchesTemplate(t *testing.T, template, node *corev1.Node) {
	t.Helper()
	labels := maps.Clone(template.Labels)
	labels[corev1.LabelHostname] = node.Name
	assert.Equal(t, labels, node.Labels)
	assert.Equal(t, template.Spec.Taints, node.Spec.Taints)

	// The Node has the host's cores, so only what it holds back of them can be compared.
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		assert.Equal(t, heldBack(template, name), heldBack(node, name), name)
	}
	assert.Equal(t, template.Status.Allocatable.Pods().Value(), node.Status.Allocatable.Pods().Value())
	for _, name := range []corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		promised, has := template.Status.Allocatable[name], node.Status.Allocatable[name]
		assert.GreaterOrEqual(t, has.Value(), promised.Value(), name)
		assert.InEpsilon(t, promised.Value(), has.Value(), 0.04, name)
	}
}

// heldBack returns, in thousandths, how much of a resource no pod can have.
func heldBack(node *corev1.Node, name corev1.ResourceName) int64 {
	capacity, allocatable := node.Status.Capacity[name], node.Status.Allocatable[name]
	return capacity.MilliValue() - allocatable.MilliValue()
}
