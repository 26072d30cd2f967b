package intree

import (
	"cmp"
	"context"
	"flag"
	"net/http"
	"os"
	"time"

	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"
	"sigs.k8s.io/cluster-autoscaler/pkg/cloudprovider"
	caconfig "sigs.k8s.io/cluster-autoscaler/pkg/config"
	cacontext "sigs.k8s.io/cluster-autoscaler/pkg/context"
	"sigs.k8s.io/cluster-autoscaler/pkg/expander"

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
	cloud, err := newCloud(opts, clients)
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

func newCloud(opts caconfig.AutoscalingOptions, clients *cacontext.AutoscalingKubeClients) (*hetzner.CloudProvider, error) {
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
	return hetzner.New(cfg, hetzner.Options{
		CoreV1:     clients.ClientSet.CoreV1().RESTClient(),
		Registerer: legacyregistry.Registerer(),
		Expander:   true,
	})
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
