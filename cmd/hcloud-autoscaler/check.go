package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/check"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
)

func newCheckCommand() *cobra.Command {
	opts := check.Options{Source: config.Source{Getenv: os.Getenv}}
	format := outputText
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Report every problem of a configuration",
		Long: `Check reads the same --nodes values, HCLOUD_* variables and files as serve, and
reports every problem. With a token it also looks up what the pools name at
Hetzner, and shows stock and prices. It changes nothing.

It exits with 1 if a finding is an error, and with 2 for wrong usage.`,
		Example: "  HCLOUD_CLUSTER_CONFIG_FILE=config.yaml hcloud-autoscaler check --offline --nodes=0:5:cx33:fsn1:workers",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			report, out := check.Run(cmd.Context(), opts), cmd.OutOrStdout()
			if format == outputJSON {
				err = report.WriteJSON(out)
			} else {
				err = report.WriteText(out, wantsColour(out))
			}
			if err == nil && report.Failed() {
				return errReported
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&opts.Source.Nodes, "nodes", nil, "a pool, as `min:max:type:location:name`; repeat it for each pool")
	flags.BoolVar(&opts.Offline, "offline", false, "use no token and no network")
	flags.VarP(&format, "output", "o", "text or json")
	return cmd
}

func wantsColour(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
