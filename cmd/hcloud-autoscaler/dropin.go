package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/dropin"
)

// isDropIn reports whether we stand in for the autoscaler. That takes flags only,
// so a command of ours still works under its name, as in `./cluster-autoscaler status`.
func isDropIn(root *cobra.Command, argv []string) bool {
	return dropin.StartedAs(argv[0]) && !slices.ContainsFunc(root.Commands(), func(cmd *cobra.Command) bool {
		return len(argv) > 1 && argv[1] == cmd.Name()
	})
}

func runDropIn(argv []string) int {
	code, err := dropin.Run(argv, buildVersion())
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		return exitFailure
	}
	return code
}
