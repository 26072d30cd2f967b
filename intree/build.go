//go:build hetzner

package intree

import (
	"cmp"
	"context"
	"flag"
	"net/http"
	"os"
	"time"

	"k8s.io/autoscaler/cluster-autoscaler/cloudprovider"
	"k8s.io/autoscaler/cluster-autoscaler/cloudprovider/builder"
	coreoptions "k8s.io/autoscaler/cluster-autoscaler/core/options"
	"k8s.io/client-go/informers"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
)

// waitReport is how often a start that waits for Hetzner says so.
const waitReport = 30 * time.Second

// variables holds those that were given as flags.
var variables = config.Flags{}

func init() {
	variables.Register(flag.CommandLine)
	builder.RegisterCloudProvider(cloudprovider.HetznerProviderName,
		func(opts *coreoptions.AutoscalerOptions, do cloudprovider.NodeGroupDiscoveryOptions, rl *cloudprovider.ResourceLimiter, _ informers.SharedInformerFactory) cloudprovider.CloudProvider {
			return BuildHetzner(opts, do, rl)
		})
	builder.SetDefaultCloudProvider(cloudprovider.HetznerProviderName)
}

// BuildHetzner returns the provider once it has listed its servers. It ends the
// process on a bad configuration, since a builder cannot return an error.
func BuildHetzner(opts *coreoptions.AutoscalerOptions, do cloudprovider.NodeGroupDiscoveryOptions, rl *cloudprovider.ResourceLimiter) cloudprovider.CloudProvider {
	cloud, err := newCloud(opts, do.NodeGroupSpecs)
	if err != nil {
		klog.Fatalf("Cannot build the Hetzner provider: %v", err)
	}
	cloud.AutoscalerStarted()
	go serveStatus(cloud)
	built := provider{cloud: cloud, limiter: rl}
	if err := useExpander(opts, built); err != nil {
		klog.Fatalf("Cannot build the expanders: %v", err)
	}
	for {
		ctx, cancel := context.WithTimeout(context.Background(), waitReport)
		if err = cloud.Activate(ctx); err == nil {
			cancel()
			return built
		}
		klog.ErrorS(err, "Still waiting for the first listing of servers")
		<-ctx.Done() // An early error must not make this loop spin.
		cancel()
	}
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

func newCloud(opts *coreoptions.AutoscalerOptions, nodes []string) (*hetzner.CloudProvider, error) {
	cfg, err := hetzner.LoadClusterConfig(nodes, func(key string) string {
		value := variables.Over(os.Getenv)(key)
		if key == "POD_NAMESPACE" && value == "" {
			return opts.ConfigNamespace
		}
		return value
	})
	if err != nil {
		return nil, err
	}
	options := hetzner.Options{Registerer: legacyregistry.Registerer(), Expander: true}
	if opts.KubeClient != nil {
		options.CoreV1 = opts.KubeClient.CoreV1().RESTClient()
	}
	return hetzner.New(cfg, options)
}
