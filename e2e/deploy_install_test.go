package e2e_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/controlplane"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	release = "hcloud-autoscaler"
	// stepLimit is far above what any step needs.
	stepLimit = 4 * time.Minute

	// Each installation starts with the pool "workers" alone.
	firstPools = `{"imagesForArch": {"amd64": "ubuntu-24.04"}, "nodeConfigs": {
		"workers": {"maxSize": 5, "serverType": "cx23", "location": "fsn1", "cloudInit": "#cloud-config"}}}`
)

// way is the chart, or the name of a file in examples/manifests.
type way string

const (
	viaChart      way = "chart"
	viaSidecar    way = "sidecar"
	viaDropIn     way = "drop-in"
	viaCompiledIn way = "compiled-in"
)

// installed is a cluster in which one way in has been installed.
type installed struct {
	*cluster.Cluster
	t         *testing.T
	way       way
	namespace string
}

func eachWay(t *testing.T, test func(*testing.T, way)) {
	t.Parallel()
	for _, w := range []way{viaChart, viaSidecar, viaDropIn, viaCompiledIn} {
		t.Run(string(w), func(t *testing.T) {
			t.Parallel()
			test(t, w)
		})
	}
}

// install returns the pod that the Deployment asks for, with nothing started in it.
func install(t *testing.T, w way, cfg cluster.Config) (installed, *pod) {
	t.Helper()
	if err := controlplane.Missing(); err != nil {
		t.Skip(err)
	}
	for _, program := range []string{"kubectl", "helm"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not on PATH", program)
		}
	}
	c, err := cluster.Start(t.Context(), t.TempDir(), cfg)
	require.NoError(t, err)
	t.Cleanup(c.Stop)

	in := installed{c, t, w, metav1.NamespaceSystem}
	if w == viaChart {
		// The manifests cover kube-system, so the chart shows that any namespace will do.
		in.namespace = "autoscaling"
		in.run("", "kubectl", "create", "namespace", in.namespace)
	}
	in.run("", "kubectl", "label", "namespace", in.namespace, "pod-security.kubernetes.io/enforce=restricted")
	in.setToken(sim.Token)
	if w == viaChart {
		in.setPools(firstPools)
	} else {
		const dir = "--filename=../examples/manifests/"
		in.run("", "kubectl", "apply", "--warnings-as-errors", dir+"rbac.yaml", dir+"config.yaml", dir+string(w)+".yaml")
	}

	p := newPod(t, c, in.namespace)
	require.NoError(t, in.admit(p.spec))
	lax := *p.spec.DeepCopy()
	lax.SecurityContext = nil
	require.ErrorContains(t, in.admit(lax), "violates PodSecurity", "the admission above must be able to fail")
	return in, p
}

func (in installed) run(stdin, program string, args ...string) {
	in.t.Helper()
	cmd := exec.CommandContext(in.t.Context(), program, append(args, "--kubeconfig="+in.Kubeconfig, "--namespace="+in.namespace)...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Env = []string{"HOME=" + in.t.TempDir()}
	out, err := cmd.CombinedOutput()
	require.NoError(in.t, err, "%s", out)
}

func (in installed) admit(spec corev1.PodSpec) error {
	candidate := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: release}, Spec: spec}
	_, err := in.Client.CoreV1().Pods(in.namespace).Create(in.t.Context(), candidate, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func (in installed) setSecret(name, key, value string) {
	in.t.Helper()
	in.run(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": %q}, "stringData": {%q: %q}}`, name, key, value),
		"kubectl", "apply", "--filename=-")
}

// setToken also makes Hetzner refuse every other token.
func (in installed) setToken(token string) {
	in.t.Helper()
	in.Cloud.RequireToken(token)
	in.setSecret("hcloud", "token", token)
}

func (in installed) setPools(clusterConfig string) {
	in.t.Helper()
	if in.way != viaChart {
		in.setSecret(release+"-config", "config.yaml", clusterConfig)
		return
	}
	in.run(`{"config": `+clusterConfig+`}`, "helm", "upgrade", "--install", release, "../charts/hcloud-autoscaler", "--values=-",
		"--set=image.repository=registry.example.com/hcloud-autoscaler,hetzner.network=cluster,replicaCount=2,dashboard.enabled=true",
		// As in the manifests, since the binary under test may be newer than the control plane.
		"--set=autoscaler.image.tag=v1.36.1")
}

func (in installed) await(what string, done func() bool) {
	in.t.Helper()
	require.True(in.t, cluster.Await(in.t.Context(), stepLimit, done), "never saw: %s", what)
}
