package intree

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/cluster-autoscaler/pkg/config"
	cacontext "sigs.k8s.io/cluster-autoscaler/pkg/context"
	"sigs.k8s.io/cluster-autoscaler/pkg/expander"
	"sigs.k8s.io/cluster-autoscaler/pkg/expander/factory"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/framework"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

const expanderName = "hetzner"

// newExpander puts our choice within each pool ahead of the user's expanders.
func newExpander(p provider, opts config.AutoscalingOptions, clients *cacontext.AutoscalingKubeClients) (expander.Strategy, error) {
	expanders := factory.NewFactory()
	expanders.RegisterDefaultExpanders(p, clients, clients.ClientSet, opts.ConfigNamespace, opts.GRPCExpanderCert, opts.GRPCExpanderURL)
	expanders.RegisterFilter(expanderName, func() expander.Filter { return filter{p.cloud} })
	strategy, err := expanders.Build(append([]string{expanderName}, strings.Split(opts.ExpanderNames, ",")...))
	if err != nil {
		return nil, fmt.Errorf("build the expanders: %w", err)
	}
	return strategy, nil
}

type filter struct{ cloud *hetzner.CloudProvider }

func (f filter) BestOptions(_ context.Context, options []expander.Option, _ map[string]*framework.NodeInfo) []expander.Option {
	own := make([]hetzner.ExpansionOption, len(options))
	for i, o := range options {
		own[i] = hetzner.ExpansionOption{Group: o.NodeGroup.Id(), Nodes: o.NodeCount, Pods: o.Pods}
	}
	best := f.cloud.BestOptions(own)
	return slices.DeleteFunc(slices.Clone(options), func(o expander.Option) bool { return !slices.Contains(best, o.NodeGroup.Id()) })
}
