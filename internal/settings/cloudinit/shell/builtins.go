package shell

import (
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// builtin runs what changes the shell itself, and passes the rest to program.
func (in *interp) builtin(st *state, args []string) *state {
	if len(args) == 0 || !in.descend() {
		return st.with(passed)
	}
	defer in.ascend()
	switch args[0] {
	case "break", "continue":
		return in.leaveLoop(st, args)
	case "exit", "return":
		in.leave(st, args)
		return nil
	case "exec":
		_, rest := leadingOptions(args[1:], "-a")
		if len(rest) > 0 {
			in.exit(in.program(st, rest))
			return nil
		}
	case "command", "builtin":
		opts, rest := leadingOptions(args[1:], "")
		if opts.has("-v -V") {
			return st.with(in.locate(st, textutil.At(rest, 0)))
		}
		return in.builtin(st, rest)
	case "eval":
		return in.eval(st, args)
	case ".", "source":
		return in.source(st, args)
	case "read", "mapfile", "readarray", "getopts", "printf":
		return in.assignUnknown(st, args)
	case "shift":
		return st.with(in.shift(st, args))
	case "set":
		st.set(args[1:])
	case "unset":
		opts, names := leadingOptions(args[1:], "")
		for _, name := range names {
			if opts.has("-f") {
				st.funcs = st.funcs.without(in.budget, name)
			} else {
				st.vars = st.vars.without(in.budget, name)
			}
		}
	case "export", "readonly", "local":
		// These are plain commands only in a list entry of runcmd, or in a script
		// that parses as POSIX but not as bash. Otherwise declare handles them.
		for _, assignment := range args[1:] {
			in.export(st, assignment)
		}
	case "cd", "pushd", "popd":
		in.changeDirectory(st, args)
	case "trap":
		if _, rest := leadingOptions(args[1:], ""); slices.Contains(textutil.From(rest, 1), "EXIT") || slices.Contains(textutil.From(rest, 1), "0") {
			st.trap = rest[0]
		}
	default:
		return in.program(st, args)
	}
	return st.with(passed)
}

func (in *interp) leave(st *state, args []string) {
	if len(args) > 1 {
		st.status = undecided
		if code := parseNumber(args[1]); code.known {
			st.status = exitCode(int(code.value))
		}
	}
	if args[0] == "exit" || in.frame == nil {
		in.exit(st)
		return
	}
	in.diverted.returns += st.weight * st.status.odds
	in.jump(&in.frame.returns, st)
}

func (in *interp) changeDirectory(st *state, args []string) {
	_, rest := leadingOptions(args[1:], "")
	next := "/root"
	switch {
	case args[0] == "popd" || textutil.At(rest, 0) == "-":
		next = in.value(st, "OLDPWD")
	case len(rest) > 0:
		next = st.absolute(rest[0])
	}
	in.set(st, "OLDPWD", st.cwd)
	st.cwd = next
}

func (in *interp) shift(st *state, args []string) status {
	n, items := exactly(1), st.args.items()
	if len(args) > 1 {
		n = parseNumber(args[1])
	}
	switch {
	case !in.budget.Read(st.args.text) || !n.known || !st.args.list:
		st.args = variable{text: textutil.Unknown}
		return likely
	case n.value < 0 || n.value > int64(len(items)):
		return failed
	}
	st.args = listOf(items[n.value:])
	return passed
}

func (st *state) setOptions(opts options) {
	named := func(name string) bool { return slices.Contains(opts["-o"], name) }
	st.errexit = st.errexit || opts.has("-e") || named("errexit")
	st.allexport = st.allexport || opts.has("-a") || named("allexport")
	st.pipefail = st.pipefail || named("pipefail")
}

// set is the builtin of that name.
func (st *state) set(args []string) {
	for len(args) > 0 {
		switch {
		case args[0] == "--":
			st.args = listOf(args[1:])
			return
		case isOption(args[0]):
			opts := options{}
			args = opts.take(args, "-o")
			st.setOptions(opts)
		case strings.HasPrefix(args[0], "+"):
			opts, off := options{}, &state{}
			args[0] = "-" + args[0][1:]
			args = opts.take(args, "-o")
			off.setOptions(opts)
			st.errexit, st.allexport, st.pipefail = st.errexit && !off.errexit, st.allexport && !off.allexport, st.pipefail && !off.pipefail
		default:
			st.args = listOf(args)
			return
		}
	}
}
