package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/teardown"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

const kubeconfigUsage = "kubeconfig `file` (default $KUBECONFIG, then ~/.kube/config, then the pod's service account)"

// project is what the commands that need only a token work on.
type project struct {
	scope      teardown.Scope
	kubeconfig string

	client   *api.Client
	currency string
	// all holds the servers of every cluster.
	all []teardown.Server
}

func (p *project) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.scope.Cluster, "cluster", "", "the cluster's `name` or UID (default $HCLOUD_CLUSTER_NAME, then the UID of the kubeconfig's cluster)")
	cmd.Flags().StringVar(&p.scope.Pool, "pool", "", "include only the servers of this `pool`")
	cmd.Flags().StringVar(&p.kubeconfig, "kubeconfig", "", kubeconfigUsage)
}

// open leaves the scope without a cluster if none can be told.
func (p *project) open(cmd *cobra.Command) error {
	for _, name := range []string{"cluster", "pool", "kubeconfig"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" { // An unset variable in a script must not widen the scope.
			return usageErrorf("--%s is empty", name)
		}
	}
	cfg, err := config.LoadAccess(os.Getenv)
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	name := cmp.Or(p.scope.Cluster, cfg.ClusterName)
	if name == "" || p.kubeconfig != "" { // A kubeconfig that was not asked for may be any cluster's.
		if p.scope.UID, err = p.identity(ctx); err != nil && p.kubeconfig != "" {
			return fmt.Errorf("--kubeconfig: %w", err)
		}
	}
	p.scope.Cluster = cmp.Or(name, p.scope.UID)
	p.client = api.New(cfg.Token, cfg.Endpoint, 0, nil)
	prices, _ := catalog.New(p.client).Prices(ctx) // Servers must be found without prices too.
	p.currency = prices.Currency
	if p.all, err = teardown.List(ctx, p.client, prices); err != nil {
		return api.Redact(err, cfg.Token)
	}
	return nil
}

func (p *project) identity(ctx context.Context) (string, error) {
	client, err := serve.UserCoreV1(p.kubeconfig)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 5*time.Second, errors.New("the cluster does not answer"))
	defer cancel()
	return kube.Identity(ctx, client)
}
