package e2e_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// The test plays the autoscaler, and never passes a Node. What the provider
// knows of Nodes it therefore has from its own watch.
func TestInstalledProviderWatchesNodesAndWritesEvents(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		in, pod := install(t, w, cluster.Config{NeverJoins: "stuck"})
		provider := pod.start(providerContainer(pod.spec), providerBinary(t))

		conn, err := grpc.NewClient(pod.addresses[grpcPort], grpc.WithTransportCredentials(insecure.NewCredentials()))
		require.NoError(t, err)
		defer conn.Close()
		client := pb.NewCloudProviderClient(conn)
		refresh := func() bool {
			_, err := client.Refresh(t.Context(), &emptypb.Empty{})
			return err == nil
		}
		in.await("the first listing", refresh)

		// Both Secrets change, and the same process must take them up.
		in.setToken(strings.ToUpper(sim.Token))
		in.setPools(strings.Replace(firstPools, `"workers"`,
			`"stuck": {"maxSize": 1, "serverType": "cx23", "location": "fsn1", "cloudInit": "#cloud-config", "readyTimeout": "25s"}, "workers"`, 1))
		require.Equal(t, pod.spec, newPod(t, in.Cluster, in.namespace).spec, "the pod would have been replaced")
		pod.syncVolumes()
		for _, pool := range []string{"stuck", "workers"} {
			in.await("room in "+pool, func() bool {
				groups := poolStatus(t, pod, pool).Groups
				return refresh() && len(groups) > 0 && groups[0].Gate.Headroom > 0
			})
			_, err := client.NodeGroupIncreaseSize(t.Context(), &pb.ResizeRequest{Id: pool, Delta: 1})
			require.NoError(t, err)
		}

		in.await("a joined server", func() bool {
			joined := func(s status.Server) bool { return s.State == status.Joined }
			return refresh() && slices.ContainsFunc(poolStatus(t, pod, "workers").Servers, joined)
		})
		var events []corev1.Event
		in.await("the Event", func() bool {
			list, err := in.Client.CoreV1().Events(in.namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=HetznerPoolUnhealthy"})
			require.NoError(t, err)
			events = list.Items
			return refresh() && len(events) > 0
		})
		assert.Contains(t, events[0].Message, in.Bought("stuck")[0].Name)
		stopCleanly(t, provider)
	})
}

// providerContainer returns the sidecar or, where the provider shares a container
// with the autoscaler, `serve` with that container's variables and mounts.
func providerContainer(spec corev1.PodSpec) corev1.Container {
	if len(spec.InitContainers) > 0 {
		return spec.InitContainers[0]
	}
	container := spec.Containers[0]
	container.Args, container.LivenessProbe = []string{"serve", "--listen=:" + grpcPort, "--http-listen=:" + statusPort}, nil
	return container
}

func poolStatus(t *testing.T, pod *pod, name string) status.Pool {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), providerBinary(t), "status", "--output=json", "--address="+pod.addresses[statusPort]).Output()
	require.NoError(t, err)
	var report status.Report
	require.NoError(t, json.Unmarshal(out, &report))
	if i := slices.IndexFunc(report.Pools, func(p status.Pool) bool { return p.Name == name }); i >= 0 {
		return report.Pools[i]
	}
	return status.Pool{}
}

func stopCleanly(t *testing.T, running *process.Process) {
	t.Helper()
	running.Stop()
	assert.Zero(t, running.ExitCode())
	for line := range strings.Lines(running.Output()) {
		assert.NotContains(t, strings.ToLower(line), "forbidden")
	}
}

// A scale-up, a drain and a shutdown use every right that the account has.
func TestInstalledAutoscalerHasItsRights(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		binary := autoscalerBinary(t, w)
		in, pod := install(t, w, cluster.Config{})
		in.setPools(strings.Replace(firstPools, `"workers": {`, `"workers": {"keepPaidHour": false, `, 1))
		pod.syncVolumes()
		programs := startAll(t, pod, binary, cluster.QuickScaleDown()...)

		require.NoError(t, in.Deploy(t.Context(), cluster.AnyPool, 2))
		in.await("placed pods", func() bool { return in.Placed(cluster.AnyPool) == 2 })

		_, err := in.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(t.Context(), evictable(in.Servers("workers")[0].Name), metav1.CreateOptions{})
		require.NoError(t, err)
		require.NoError(t, in.Deploy(t.Context(), cluster.AnyPool, 0))
		in.await("an empty pool", func() bool { return len(in.Servers("workers")) == 0 })
		_, err = in.Client.CoreV1().Pods(metav1.NamespaceDefault).Get(t.Context(), "evictable", metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), "the pod was not evicted: %v", err)
		assert.Len(t, in.Bought("workers"), 2)

		for _, running := range slices.Backward(programs) {
			stopCleanly(t, running)
		}
		_, err = in.Client.CoreV1().ConfigMaps(in.namespace).Get(t.Context(), "cluster-autoscaler-status", metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), "the status ConfigMap was left: %v", err)
	})
}

// Under its stock flags, autoscaler 1.37 fails every loop while there is such a Node.
func TestNodeWithoutACSINodeStopsNoScaleUp(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		binary := autoscalerBinary(t, w)
		in, pod := install(t, w, cluster.Config{})
		in.setPools(firstPools)
		pod.syncVolumes()
		in.await("the control plane's CSINode", func() bool {
			list, err := in.Client.StorageV1().CSINodes().List(t.Context(), metav1.ListOptions{})
			return err == nil && len(list.Items) > 0
		})
		in.run("", "kubectl", "delete", "csinodes", "--all")
		startAll(t, pod, binary)

		require.NoError(t, in.Deploy(t.Context(), cluster.AnyPool, 2))
		in.await("placed pods", func() bool { return in.Placed(cluster.AnyPool) == 2 })
		assert.Len(t, in.Bought("workers"), 2)
	})
}

// startAll starts the pod's containers in their order, with further flags for the autoscaler.
func startAll(t *testing.T, p *pod, binary string, flags ...string) (programs []*process.Process) {
	t.Helper()
	for _, sidecar := range p.spec.InitContainers {
		programs = append(programs, p.start(sidecar, providerBinary(t), cluster.SharedFlags(flags)...))
	}
	// The sidecar's flags are those for 1.36, and the user of an autoscaler before 1.35 removes this one.
	const csiNodeFlag = "--enable-csi-node-aware-scheduling"
	autoscaler := p.spec.Containers[0]
	help, _ := exec.CommandContext(t.Context(), binary, "--help").CombinedOutput() // Its status differs by version.
	if !strings.Contains(string(help), csiNodeFlag) {
		autoscaler.Args = slices.DeleteFunc(autoscaler.Args, func(arg string) bool { return strings.HasPrefix(arg, csiNodeFlag) })
	}
	return append(programs, p.start(autoscaler, binary, append(flags, "--address="+p.addresses[autoscalerPort])...))
}

// autoscalerBinary returns what the image of a way in has as ./cluster-autoscaler.
func autoscalerBinary(t *testing.T, w way) string {
	t.Helper()
	if w == viaCompiledIn {
		return binaryFromEnv(t, "E2E_AUTOSCALER_INTREE")
	}
	stock, err := filepath.Abs(binaryFromEnv(t, "E2E_AUTOSCALER"))
	require.NoError(t, err)
	if w != viaDropIn {
		return stock
	}
	ours := filepath.Join(t.TempDir(), "cluster-autoscaler")
	require.NoError(t, os.Symlink(providerBinary(t), ours))
	require.NoError(t, os.Symlink(stock, ours+".stock"))
	return ours
}

// evictable returns a pod that fits on the control plane, and needs no kubelet to end.
func evictable(node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "evictable", Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}},
		Spec: corev1.PodSpec{
			NodeName:                      node,
			TerminationGracePeriodSeconds: new(int64(0)),
			Tolerations:                   []corev1.Toleration{{Key: "node-role.kubernetes.io/control-plane", Operator: corev1.TolerationOpExists}},
			Containers:                    []corev1.Container{{Name: "idle", Image: "never-pulled"}},
		},
	}
}
