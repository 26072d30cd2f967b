package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
)

const (
	autoscalerPort = "8085"
	grpcPort       = "8086"
	statusPort     = "8087"
	expanderPort   = "8088"
)

// pod plays the kubelet for the installed Deployment. Its containers are plain
// processes, so mount paths move into a folder and ports to free ones on loopback.
type pod struct {
	t          *testing.T
	cluster    *cluster.Cluster
	namespace  string
	spec       corev1.PodSpec
	dir        string
	kubeconfig string
	addresses  map[string]string // by the port in the manifest
}

func newPod(t *testing.T, c *cluster.Cluster, namespace string) *pod {
	t.Helper()
	deployment, err := c.Client.AppsV1().Deployments(namespace).Get(t.Context(), release, metav1.GetOptions{})
	require.NoError(t, err)
	p := &pod{t: t, cluster: c, namespace: namespace, spec: deployment.Spec.Template.Spec, dir: t.TempDir(), addresses: map[string]string{}}
	for _, port := range []string{autoscalerPort, grpcPort, statusPort, expanderPort} {
		p.addresses[port] = process.FreeAddress().String()
	}
	p.kubeconfig, err = c.ServiceAccountKubeconfig(t.Context(), namespace, p.spec.ServiceAccountName)
	require.NoError(t, err)
	p.syncVolumes()
	return p
}

// relocate rewrites the addresses in text, and the paths that lie in the given mounts.
func (p *pod) relocate(text string, mounts ...corev1.VolumeMount) string {
	var pairs []string
	for port, address := range p.addresses {
		pairs = append(pairs, "127.0.0.1:"+port, address, ":"+port, address)
	}
	for _, mount := range mounts {
		pairs = append(pairs, mount.MountPath+"/", filepath.Join(p.dir, mount.Name)+"/", "="+mount.MountPath, "="+filepath.Join(p.dir, mount.Name))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// syncVolumes writes the present content of the pod's Secrets and ConfigMaps.
func (p *pod) syncVolumes() {
	p.t.Helper()
	for _, volume := range p.spec.Volumes {
		dir := filepath.Join(p.dir, volume.Name)
		require.NoError(p.t, os.MkdirAll(dir, 0o700))
		for name, content := range p.filesOf(volume) {
			require.NoError(p.t, os.WriteFile(filepath.Join(dir, ".next"), content, 0o600))
			require.NoError(p.t, os.Rename(filepath.Join(dir, ".next"), filepath.Join(dir, name)))
		}
	}
}

func (p *pod) filesOf(volume corev1.Volume) map[string][]byte {
	p.t.Helper()
	api, files := p.cluster.Client.CoreV1(), map[string][]byte{}
	if volume.EmptyDir != nil {
		return nil
	}
	if volume.ConfigMap != nil {
		configMap, err := api.ConfigMaps(p.namespace).Get(p.t.Context(), volume.ConfigMap.Name, metav1.GetOptions{})
		require.NoError(p.t, err)
		for name, content := range configMap.Data {
			files[name] = []byte(p.relocate(content))
		}
		return files
	}
	secret, err := api.Secrets(p.namespace).Get(p.t.Context(), volume.Secret.SecretName, metav1.GetOptions{})
	require.NoError(p.t, err)
	if len(volume.Secret.Items) == 0 {
		return secret.Data
	}
	for _, item := range volume.Secret.Items {
		require.Contains(p.t, secret.Data, item.Key)
		files[item.Path] = secret.Data[item.Key]
	}
	return files
}

// start runs binary in place of the container's command, and waits for its probes.
func (p *pod) start(container corev1.Container, binary string, extraArgs ...string) *process.Process {
	p.t.Helper()
	spec := process.Spec{
		Path: binary, Log: filepath.Join(p.dir, container.Name+".log"),
		Env: []string{"HCLOUD_ENDPOINT=" + p.cluster.Endpoint},
	}
	for _, arg := range slices.Concat(container.Command[1:], container.Args) {
		spec.Args = append(spec.Args, p.relocate(arg, container.VolumeMounts...))
	}
	spec.Args = slices.Concat(spec.Args, extraArgs, []string{"--kubeconfig=" + p.kubeconfig})
	for _, variable := range container.Env {
		spec.Env = append(spec.Env, variable.Name+"="+p.relocate(variable.Value, container.VolumeMounts...))
	}
	running, err := process.Start(spec)
	require.NoError(p.t, err)
	p.t.Cleanup(func() {
		running.Kill()
		if p.t.Failed() {
			p.t.Logf("--- %s\n%s", container.Name, running.Tail(40))
		}
	})

	ctx, cancel := context.WithTimeout(p.t.Context(), stepLimit)
	defer cancel()
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
		if probe != nil {
			require.NoError(p.t, running.Await(ctx, func(ctx context.Context) error { return p.probe(ctx, probe.HTTPGet) }))
		}
	}
	return running
}

func (p *pod) probe(ctx context.Context, get *corev1.HTTPGetAction) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.addresses[strconv.Itoa(get.Port.IntValue())]+get.Path, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", get.Path, resp.Status)
	}
	return nil
}
