//go:build hetzner

package intree

import (
	"context"
	"os"
	"time"

	"k8s.io/autoscaler/cluster-autoscaler/cloudprovider"
	"k8s.io/autoscaler/cluster-autoscaler/cloudprovider/builder"
	coreoptions "k8s.io/autoscaler/cluster-autoscaler/core/options"
	"k8s.io/client-go/informers"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// waitReport is how often a start that waits for Hetzner says so.
const waitReport = 30 * time.Second

func init() {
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

func newCloud(opts *coreoptions.AutoscalerOptions, nodes []string) (*hetzner.CloudProvider, error) {
	cfg, err := hetzner.LoadClusterConfig(nodes, func(key string) string {
		value := os.Getenv(key)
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
