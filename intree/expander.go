//go:build hetzner

package intree

import (
	"slices"
	"strings"

	coreoptions "k8s.io/autoscaler/cluster-autoscaler/core/options"
	"k8s.io/autoscaler/cluster-autoscaler/expander"
	"k8s.io/autoscaler/cluster-autoscaler/expander/factory"
	"k8s.io/autoscaler/cluster-autoscaler/simulator/framework"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

const expanderName = "hetzner"

// useExpander puts our choice within each pool ahead of the user's expanders.
func useExpander(opts *coreoptions.AutoscalerOptions, p provider) error {
	expanders := factory.NewFactory()
	expanders.RegisterDefaultExpanders(p, opts.AutoscalingKubeClients, opts.KubeClient, opts.ConfigNamespace, opts.GRPCExpanderCert, opts.GRPCExpanderURL)
	expanders.RegisterFilter(expanderName, func() expander.Filter { return filter{p.cloud} })
	strategy, err := expanders.Build(append([]string{expanderName}, strings.Split(opts.ExpanderNames, ",")...))
	if err != nil {
		return err
	}
	opts.ExpanderStrategy = strategy
	return nil
}

type filter struct{ cloud *hetzner.CloudProvider }

func (f filter) BestOptions(options []expander.Option, _ map[string]*framework.NodeInfo) []expander.Option {
	own := make([]hetzner.ExpansionOption, len(options))
	for i, o := range options {
		own[i] = hetzner.ExpansionOption{Group: o.NodeGroup.Id(), Nodes: o.NodeCount, Pods: o.Pods}
	}
	best := f.cloud.BestOptions(own)
	return slices.DeleteFunc(slices.Clone(options), func(o expander.Option) bool { return !slices.Contains(best, o.NodeGroup.Id()) })
}
