package main

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/livecheck"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

func newLiveChecksCommand() *cobra.Command {
	var opts livecheck.Options
	var spend, cleanUp bool
	cmd := &cobra.Command{
		Use:   "live-checks",
		Short: "Test the provider's assumptions about Hetzner, in an empty project",
		Long: `Buy a few cheap servers in an empty project, and test whether Hetzner's API behaves
as the provider assumes. The command deletes everything that it created, and prints
a report that you can paste into an issue.

Without --spend or --clean-up, it sends no request.`,
		Example: "  HCLOUD_TOKEN_FILE=token hcloud-autoscaler live-checks --spend > report.md",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case opts.MaxServers < 0:
				return usageErrorf("--max-servers is negative")
			case opts.Timeout <= 0 || opts.Timeout > livecheck.MaxTimeout:
				return usageErrorf("--timeout must be above 0 and at most %s, so that no server is billed a second hour", livecheck.MaxTimeout)
			case !spend && !cleanUp:
				return usageErrorf("this buys %s; add --spend to agree", liveChecksCost(opts))
			}
			cfg, err := config.LoadAccess(os.Getenv)
			if err != nil {
				return err
			}
			if err := refuseInCI(os.Getenv, cfg.Endpoint); err != nil {
				return err
			}
			opts.Log = cmd.ErrOrStderr()
			if err := runLiveChecks(cmd, api.New(cfg.Token, cfg.Endpoint, 0, nil), opts, cleanUp); err != nil {
				return api.Redact(err, cfg.Token)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&spend, "spend", false, "agree to pay for the servers")
	cmd.Flags().IntVar(&opts.MaxServers, "max-servers", livecheck.DefaultServers, "maximum number of servers to order during the run")
	cmd.Flags().DurationVar(&opts.Timeout, "timeout", livecheck.DefaultTimeout, "stop the checks after this long, and clean up")
	cmd.Flags().BoolVar(&cleanUp, "clean-up", false, "run no checks, and delete what earlier runs have left behind")
	cmd.MarkFlagsMutuallyExclusive("spend", "clean-up")
	return cmd
}

func liveChecksCost(opts livecheck.Options) string {
	return fmt.Sprintf("one snapshot and up to %s, each for one billed hour at no more than %.2f net in the account's currency, plus its IPv4 address",
		text.Count(opts.MaxServers, "server"), float64(livecheck.MaxHourly)/float64(model.Unit))
}

// refuseInCI lets a CI job reach only a simulator on loopback, since a canceled job is killed before it can clean up.
func refuseInCI(getenv func(string) string, endpoint string) error {
	inCI := slices.ContainsFunc([]string{"CI", "JENKINS_URL", "TF_BUILD", "TEAMCITY_VERSION"}, func(name string) bool { return getenv(name) != "" })
	if !inCI {
		return nil
	}
	if u, err := url.Parse(endpoint); err == nil {
		if host, err := netip.ParseAddr(u.Hostname()); err == nil && host.IsLoopback() {
			return nil
		}
	}
	return errors.New("this looks like a CI job, where the live checks run only against an HCLOUD_ENDPOINT with a loopback address")
}

func runLiveChecks(cmd *cobra.Command, client *api.Client, opts livecheck.Options, cleanUp bool) error {
	// Neither a second Ctrl-C, a closed terminal nor a closed pipe may cut the clean-up short.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	if cleanUp {
		cmd.PrintErrln("Deleting everything that has the label", livecheck.Label)
		if err := livecheck.CleanUp(ctx, client, opts.Log); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), "Nothing that the live checks created is left.")
		return nil
	}
	cmd.PrintErrf("This buys %s.\nCtrl-C stops the checks; wait for the clean-up.\n", liveChecksCost(opts))
	report, err := livecheck.Run(ctx, client, opts)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), report.Markdown(versionText()))
	switch {
	case report.CleanUpError != nil:
		return fmt.Errorf("the clean-up failed; run live-checks --clean-up, or delete these in the Console:\n%w", report.CleanUpError)
	case err == nil && !report.Passed():
		return errReported
	}
	return err
}
