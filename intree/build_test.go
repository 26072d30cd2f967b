package intree

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	kubelet "k8s.io/kubernetes/pkg/kubelet/apis/config"
	"sigs.k8s.io/cluster-autoscaler/pkg/config"
	cacontext "sigs.k8s.io/cluster-autoscaler/pkg/context"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// The options are filled in here, because the package of the autoscaler's parser needs a module that cannot be required.
func TestOptionsMeanWhatTheirFlagsDo(t *testing.T) {
	type options = config.AutoscalingOptions
	type timers = config.NodeGroupAutoscalingOptions
	cases := map[string]struct {
		value string
		opts  options
	}{
		"scale-down-enabled":                      {"true", options{ScaleDownEnabled: true}},
		"scale-down-unready-enabled":              {"true", options{ScaleDownUnreadyEnabled: true}},
		"scale-down-unneeded-time":                {"1h", options{NodeGroupDefaults: timers{ScaleDownUnneededTime: time.Hour}}},
		"scale-down-unready-time":                 {"1h", options{NodeGroupDefaults: timers{ScaleDownUnreadyTime: time.Hour}}},
		"scan-interval":                           {"1s", options{ScanInterval: time.Second}},
		"skip-nodes-with-local-storage":           {"true", options{SkipNodesWithLocalStorage: true}},
		"skip-nodes-with-system-pods":             {"true", options{SkipNodesWithSystemPods: true}},
		"skip-nodes-with-custom-controller-pods":  {"true", options{SkipNodesWithCustomControllerPods: true}},
		"blocking-system-pod-distruption-timeout": {"1m", options{BspDisruptionTimeout: time.Minute}},
		"min-replica-count":                       {"2", options{MinReplicaCount: 2}},
		"max-graceful-termination-sec":            {"30", options{MaxGracefulTerminationSec: 30}},
		"max-nodes-total":                         {"7", options{MaxNodesTotal: 7}},
		"cores-total":                             {"2:64", options{MinCoresTotal: 2, MaxCoresTotal: 64}},
		"memory-total":                            {"4:256", options{MinMemoryTotal: 4 << 30, MaxMemoryTotal: 256 << 30}},
		"drain-priority-config": {"100:900,0:60", options{DrainPriorityConfig: []kubelet.ShutdownGracePeriodByPodPriority{
			{Priority: 100, ShutdownGracePeriodSeconds: 900}, {Priority: 0, ShutdownGracePeriodSeconds: 60},
		}}},
	}
	var want hetzner.AutoscalerFlags
	set := flag.NewFlagSet("", flag.ContinueOnError)
	want.Register(set)
	set.VisitAll(func(f *flag.Flag) {
		require.Contains(t, cases, f.Name)
		tc := cases[f.Name]
		want = hetzner.AutoscalerFlags{}
		require.NoError(t, f.Value.Set(tc.value))
		require.Equal(t, want, autoscalerFlags(tc.opts, cacontext.NewResourceLimiterFromAutoscalingOptions(tc.opts)), f.Name)
	})
}

func TestProviderHasARateLimitOfItsOwn(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig,
		[]byte(`{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "http://127.0.0.1:1"}}]}`), 0o600))
	client, err := newCoreV1(config.KubeClientOptions{KubeConfigPath: kubeconfig, KubeClientQPS: 5, KubeClientBurst: 10})
	require.NoError(t, err)
	require.InDelta(t, 20, client.RESTClient().GetRateLimiter().QPS(), 0)
	require.Equal(t, "127.0.0.1:1", client.RESTClient().Get().URL().Host)
}
