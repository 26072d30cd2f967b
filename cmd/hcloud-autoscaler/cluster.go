package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// clusterFlags lead to a running provider and to its cluster.
type clusterFlags struct{ address, kubeconfig string }

func (c *clusterFlags) add(cmd *cobra.Command) {
	addAddressFlag(cmd, &c.address)
	cmd.Flags().StringVar(&c.kubeconfig, "kubeconfig", "", kubeconfigUsage)
}

func (c *clusterFlags) open(cmd *cobra.Command) (status.Report, rest.Interface, error) {
	report, err := c.report(cmd.Context())
	if err != nil {
		return report, nil, err
	}
	client, err := serve.UserCoreV1(c.kubeconfig)
	if err != nil {
		return report, nil, fmt.Errorf("reach Kubernetes: %w", err)
	}
	return report, client, nil
}

// report fails for a standby, whose pools are empty or out of date.
func (c *clusterFlags) report(ctx context.Context) (status.Report, error) {
	document, err := fetchStatus(ctx, c.address)
	if err == nil && !document.Report.Active {
		err = errors.New("this provider is on standby, since no autoscaler is using it" + document.Report.WhoLeads())
	}
	return document.Report, err
}
