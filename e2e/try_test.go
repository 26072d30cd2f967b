package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
)

// triedPool is a pool with room for one server.
func triedPool(userData string) cluster.Config {
	return cluster.Config{Pools: []cluster.Pool{{
		Name: "work", InFile: true, Max: 1, Offering: cluster.Offering{ServerType: map[string]string{"amd64": "cx23", "arm64": "cax11"}[runtime.GOARCH]},
		More: cluster.Keys{"cloudInit": nil, "cloudInitTemplate": userData, "maxPods": 42, "reserved": cluster.Keys{"memory": "512Mi"}},
	}}}
}

// runCommand runs hcloud-autoscaler to its end, with an answer on its input.
func (s scene) runCommand(answer string, args ...string) (output string, exit int) {
	s.t.Helper()
	cmd := s.Command(s.t.Context(), providerBinary(s.t), args...)
	cmd.Stdin = strings.NewReader(answer)
	out, err := cmd.CombinedOutput()
	require.NotNil(s.t, cmd.ProcessState, err)
	s.t.Logf("%s\n%s", args, out)
	return string(out), cmd.ProcessState.ExitCode()
}

func (s scene) assertNothingLeft() {
	s.t.Helper()
	assert.Empty(s.t, s.Servers("work"))
	nodes, err := s.Client.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	assert.Len(s.t, nodes.Items, 1, "the control plane's Node alone")
}

func TestTryReadsHelmValuesAndTheirSecretOnARealKubelet(t *testing.T) {
	t.Parallel()
	const secret = "the-join-token"
	cfg := triedPool(cluster.KubeletTemplate)
	s := withRealKubelets(t, cfg)
	values := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(values, []byte(`
hetzner: {network: cluster}
userDataSecret: node-secrets
config:
  imagesForArch: {amd64: ubuntu-24.04, arm64: ubuntu-24.04}
  nodeConfigs:
    work:
      maxSize: 1
      serverType: `+cfg.Pools[0].ServerType+`
      location: fsn1
      cloudInitTemplate: |
        #!/bin/sh
        export TOKEN=@@file:/secrets/join-token@@
        kubelet --cloud-provider=external --node-labels=@@labels@@ --system-reserved=cpu=0,memory=700Mi --max-pods=42
`), 0o600))

	out, exit := s.runCommand("y\n", "try", "work", values)
	assert.Equal(t, 1, exit)
	assert.Contains(t, out, "kube-system/node-secrets")
	_, err := s.Client.CoreV1().Secrets(metav1.NamespaceSystem).Create(t.Context(),
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "node-secrets"}, StringData: map[string]string{"join-token": secret + "\n"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	for _, answer := range []string{"", "n\n"} {
		out, exit = s.runCommand(answer, "try", "work", values)
		assert.Equal(t, 1, exit)
		assert.Contains(t, out, "for each hour begun")
	}
	require.Empty(t, s.Bought("work"))

	out, exit = s.runCommand("y\n", "try", "work", values)
	assert.Zero(t, exit)
	assert.Regexp(t, `(?s)Ready +kubelet v1\..*  config:\n.* memory: [67]\d\dMi\n +maxPods: 42\n`, out)
	assert.NotContains(t, out, secret)
	require.Len(t, s.Bought("work"), 1)
	assert.Contains(t, s.Bought("work")[0].UserData, "TOKEN="+secret+"\n")
	s.assertNothingLeft()
}

func TestTryDrainsARealKubeletAfterCtrlC(t *testing.T) {
	t.Parallel()
	// Nothing lifts this taint, so the trial waits.
	s := withRealKubelets(t, triedPool(strings.Replace(cluster.KubeletTemplate, "@@taints@@", "example.com/agent-not-ready:NoSchedule", 1)))
	s.deployAs("work", 1, func(pod *corev1.PodTemplateSpec) {
		cluster.Running("sleep", "4711")(pod)
		pod.Spec.NodeSelector = map[string]string{"example.com/pool": "work"}
		pod.Spec.Tolerations, pod.Spec.TerminationGracePeriodSeconds = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, new(int64(2))
	})
	var out strings.Builder
	cmd := s.Command(t.Context(), providerBinary(t), "try", "work", "--yes")
	cmd.Stdout, cmd.Stderr = &out, &out
	require.NoError(t, cmd.Start())
	var running []corev1.Pod
	s.await("a running pod", func() bool { running = s.runningPods(); return len(running) == 1 })
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Error(t, cmd.Wait())

	t.Log(out.String())
	assert.Equal(t, 1, cmd.ProcessState.ExitCode())
	assert.Regexp(t, `(?s)Interrupted.*draining +1 pod.*deleted +server`, out.String())
	assert.NotContains(t, out.String(), "not drained")
	_, err := s.Client.CoreV1().Pods(metav1.NamespaceDefault).Get(t.Context(), running[0].Name, metav1.GetOptions{})
	require.ErrorContains(t, err, "not found")
	s.assertNothingLeft()
}

func TestTryBesideARunningAutoscaler(t *testing.T) {
	t.Parallel()
	autoscaler := binaryFromEnv(t, "E2E_AUTOSCALER")
	cfg := triedPool(cluster.KubeletTemplate)
	cfg.AsChart, cfg.Flags = true, append(cluster.QuickScaleDown(), "--scale-down-utilization-threshold=0.99")
	s := withRealKubelets(t, cfg)
	require.NoError(t, s.RunAutoscaler(t.Context(), cluster.Autoscaler{Path: autoscaler, Provider: providerBinary(t)}))
	require.NoError(t, s.AwaitAutoscaler(t.Context()))

	out, exit := s.runCommand("", "try", "work", "--yes", "--keep")
	require.Zero(t, exit)
	kept := s.Servers("work")[0]

	// The pool's only place is still free, and the pod neither goes to the kept node nor is moved there.
	s.deployAs("work", 1, cluster.Running("sleep", "4711"))
	s.await("a running pod", func() bool { return len(s.runningPods()) == 1 })
	pod := s.runningPods()[0]
	assert.NotEqual(t, kept.Name, pod.Spec.NodeName)
	s.await("the kept server in the status", func() bool {
		report, err := s.ProviderStatus(t.Context())
		return err == nil && len(report.Unclaimed) == 1 && report.Unclaimed[0].ID == kept.ID
	})
	listed, _ := s.runCommand("", "servers")
	assert.Regexp(t, kept.Name+`.* trial\n`, listed)

	// A second trial outlasts the time after which the autoscaler removes a node.
	_, exit = s.runCommand("", "try", "work", "--yes")
	assert.Zero(t, exit)
	require.Len(t, s.Servers("work"), 2)

	_, exit = s.runCommand("", strings.Fields(regexp.MustCompile(`purge .*`).FindString(out))...)
	assert.Zero(t, exit)
	require.Len(t, s.Servers("work"), 1)
	assert.Equal(t, pod.Spec.NodeName, s.Servers("work")[0].Name)
	assert.Equal(t, pod.UID, s.runningPods()[0].UID)
	assert.Len(t, s.Bought("work"), 3)
	assert.Zero(t, s.Exits())
}
