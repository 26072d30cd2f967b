package main

import (
	"github.com/spf13/cobra"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/statusview"
)

func newStatusCommand() *cobra.Command {
	var address string
	output := outputText
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the pools, servers and reasons of a running provider",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			location, err := statusview.Locate(address)
			if err != nil {
				return usageErrorf("--address: %w", err)
			}
			document, err := statusview.Fetch(cmd.Context(), location)
			if err != nil {
				return err
			}
			if output == outputJSON {
				return document.WriteJSON(cmd.OutOrStdout())
			}
			return document.WriteText(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&address, "address", serve.DefaultHTTPListen, "the provider's HTTP `address`, as host:port or a URL")
	cmd.Flags().VarP(&output, "output", "o", "text or json")
	return cmd
}
