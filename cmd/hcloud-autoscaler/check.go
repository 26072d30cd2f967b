package main

import (
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/check"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

func newCheckCommand() *cobra.Command {
	var opts check.Options
	var shownPool string
	format := outputText
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Check a configuration, and preview what it would change",
		Long: `Check a cluster config or Helm values for mistakes. The command reads the same
--nodes values and HCLOUD_* variables as serve, and changes nothing.

With a token, it also looks up each image, network and other resource at Hetzner,
shows stock and prices, and previews what the settings would do to running servers.

It exits with 1 if it finds an error, and with 2 for wrong usage.`,
		Example: "  hcloud-autoscaler check --offline values.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				opts.File = args[0]
			}
			out := cmd.OutOrStdout()
			if shownPool != "" {
				userData, err := check.UserData(opts, shownPool)
				fmt.Fprint(out, userData)
				return err
			}
			report := check.Run(cmd.Context(), opts)
			if format == outputJSON {
				err = report.WriteJSON(out)
			} else {
				err = report.WriteText(out, isTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
			}
			if err == nil && report.Failed() {
				return errReported
			}
			return err
		},
	}
	opts.Source.Getenv = addVariableFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&opts.Source.Nodes, "nodes", nil, "a pool, as `min:max:type:location:name`; repeat it for each pool")
	flags.BoolVar(&opts.Offline, "offline", false, "skip the checks that need Hetzner's API, so that no token is needed")
	flags.StringVar(&opts.Cluster, "cluster", "", "preview the servers of the cluster with this `name` or UID (default the configured name, then the project's only cluster)")
	flags.BoolVar(&opts.Strict, "strict", false, "fail on warnings too")
	flags.StringVar(&shownPool, "show-user-data", "", "print only the user data of this `pool`, without the secrets that come from files")
	flags.VarP(&format, "output", "o", "output format: text or json")
	return cmd
}

// addVariableFlags returns the look-up of variables. The flags are too many for the help.
func addVariableFlags(cmd *cobra.Command) (getenv func(string) string) {
	values, set := config.Flags{}, flag.NewFlagSet("", flag.ContinueOnError)
	values.Register(set)
	set.VisitAll(func(f *flag.Flag) {
		cmd.Flags().AddGoFlag(f)
		cmd.Flags().Lookup(f.Name).Hidden = true
	})
	cmd.Long += "\n\nEach variable but the token is also a flag: HCLOUD_NETWORK is --hcloud-network."
	return values.Over(os.Getenv)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
