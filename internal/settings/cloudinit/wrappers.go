package cloudinit

import (
	"slices"
	"strings"
)

// wrapper describes a program that runs the command in its arguments. timeout is none, since it ends a wait.
type wrapper struct {
	// valued lists the options that take a value. The command is not waited for with one of unless, or without one of onlyWith.
	valued, unless, onlyWith string
	// operands is the number of arguments between the options and the command.
	operands int
}

var wrappers = map[string]wrapper{
	"cloud-init-per": {operands: 2},
	"command":        {unless: "-v -V"},
	"env":            {valued: "-u -C"},
	"flock":          {valued: "-w --timeout", operands: 1},
	"ionice":         {valued: "-c -n"},
	"stdbuf":         {},
	"nice":           {valued: "-n"},
	"nohup":          {},
	"setsid":         {unless: "-f --fork"},
	"su":             {operands: 1},
	"sudo":           {valued: "-u -g", unless: "-b --background"},
	"systemd-run":    {valued: "-u --unit", unless: "-H -M -p --property", onlyWith: "--wait --scope --pipe"},
}

func (w *walker) unwrap(wr wrapper, args []string) result {
	flags, rest := splitOptions(args, wr.valued)
	command := from(rest, wr.operands)
	if hasAny(flags, wr.unless) || wr.onlyWith != "" && !hasAny(flags, wr.onlyWith) {
		return opaque
	}
	if at(command, 0) == "-c" { // As in su root -c and flock file -c.
		return w.runShell(command)
	}
	for ; strings.Contains(at(command, 0), "="); command = command[1:] {
		name, value, _ := strings.Cut(command[0], "=")
		w.vars[name] = value
		defer w.forget(name)
	}
	return w.program(command)
}

// splitOptions separates the names of the leading options from the rest. Those in the list valued take the next argument.
func splitOptions(args []string, valued string) (flags, rest []string) {
	for strings.HasPrefix(at(args, 0), "-") {
		name, _, _ := strings.Cut(args[0], "=")
		flags = append(flags, name)
		if oneOf(args[0], valued) {
			args = args[1:]
		}
		args = from(args, 1)
	}
	return flags, args
}

func hasAny(flags []string, list string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool { return oneOf(flag, list) })
}
