package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/statusview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/teardown"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

func newPurgeCommand() *cobra.Command {
	var p project
	var confirmed bool
	cmd := &cobra.Command{
		Use:   "purge",
		Short: "Delete a cluster's servers and placement groups",
		Long: `Purge shows what it would delete, and deletes it with --yes. It drains nothing,
so stop the autoscaler first. It exits with 0 only when nothing is left.`,
		Example: "  hcloud-autoscaler purge --cluster prod --yes",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if p.scope.Unlabelled && p.scope.Pool == "" {
				return usageErrorf("--unlabelled needs --pool")
			}
			if err := p.open(cmd); err != nil {
				return err
			}
			return p.purge(cmd, confirmed)
		},
	}
	p.addFlags(cmd)
	cmd.Flags().BoolVar(&p.scope.Unlabelled, "unlabelled", false, "also the servers of --pool that carry no cluster's label, and so may be another's")
	cmd.Flags().BoolVar(&confirmed, "yes", false, "delete them")
	return cmd
}

func (p *project) purge(cmd *cobra.Command, confirmed bool) error {
	ctx, out, servers := cmd.Context(), cmd.OutOrStdout(), p.scope.Of(p.all)
	if p.scope.Cluster != "" {
		fmt.Fprintln(out, "Cluster", text.Printable(p.scope.Cluster))
	}
	if err := statusview.WriteServers(out, servers, p.all, p.currency); err != nil {
		return err
	}
	// A cluster with a name does not carry the identity that its kubeconfig gives.
	if p.derived && len(servers) == 0 && len(p.all) > 0 {
		return errors.New("name the cluster with --cluster")
	}
	if p.scope.Cluster == "" && !p.scope.Unlabelled {
		return nil
	}
	groups, err := p.scope.Groups(ctx, p.client)
	if err != nil {
		return err
	}
	what := text.Count(len(servers), "server") + " and " + text.Count(len(groups), "placement group")
	if !confirmed {
		fmt.Fprintf(out, "\nThis would delete %s. Add --yes to do it.\n", what)
		return nil
	}
	err = teardown.Purge(ctx, p.client, p.scope, servers, func(done, all int) {
		if isTerminal(out) {
			fmt.Fprintf(out, "\rDeleting: %d of %d", done, all)
		} else if done == all || done%10 == 0 {
			fmt.Fprintf(out, "Deleting: %d of %d\n", done, all)
		}
	})
	if fmt.Fprintln(out); err == nil {
		fmt.Fprintf(out, "Deleted %s. None is left.\n", what)
	}
	return err
}
