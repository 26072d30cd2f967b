// Package register adds the provider to the cluster-autoscaler that imports it.
//
// The autoscaler's registry needs a module that only the hosting build supplies.
// The underscore keeps this folder out of `go mod tidy` and `./...`, so it holds
// as little as it can.
package register

import (
	"flag"
	"os"
	"slices"

	"k8s.io/client-go/informers"
	"k8s.io/klog/v2"
	"sigs.k8s.io/cluster-autoscaler/pkg/cloudprovider"
	"sigs.k8s.io/cluster-autoscaler/pkg/cloudprovider/builder"
	"sigs.k8s.io/cluster-autoscaler/pkg/core/options"

	"github.com/hcloudautoscaler/hcloud-autoscaler/intree"
)

func init() {
	intree.RegisterFlags(flag.CommandLine)
	builder.RegisterCloudProvider(intree.ProviderName, build)
	builder.SetDefaultCloudProvider(intree.ProviderName)

	// With this feature on, one Node without a CSINode fails every loop. The
	// autoscaler acts on the option before it calls build, so it has to be a flag.
	// It goes first, since the last of a repeated flag wins.
	os.Args = slices.Insert(os.Args, 1, "--enable-csi-node-aware-scheduling=false")
}

// build ends the process on a bad configuration, since it cannot return an error.
func build(opts *options.AutoscalerOptions, _ cloudprovider.NodeGroupDiscoveryOptions, limiter *cloudprovider.ResourceLimiter, _ informers.SharedInformerFactory) cloudprovider.CloudProvider {
	provider, expander, err := intree.Build(opts.AutoscalingOptions, opts.AutoscalingKubeClients, limiter)
	if err != nil {
		klog.Fatalf("Cannot build the Hetzner provider: %v", err)
	}
	opts.ExpanderStrategy = expander
	return provider
}
