package main

import (
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/statusview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/teardown"
)

func newServersCommand() *cobra.Command {
	var p project
	output := outputText
	cmd := &cobra.Command{
		Use:   "servers",
		Short: "List a cluster's servers and their cost",
		Long:  "List the servers that the autoscaler has bought for a cluster, and what they cost.\nThis needs only a Hetzner token. If no cluster is named and the kubeconfig's cluster\ncannot be reached, the command lists the servers of every cluster in the project.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := p.open(cmd); err != nil {
				return err
			}
			servers := p.scope.Of(p.all)
			if p.scope.Cluster == "" {
				servers = slices.DeleteFunc(slices.Clone(p.all), func(s teardown.Server) bool { return p.scope.Pool != "" && s.Pool != p.scope.Pool })
			}
			if output == outputText {
				return statusview.WriteServers(cmd.OutOrStdout(), servers, p.all, p.currency)
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(struct {
				Currency string            `json:"currency"`
				Servers  []teardown.Server `json:"servers"`
			}{p.currency, append([]teardown.Server{}, servers...)})
		},
	}
	p.addFlags(cmd)
	cmd.Flags().VarP(&output, "output", "o", "output format: text or json")
	return cmd
}
