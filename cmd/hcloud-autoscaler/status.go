package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/statusview"
)

func newStatusCommand() *cobra.Command {
	var address string
	var exitCode bool
	output := outputText
	cmd := &cobra.Command{
		Use:   "status [POOL]",
		Short: "Show the pools and servers of a running provider, and any problems",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			document, err := fetchStatus(cmd.Context(), address)
			if err == nil && len(args) > 0 {
				document, err = document.Only(args[0])
			}
			switch {
			case err != nil:
			case output == outputJSON:
				err = document.WriteJSON(cmd.OutOrStdout())
			default:
				err = document.WriteText(cmd.OutOrStdout())
			}
			if err == nil && exitCode && !document.Report.Healthy() {
				return errReported
			}
			return err
		},
	}
	addAddressFlag(cmd, &address)
	cmd.Flags().VarP(&output, "output", "o", "output format: text or json")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 1 if the provider or a pool needs attention")
	return cmd
}

func addAddressFlag(cmd *cobra.Command, address *string) {
	cmd.Flags().StringVar(address, "address", serve.DefaultHTTPListen, "the provider's HTTP `address`, as host:port or a URL")
}

func fetchStatus(ctx context.Context, address string) (statusview.Document, error) {
	location, err := statusview.Locate(address)
	if err != nil {
		return statusview.Document{}, usageErrorf("--address: %w", err)
	}
	return statusview.Fetch(ctx, location)
}
