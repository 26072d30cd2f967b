package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/nodes"
)

func newReplaceCommand() *cobra.Command {
	var cluster clusterFlags
	var pool string
	var wait bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "replace NODE... | --pool POOL",
		Short: "Replace nodes now, buying each new one first",
		Long: `Ask the running provider to replace nodes, and show its progress. The provider buys
the new node first, and then drains the old one under the autoscaler's eviction rules.
It does so outside the pool's disruption windows too, but not while the pool is paused.

If one of the nodes is known to be blocked, the command changes nothing. It exits
with 0 once every old node is gone. Ctrl-C ends the command, but does not cancel
the replacement.`,
		Example: "  hcloud-autoscaler replace web-3f9a1c2e\n  hcloud-autoscaler replace --pool web --wait=false",
		RunE: func(cmd *cobra.Command, names []string) (err error) {
			switch {
			case (len(names) > 0) == cmd.Flag("pool").Changed:
				return usageErrorf("name either nodes or a --pool")
			case len(names) == 0 && pool == "":
				return usageErrorf("--pool is empty")
			case timeout < 0:
				return usageErrorf("--timeout is negative")
			}
			report, client, err := cluster.open(cmd)
			if err != nil {
				return err
			}
			if pool != "" {
				if names, err = nodes.OfPool(report, pool); err != nil {
					return err
				}
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			replacement := nodes.Replacement{Client: client, Status: cluster.report, Out: cmd.OutOrStdout()}
			err = replacement.Request(ctx, report, names)
			if err == nil && wait {
				err = follow(ctx, &replacement, timeout)
			}
			if ctx.Err() != nil {
				err = errors.New("interrupted")
			}
			if advice := replacement.Advice(); advice != "" && err != nil {
				return fmt.Errorf("%w\n%s", err, advice)
			} else if advice != "" {
				fmt.Fprintln(cmd.OutOrStdout(), advice)
			}
			return err
		},
	}
	cluster.add(cmd)
	cmd.Flags().StringVar(&pool, "pool", "", "replace every node that this `pool` has now")
	cmd.Flags().BoolVar(&wait, "wait", true, "wait until the old nodes are gone")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "stop waiting after this long, and exit with 1 (default no limit)")
	return cmd
}

func follow(ctx context.Context, replacement *nodes.Replacement, timeout time.Duration) error {
	if timeout == 0 {
		return replacement.Follow(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("not done after %s", timeout))
	defer cancel()
	return replacement.Follow(ctx)
}
