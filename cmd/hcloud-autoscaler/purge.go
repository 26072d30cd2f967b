package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/statusview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/teardown"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

func newPurgeCommand() *cobra.Command {
	var p project
	var confirmed bool
	cmd := &cobra.Command{
		Use:   "purge",
		Short: "Delete a cluster's servers and placement groups",
		Long: `Delete a cluster's servers and the placement groups that the provider created for
them. Without --yes, the command only lists what it would delete.

Stop the autoscaler first, or it will buy the servers again. Nodes are not drained.

With --yes, the command exits with 0 only when nothing is left. It exits with 1 if
it does not find the cluster or the pool.`,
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
	cmd.Flags().BoolVar(&p.scope.Unlabelled, "unlabelled", false, "also delete the servers of --pool whose labels do not identify their cluster; they may belong to another one")
	cmd.Flags().BoolVar(&p.scope.KeepUnlabelled, "keep-unlabelled", false, "keep the servers whose labels do not identify their cluster, and still exit with 0")
	cmd.MarkFlagsMutuallyExclusive("unlabelled", "keep-unlabelled")
	cmd.Flags().BoolVar(&p.scope.Trials, "trials", false, "delete only the servers that try has left behind; this is safe while the autoscaler runs")
	cmd.Flags().BoolVar(&p.scope.IgnoreNotFound, "ignore-not-found", false, "succeed if the cluster or the pool has nothing to delete")
	cmd.Flags().BoolVar(&confirmed, "yes", false, "delete the servers instead of only listing them")
	return cmd
}

func (p *project) purge(cmd *cobra.Command, confirmed bool) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	if p.scope.Cluster != "" {
		fmt.Fprintln(out, "Cluster", text.Printable(p.scope.Cluster))
	}
	// After a refusal the plan is empty, and the table sums up what the project has.
	plan, refusal := teardown.NewPlan(ctx, p.client, p.scope, p.all)
	if err := cmp.Or(statusview.WriteServers(out, plan.Servers, p.all, p.currency), refusal); err != nil {
		return err
	}
	if plan.Empty() {
		fmt.Fprintln(out, "\nNothing to delete.")
		return plan.Incomplete()
	}
	what := text.Count(len(plan.Servers), "server") + " and " + text.Count(len(plan.Groups), "placement group")
	if !confirmed {
		fmt.Fprintf(out, "\nThis would delete %s. Add --yes to do it.\n", what)
		return plan.Incomplete()
	}
	err := teardown.Purge(ctx, p.client, plan, func(done, all int) {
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
