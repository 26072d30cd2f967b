// Command hcloud-autoscaler is a cluster-autoscaler provider for Hetzner Cloud.
package main

import (
	"os"

	"github.com/spf13/cobra"
)

func main() {
	tuneCollector()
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
		Version:           versionText(), // A version template would make the linker keep every exported method.
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(
		newCheckCommand(),
		newDemoCommand(),
		newExplainCommand(),
		newLiveChecksCommand(),
		newPurgeCommand(),
		newReplaceCommand(),
		newServeCommand(),
		newServersCommand(),
		newStatusCommand(),
		newTryCommand(),
		newVersionCommand(),
	)
	return root
}
