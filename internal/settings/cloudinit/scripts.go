package cloudinit

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var shebang = regexp.MustCompile(`^#![ \t]*(?:\S*/env[ \t]+(?:-S[ \t]+)?)?(?:\S*/)?(\S*)`)

type function struct {
	body   *syntax.Stmt
	source *source
	doubt  string
}

func isScript(content string) bool { return strings.HasPrefix(content, "#!") }

// interpreter names the program in the first line. A shell runs a file without such a line itself.
func interpreter(content string) string {
	return cmp.Or(at(shebang.FindStringSubmatch(content), 1), "sh")
}

func isShell(content string) bool { return oneOf(interpreter(content), "sh dash bash") }

// inline makes a script of text that is in no file.
func inline(name, content string) file {
	return file{content: content, source: &source{name: name, inline: true}}
}

// enter adds a hop to the call chain while it walks, unless that would be a recursion.
func (w *walker) enter(next hop, doubt string, walk step) result {
	if slices.ContainsFunc(w.trail, func(h hop) bool { return h.source == next.source && h.function == next.function }) {
		return opaque.then(result{jumps: aborts})
	}
	defer set(&w.trail, append(w.trail, next))()
	if doubt == "" {
		return walk()
	}
	return opaque.then(result{jumps: w.maybe(doubt, walk).jumps})
}

func (w *walker) runFunction(f function, args []string) result {
	defer set(&w.locals, map[string]string{"@": w.vars["@"]})()
	w.setArgs(args[1:])
	r := w.enter(hop{source: f.source, function: args[0]}, f.doubt, func() result { return w.stmt(f.body) })
	maps.Copy(w.vars, w.locals)
	return r.catch(returns)
}

// runShell handles sh -c, sh with a file, and sh with a script as its input.
func (w *walker) runShell(args []string) result {
	flags, rest := splitOptions(args, "-o -eo -euo -euxo")
	letters := strings.Join(slices.DeleteFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "--") }), "")
	switch script := w.files[w.abs(at(rest, 0))]; {
	case strings.Contains(letters, "n"):
	case strings.Contains(letters, "c"):
		return w.runChild(inline("sh -c", at(rest, 0)), from(rest, 2))
	case strings.Contains(letters, "s") || len(rest) == 0:
		script = inline("the input of sh", w.stdin)
		defer set(&w.stdin, unknown)()
		return w.runChild(script, rest)
	case script.source != nil:
		return w.runChild(script, rest[1:])
	}
	return opaque
}

// runChild walks a script in a new process, presuming that all variables are exported.
func (w *walker) runChild(f file, args []string) result {
	defer set(&w.vars, w.copyVars())()
	defer set(&w.functions, map[string]function{})()
	defer set(&w.doubt, w.doubt)()
	w.setArgs(args)
	return w.script(f).catch(^jumps(0))
}

// source walks a script in the current shell.
func (w *walker) source(f file) result {
	if f.source == nil || f.doubt != "" || hasUnknownLine(f.content) {
		defer w.runForeignCode()
	}
	if f.source == nil {
		return result{status: likely}
	}
	return w.script(f).catch(returns)
}

func (w *walker) script(f file) result {
	stmts, brokenAt, err := parse(f.content, w.budget)
	return w.enter(hop{source: f.source}, f.doubts(), func() result {
		r := w.list(stmts)
		if err == nil || r.jumped {
			return r
		}
		if brokenAt > 0 && !f.source.inline {
			// The later stages, where nodes usually join, run even if bootcmd fails.
			certain := w.doubt == "" && r.jumps&^aborts == 0 && !w.early
			w.findings = append(w.findings, Finding{Syntax, certain, hop{source: f.source, line: brokenAt}.String() + brokenShell})
		}
		return r.then(opaque)
	})
}
