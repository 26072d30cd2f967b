// Command hcloud-autoscaler is a cluster-autoscaler provider for Hetzner Cloud.
package main

import (
	"os"

	"github.com/spf13/cobra"
)

func main() {
	root := newRootCommand()
	if isDropIn(root, os.Args) {
		os.Exit(runDropIn(os.Args))
	}
	os.Exit(execute(root, os.Args[1:]))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "hcloud-autoscaler",
		Short:             "A cluster-autoscaler provider for Hetzner Cloud",
		Version:           buildVersion(),
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetVersionTemplate(versionLine())
	root.AddCommand(
		newCheckCommand(),
		newDemoCommand(),
		newExplainCommand(),
		newPurgeCommand(),
		newServeCommand(),
		newServersCommand(),
		newStatusCommand(),
		newVersionCommand(),
	)
	return root
}
