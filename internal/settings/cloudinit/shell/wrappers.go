package shell

import (
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/systemd"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// wrapperSyntax tells where the command starts in the arguments of a program
// that runs it here and waits for it. Programs that run it elsewhere (ssh,
// docker, kubectl, chroot) or later (at, tmux) are simply not listed.
type wrapperSyntax struct {
	valued   string // options that take a value
	operands int    // operands before the command
	detach   string // options with which it does not wait
	inert    string // options with which it runs nothing
}

var wrappers = map[string]wrapperSyntax{
	"sudo":            {valued: "-u -g -p -C -D -R -T -U --user --group --chdir", detach: "-b --background", inert: "-l -v -e -T --list"},
	"doas":            {valued: "-u -C"},
	"env":             {valued: "-u -C -S --unset --chdir --split-string"},
	"nice":            {valued: "-n --adjustment"},
	"ionice":          {valued: "-c -n --class --classdata", inert: "-p"},
	"chrt":            {operands: 1, inert: "-p"},
	"taskset":         {operands: 1, inert: "-p"},
	"nohup":           {},
	"setsid":          {detach: "-f --fork"},
	"stdbuf":          {valued: "-i -o -e"},
	"time":            {valued: "-f -o --format --output"},
	"flock":           {valued: "-w -E --timeout --wait --conflict-exit-code", operands: 1},
	"systemd-cat":     {valued: "-t -p --identifier --priority"},
	"systemd-inhibit": {valued: "--what --who --why --mode"},
	"cloud-init-per":  {operands: 2},
	"busybox":         {},
	"chronic":         {},
	"eatmydata":       {},
	"unbuffer":        {},
}

// wrapper follows a program that runs another, and reports whether args is one.
func (in *interp) wrapper(st *state, args []string) (*state, bool) {
	switch args[0] {
	case "su", "runuser", "script":
		opts, rest := mixedOptions(args[1:], "-c -s -g -G -u --command --shell --group --user")
		switch {
		case opts.has("-c --command"):
			return in.program(st, []string{"sh", "-c", opts.value("-c --command")}), true
		case opts.has("-u --user"):
			return in.program(st, rest), true
		}
		return in.program(st, []string{"sh"}), true
	}
	syntax, ok := wrappers[args[0]]
	if !ok {
		return nil, false
	}
	opts, rest := leadingOptions(args[1:], syntax.valued)
	rest = textutil.From(rest, syntax.operands)
	switch {
	case opts.has(syntax.inert + " --help --version"):
		return st.with(likely), true
	case args[0] == "flock" && textutil.OneOf(textutil.At(rest, 0), "-c --command"):
		rest = []string{"sh", "-c", textutil.At(rest, 1)}
	case args[0] == "sudo" && len(rest) == 0 && opts.has("-i -s"):
		rest = []string{"sh"}
	case args[0] == "env":
		rest = append(strings.Fields(opts.value("-S --split-string")), rest...)
	}
	run := func(st *state) *state {
		for strings.Contains(textutil.At(rest, 0), "=") {
			in.export(st, rest[0])
			rest = rest[1:]
		}
		return in.program(st, rest)
	}
	if opts.has(syntax.detach) && !opts.has("-w --wait") {
		in.detach(st, run)
		return st.with(passed), true
	}
	return in.subshell(st, run), true
}

// timeout turns a wait into a failure, which a loop around it may retry for ever.
func (in *interp) timeout(st *state, args []string) *state {
	_, rest := leadingOptions(args[1:], "-k -s --kill-after --signal")
	if len(rest) < 2 {
		return st.with(failed)
	}
	if systemd.Unlimited(rest[0]) {
		return in.program(st, rest[1:])
	}
	var end *state
	waits := in.collect(func() { end = in.program(st.copy(), rest[1:]) })
	if w, ok := unavoidable(waits, st.weight); ok {
		in.reached(w.Goal)
		return st.with(exitCode(124))
	}
	if end == nil {
		return st.with(exitCode(124))
	}
	if len(waits) > 0 {
		return end.with(undecided)
	}
	return end
}
