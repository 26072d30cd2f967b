package shell

import (
	"path"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// shellRun is one start of a shell.
type shellRun struct {
	source     *finding.Source
	text, name string
	args       []string
	options    options
}

func (in *interp) startShell(st *state, run shellRun) *state {
	return in.subshell(st, func(st *state) *state {
		in.process.pid, in.process.name, in.guarded = in.newPID(), run.name, false
		st.vars = st.vars.changed(in.budget, func(vars map[string]variable) {
			for name, v := range vars {
				if !v.exported {
					delete(vars, name)
				}
			}
		})
		st.funcs = st.funcs.changed(in.budget, func(funcs map[string]function) {
			for name, f := range funcs {
				if !f.exported {
					delete(funcs, name)
				}
			}
		})
		st.args, st.errexit, st.pipefail, st.allexport = listOf(run.args), false, false, false
		st.setOptions(run.options)
		return in.runText(st.with(passed), run.source, run.text)
	})
}

func (in *interp) runText(st *state, src *finding.Source, text string) *state {
	defer in.restore(in.scope)
	// At the top level such a line is a Jinja expression, not a command's output.
	if len(in.trail) > 0 && textutil.HasUnknownLine(text) {
		in.caveat = uncertainContent(src)
	}
	return in.call(st, finding.Hop{Source: src}, text, func(st *state) *state { return in.stmts(st, in.parse(text)) })
}

// inline runs code that is in no file, in the current shell.
func (in *interp) inline(st *state, name, text string) *state {
	return in.runText(st, inlineSource(name, text), text)
}

func inlineSource(name, text string) *finding.Source {
	return &finding.Source{Name: name, OneLine: !strings.Contains(strings.TrimRight(text, "\n"), "\n")}
}

func isShell(name string) bool { return textutil.OneOf(path.Base(name), "sh bash dash ash ksh zsh") }

func shellOptions(args []string) (options, []string) {
	opts, rest := leadingOptions(args, "-o -O --rcfile --init-file")
	if textutil.At(rest, 0) == "-" {
		rest = rest[1:]
	}
	return opts, rest
}

// shell follows a command such as sh or bash.
func (in *interp) shell(st *state, args []string) *state {
	opts, rest := shellOptions(args[1:])
	run := shellRun{name: args[0], options: opts}
	switch {
	case opts.has("-n --version --help"):
		return st.with(likely)
	case opts.has("-c"):
		run.text, run.args = textutil.At(rest, 0), textutil.From(rest, 2)
		run.source = inlineSource(args[0]+" -c", run.text)
	case opts.has("-s") || len(rest) == 0:
		run.text, run.args = in.readAll(), rest
		run.source = inlineSource("input of "+args[0], run.text)
	default:
		return in.withScript(st, rest[0], func(st *state, src *finding.Source, text string) *state {
			run.source, run.text, run.name, run.args = src, text, rest[0], rest[1:]
			return in.startShell(st, run)
		})
	}
	return in.startShell(st, run)
}

// withScript passes the content of a file to run, and sets a caveat if the
// file may not run as it reads.
func (in *interp) withScript(st *state, name string, run func(st *state, src *finding.Source, text string) *state) *state {
	f, ok := in.lookup(st, name)
	if name == "/dev/stdin" {
		f, ok = file{content: in.readAll()}, true
	}
	if !ok {
		return in.unknownCommand(st, []string{name})
	}
	defer in.restore(in.scope)
	in.script = name
	src := f.origin
	if src == nil {
		src = &finding.Source{Name: textutil.Printable(st.absolute(name))}
	}
	if textutil.FirstLineCRLF(f.content) {
		in.caveat = src.Name + " has CRLF line ends, which break a script"
	}
	if !f.unsure {
		return run(st, src, f.content)
	}
	// The script may have been edited, so its output, files and status prove nothing.
	in.caveat = uncertainContent(src)
	in.forks++
	in.noteUnmodelled()
	before := st.files
	if st = run(st, src, f.content); st != nil {
		st.files = st.files.join(in.budget, before, joinFiles)
	}
	return st.with(undecided)
}

func uncertainContent(src *finding.Source) string {
	return "what " + src.Name + " holds by then is not certain"
}

// runFile starts a file that the user data wrote as a program.
func (in *interp) runFile(st *state, name string, args []string) *state {
	f, _ := in.lookup(st, name)
	return in.withScript(st, name, func(st *state, src *finding.Source, text string) *state {
		run := shellRun{source: src, text: text, name: name, args: args}
		first, _, _ := strings.Cut(strings.TrimLeft(text, " \t\r\n"), "\n")
		if interpreter, ok := strings.CutPrefix(first, "#!"); ok {
			words := strings.Fields(interpreter)
			if textutil.OneOf(path.Base(textutil.At(words, 0)), "env busybox") {
				_, words = leadingOptions(words[1:], "")
			}
			if !isShell(textutil.At(words, 0)) {
				return in.unknownCommand(st, append([]string{name}, args...))
			}
			run.options, _ = shellOptions(words[1:])
		}
		switch {
		case !f.executable:
			in.caveat = src.Name + " does not seem to be executable"
		case !strings.HasPrefix(text, "#!") && len(in.trail) == 0:
			// A shell runs a file without #! as a script, but cloud-init does not.
			in.caveat = src.Name + " does not begin with #!"
		}
		return in.startShell(st, run)
	})
}
