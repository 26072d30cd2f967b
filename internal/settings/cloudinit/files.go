package cloudinit

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// file is a script or another file that the user data writes. One that it does not write has no source.
type file struct {
	path, content       string
	source              *source
	executable, appends bool
	// doubt says why the file may be missing or have another content.
	doubt string
}

var (
	leadingTabs = regexp.MustCompile(`(?m)^\t+`)
	echoEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t")
)

func (f file) doubts() string {
	if f.doubt == "" && hasUnknownLine(f.content) {
		return "a line that only the server knows prevents it"
	}
	return f.doubt
}

func (w *walker) abs(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", w.vars["PWD"], name)
}

// locate finds the written file that a command's name refers to.
func (w *walker) locate(name string) file {
	if strings.Contains(name, "/") {
		return w.files[w.abs(name)]
	}
	return cmp.Or(w.files["/usr/local/sbin/"+name], w.files["/usr/local/bin/"+name], w.files["/usr/bin/"+name])
}

// read knows no file while in a loop, which may be waiting for another program to change it.
func (w *walker) read(name string) (content string, known bool) {
	if f, written := w.files[w.abs(name)]; written && f.doubt == "" && !w.loop.inside {
		return f.content, true
	}
	return opaque.output, false
}

func (w *walker) write(f file) {
	f.path, f.doubt = w.abs(f.path), w.doubt
	f.source = cmp.Or(f.source, &source{name: printable(f.path)})
	if old := w.files[f.path]; f.appends {
		f.content, f.doubt, f.executable = w.budget.join(old.content, f.content), cmp.Or(old.doubt, f.doubt), old.executable || f.executable
	}
	if !strings.HasPrefix(f.path, "/dev/") {
		w.files[f.path] = f
	}
}

// mayChange casts doubt on the written files that a command such as sed or curl names, in any directory.
func (w *walker) mayChange(args []string) {
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return len(arg) > maxMatched })
	if !w.budget.spend(len(w.files) * len(args) / 8) {
		return
	}
	for _, f := range w.files {
		names := func(arg string) bool {
			matched, _ := path.Match(path.Base(arg), path.Base(f.path))
			return matched
		}
		if slices.ContainsFunc(args, names) {
			f.doubt = "another command has changed the file"
			w.files[f.path] = f
		}
	}
}

// redirected walks a statement with its input and output redirected.
func (w *walker) redirected(s *syntax.Stmt) result {
	defer set(&w.stdin, w.stdin)()
	var target file
	for _, r := range s.Redirs {
		switch operator := r.Op.String(); {
		case r.N != nil && r.N.Value != "1":
		case operator == "<<<":
			w.stdin = w.word(r.Word) + "\n"
		case r.Hdoc != nil:
			w.stdin = w.heredoc(r)
		case strings.HasPrefix(operator, "<"):
			w.stdin, _ = w.read(w.word(r.Word))
		default:
			target = file{path: w.word(r.Word), appends: operator == ">>"}
		}
	}
	r := w.command(s.Cmd)
	if target.path != "" {
		target.content, r.output = r.output, ""
		w.write(target)
	}
	return r
}

func (w *walker) heredoc(r *syntax.Redirect) string {
	content := r.Hdoc.Lit()
	if delimiter := r.Word.Lit(); delimiter != "" && !strings.Contains(delimiter, `\`) {
		content = w.expandAll(r.Hdoc.Parts, heredocEscape)
	}
	if w.budget.read(content) && r.Op == syntax.DashHdoc {
		return leadingTabs.ReplaceAllString(content, "")
	}
	return content
}

// fileTool handles the commands with which a script writes another, and returns their output.
func (w *walker) fileTool(name string, args []string) (output string, handled bool) {
	switch flags, operands := splitOptions(args, "-m -o -g"); {
	case name == "echo" && !hasAny(flags, "-n -ne -en"): // The echo of dash replaces escapes even without -e.
		return echoEscapes.Replace(strings.Join(operands, " ")) + "\n", true
	case name == "printf" && at(args, 0) == `%s\n`:
		return strings.Join(args[1:], "\n") + "\n", true
	case name == "printf" && !strings.Contains(at(args, 0), "%"):
		return echoEscapes.Replace(at(args, 0)), true
	case name == "cat" && len(operands) == 1:
		return w.read(operands[0])
	case name == "cat" && len(operands) == 0, name == "tee":
		for _, target := range operands {
			w.write(file{path: target, content: w.stdin, appends: hasAny(flags, "-a --append")})
		}
		return w.stdin, true
	case name == "touch" && len(operands) == 1:
		w.write(file{path: operands[0], appends: true})
		return "", true
	case oneOf(name, "cp mv install") && len(operands) == 2:
		content, known := w.read(operands[0])
		target := operands[1]
		if strings.HasSuffix(target, "/") || oneOf(path.Base(target), "bin sbin system") {
			target = path.Join(target, path.Base(operands[0]))
		}
		w.write(file{path: target, content: content})
		return "", known
	case oneOf(name, "gunzip zcat gzip") && len(operands) == 0:
		return w.budget.gunzip(w.stdin)
	case name == "base64" && len(operands) == 0 && hasAny(flags, "-d --decode") && isKnown(w.stdin) && w.budget.read(w.stdin):
		return looseBase64(w.stdin)
	}
	return opaque.output, name == "echo" || name == "printf"
}
