package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// Most commands are not modelled. Their output is unknown, and a wait that one
// of them may remove or cut short is a warning: a false error limits a healthy
// pool to one server at a time, which is worse than a missed one.

const (
	// probes answer a question by their exit status, so they are not presumed to succeed.
	probes = "grep egrep ping ping6 nc getent pgrep pidof mountpoint cmp diff id dpkg dpkg-query rpm systemd-detect-virt lsmod findmnt blkid " +
		"ls stat find awk jq head tail wc cut kill"
	// harmless commands neither edit a script nor end a loop.
	harmless = "date hostname uptime uname id seq expr printf dirname basename realpath readlink head tail wc cut tr awk jq " +
		"ls stat mkdir mktemp restorecon ping pgrep pidof journalctl cloud-init"
)

func (in *interp) unknownCommand(st *state, args []string) *state {
	name := args[0]
	// A library that we could not read most likely defines these to exit.
	if st.opaque && textutil.OneOf(name, "die fatal fail abort bail panic error err error_exit") {
		in.exit(st.copy().with(failed))
	}
	if !textutil.OneOf(name, harmless) {
		in.noteUnmodelled()
		for _, arg := range args[1:] {
			in.mayChange(st, arg)
		}
		for p := in.process; p != nil; p = p.parent {
			p.killable = p.killable || p.pid != "" && slices.Contains(args, p.pid)
		}
	}
	in.print(st, textutil.Unknown+"\n")
	if name == "expr" || in.guarded && (textutil.OneOf(name, probes) || !textutil.Known(name)) {
		return st.with(undecided)
	}
	return st.with(likely)
}

// mayChange marks the files that an argument names as unsure. The base name is
// enough, since cp and curl -O put a file of that name in another directory.
func (in *interp) mayChange(st *state, arg string) {
	arg = arg[strings.LastIndexByte(arg, '=')+1:] // as in dd of=FILE
	if arg == "" || !in.budget.Spend(len(st.files.all())*(1+len(arg)/limit.BytesPerStep)/8) {
		return
	}
	target := in.resolve(st, arg)
	// These count as missing until they are written, which the command may do.
	if _, written := st.files.get(target); !written && (in.createdLater[target] || markers[target] != finding.Goal{}) {
		in.put(st, target, file{unsure: true})
	}
	// Commands such as "tar -C /" name a standard directory and leave our scripts alone.
	ownDirectory := !textutil.OneOf(target, standardDirectories)
	for name, f := range st.files.all() {
		base := path.Base(name)
		dropIn := strings.Contains(target+"/", "/"+base+".d/")
		if base == path.Base(target) || dropIn || ownDirectory && strings.HasPrefix(name, target+"/") {
			f.unsure, f.after = true, finding.Goal{}
			st.files = st.files.with(in.budget, name, f)
		}
	}
}

// noteUnmodelled skips commands that run only once the goal is reached, since
// those cannot end the wait.
func (in *interp) noteUnmodelled() {
	if len(in.assumed) == 0 {
		in.unmodelled++
	}
}

// hangInLoop is hang for a loop with no way out. The count of unmodelled
// commands on entry tells whether one ran inside it.
func (in *interp) hangInLoop(st *state, g finding.Goal, unmodelledOnEntry int) {
	defer in.restore(in.scope)
	if in.unmodelled > unmodelledOnEntry {
		in.caveat = "the loop has a command that the linter does not follow, which may end it"
	}
	in.hang(st, g)
}

// assignUnknown stands in for the builtins that set variables. A variable that
// kept its old value could make a loop look endless.
func (in *interp) assignUnknown(st *state, args []string) *state {
	names := args[1:]
	switch args[0] {
	case "printf":
		if textutil.At(args, 1) == "-v" {
			in.set(st, textutil.At(args, 2), textutil.Unknown)
			return st.with(passed)
		}
		return in.program(st, args)
	case "getopts":
		// cloud-init passes no arguments, so the usual option loop is never entered.
		if st.args.text == "" && len(args) == 3 {
			return st.with(failed)
		}
		names = []string{textutil.At(args, 2), "OPTARG", "OPTIND"}
	default:
		names = append([]string{"REPLY", "MAPFILE"}, names...)
		in.stdin.text = textutil.Unknown
	}
	for _, name := range names {
		if syntax.ValidName(name) {
			in.set(st, name, textutil.Unknown)
		}
	}
	return st.with(undecided)
}
