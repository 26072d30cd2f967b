package intree

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"
	"sigs.k8s.io/cluster-autoscaler/pkg/cloudprovider"
	caconfig "sigs.k8s.io/cluster-autoscaler/pkg/config"
	cacontext "sigs.k8s.io/cluster-autoscaler/pkg/context"
	"sigs.k8s.io/cluster-autoscaler/pkg/expander"
	kubeutil "sigs.k8s.io/cluster-autoscaler/pkg/utils/kubernetes"
	"sigs.k8s.io/cluster-autoscaler/pkg/utils/units"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

// waitReport is how often a start that waits for Hetzner says so.
const waitReport = 30 * time.Second

// variables holds those that were given as flags.
var variables = config.Flags{}

// RegisterFlags adds a flag for each of the provider's variables.
func RegisterFlags(set *flag.FlagSet) { variables.Register(set) }

// Build returns the provider once it has listed its servers, and the expander
// that the autoscaler must use with it.
func Build(opts caconfig.AutoscalingOptions, clients *cacontext.AutoscalingKubeClients, limiter *cloudprovider.ResourceLimiter) (cloudprovider.CloudProvider, expander.Strategy, error) {
	cloud, err := newCloud(opts, limiter)
	if err != nil {
		return nil, nil, err
	}
	built := provider{cloud: cloud, limiter: limiter}
	strategy, err := newExpander(built, opts, clients)
	if err != nil {
		cloud.Cleanup()
		return nil, nil, err
	}
	cloud.AutoscalerStarted()
	go serveStatus(cloud)
	awaitListing(cloud)
	return built, strategy, nil
}

func newCloud(opts caconfig.AutoscalingOptions, limiter *cloudprovider.ResourceLimiter) (*hetzner.CloudProvider, error) {
	cfg, err := hetzner.LoadClusterConfig(opts.NodeGroups, func(key string) string {
		value := variables.Over(os.Getenv)(key)
		if key == "POD_NAMESPACE" && value == "" {
			return opts.ConfigNamespace
		}
		return value
	})
	if err != nil {
		return nil, err
	}
	client, err := newCoreV1(opts.KubeClientOpts)
	if err != nil {
		return nil, fmt.Errorf("build the provider's Kubernetes client: %w", err)
	}
	return hetzner.New(cfg, hetzner.Options{
		CoreV1:          client.RESTClient(),
		AutoscalerFlags: new(autoscalerFlags(opts, limiter)),
		Registerer:      legacyregistry.Registerer(),
		Expander:        true,
	})
}

// newCoreV1 returns a client with a rate limit of its own, so that a drain and the autoscaler do not slow each other.
func newCoreV1(opts caconfig.KubeClientOptions) (*corev1client.CoreV1Client, error) {
	opts.KubeClientQPS, opts.KubeClientBurst = 20, 50
	cfg := kubeutil.GetKubeConfig(opts)
	// The same encodings and name as in the other modes.
	cfg.ContentType = runtime.ContentTypeJSON
	cfg.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	cfg.UserAgent = "hcloud-autoscaler"
	return corev1client.NewForConfig(cfg)
}

func autoscalerFlags(opts caconfig.AutoscalingOptions, limiter *cloudprovider.ResourceLimiter) hetzner.AutoscalerFlags {
	var f hetzner.AutoscalerFlags
	f.ScaleDownEnabled = opts.ScaleDownEnabled
	f.ScaleDownUnreadyEnabled = opts.ScaleDownUnreadyEnabled
	f.UnneededTime = opts.NodeGroupDefaults.ScaleDownUnneededTime
	f.UnreadyTime = opts.NodeGroupDefaults.ScaleDownUnreadyTime
	f.UtilizationThreshold = opts.NodeGroupDefaults.ScaleDownUtilizationThreshold
	f.ScanInterval = opts.ScanInterval

	f.SkipLocalStorage = opts.SkipNodesWithLocalStorage
	f.SkipSystemPods = opts.SkipNodesWithSystemPods
	f.SkipCustomControllerPods = opts.SkipNodesWithCustomControllerPods
	f.SystemPodTimeout = opts.BspDisruptionTimeout
	f.MinReplicas = opts.MinReplicaCount
	f.MaxGraceSeconds = int64(opts.MaxGracefulTerminationSec)
	for _, rule := range opts.DrainPriorityConfig {
		f.PriorityGraceSeconds = max(f.PriorityGraceSeconds, rule.ShutdownGracePeriodSeconds)
	}

	f.MaxNodesTotal = opts.MaxNodesTotal
	f.CoresTotal.Min = limiter.GetMin(cloudprovider.ResourceNameCores)
	f.CoresTotal.Max = limiter.GetMax(cloudprovider.ResourceNameCores)
	f.MemoryTotal.Min = limiter.GetMin(cloudprovider.ResourceNameMemory) / units.GiB
	f.MemoryTotal.Max = limiter.GetMax(cloudprovider.ResourceNameMemory) / units.GiB
	return f
}

// serveStatus keeps trying, since scaling must go on while the port is taken.
func serveStatus(cloud *hetzner.CloudProvider) {
	routes := http.NewServeMux()
	routes.Handle("GET /status", cloud.StatusHandler())
	server := &http.Server{Addr: cmp.Or(variables.Over(os.Getenv)(config.EnvHTTPListen), "127.0.0.1:8087"), Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	for ; ; time.Sleep(waitReport) {
		klog.Warningf("Serving no status: %v; %s moves it", server.ListenAndServe(), config.EnvHTTPListen)
	}
}

func awaitListing(cloud *hetzner.CloudProvider) {
	for {
		ctx, cancel := context.WithTimeout(context.Background(), waitReport)
		err := cloud.Activate(ctx)
		if err == nil {
			cancel()
			return
		}
		klog.ErrorS(err, "Still waiting for the first listing of servers")
		<-ctx.Done() // An early error must not make this loop spin.
		cancel()
	}
}
