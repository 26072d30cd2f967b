package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// The exit codes of every command.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

// errReported fails a command that has already printed why.
var errReported = errors.New("failure already reported")

// usageError is wrong usage that only the command itself can notice.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// execute runs the command that args name, prints its error and returns the exit code.
func execute(root *cobra.Command, args []string) int {
	// Cobra's own errors have no type. What marks them is that no command ran.
	ran := false
	for _, cmd := range root.Commands() {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			ran = true
			return run(cmd, args)
		}
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(args)

	cmd, err := root.ExecuteC()
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errReported):
		return exitFailure
	case !ran || errors.As(err, new(usageError)):
		root.PrintErrf("Error: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitUsage
	default:
		root.PrintErrf("Error: %v\n", err)
		return exitFailure
	}
}
