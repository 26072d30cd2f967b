package shell

import (
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

const (
	maxLinks      = 8
	maxPathLength = 1024
)

// file is a path that the user data has touched. Nothing is known of the others.
type file struct {
	content, link string
	// origin names a script that cloud-init made, in place of its path.
	origin     *finding.Source
	executable bool
	// partial is set if content follows whatever the image had there.
	partial bool
	// unsure is set if the file is like this on only some servers, or if an
	// unmodelled command may have changed it.
	unsure bool
	// after is the goal that a background job waits for before it writes the file.
	after finding.Goal
}

// uncertain reports whether the file may do something other than its content says.
func (f file) uncertain() bool { return f.unsure || textutil.HasUnknownLine(f.content) }

// joinFiles keeps the longer version, which is the likelier to hold a wait.
func joinFiles(x, y file) file {
	if !x.unsure && (x == file{} || len(y.content) > len(x.content)) && y != (file{}) {
		x, y = y, x
	}
	x.executable, x.unsure = x.executable || y.executable, true
	return x
}

var instanceDirectory = regexp.MustCompile(`^/var/lib/cloud/instances/[^/]+/`)

func (st *state) absolute(name string) string {
	if len(name) > maxPathLength || len(st.cwd) > maxPathLength {
		return textutil.Unknown
	}
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return path.Join("/root", rest)
	}
	if path.IsAbs(name) || strings.HasPrefix(name, textutil.Unknown) {
		return path.Clean(name)
	}
	return path.Join(st.cwd, name)
}

// canonical follows the directory links that every image has.
func (st *state) canonical(name string) string {
	name = st.absolute(name)
	switch top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/"); {
	case top == "bin" || top == "sbin" || top == "lib":
		return "/usr" + name
	case strings.HasPrefix(name, "/var/run/"):
		return strings.TrimPrefix(name, "/var")
	case strings.HasPrefix(name, "/var/lib/cloud/instances/"):
		return instanceDirectory.ReplaceAllString(name, "/var/lib/cloud/instance/")
	}
	return name
}

// resolve also follows the links that systemctl made.
func (in *interp) resolve(st *state, name string) string {
	name = st.canonical(name)
	for range maxLinks {
		f, _ := st.files.get(name)
		if f.link == "" {
			break
		}
		name = f.link
	}
	return name
}

// volatile reports whether f looks like a lock or state file that another
// process may change while a loop polls it.
func (in *interp) volatile(f file) bool {
	return in.looping && !f.executable && len(f.content) < maxPattern &&
		strings.Count(f.content, "\n") <= 1 && !statusReport.MatchString(f.content)
}

// lookup returns a file that the user data wrote.
func (in *interp) lookup(st *state, name string) (file, bool) {
	return st.files.get(in.resolve(st, name))
}

func (in *interp) put(st *state, name string, f file) {
	if name = st.canonical(name); name == textutil.Unknown || !in.budget.Read(f.content) {
		return
	}
	if len(f.content) > limit.Text {
		f.content = textutil.Unknown
		in.budget.Within(false)
	}
	if !f.partial {
		in.created[name] = true
	}
	st.files = st.files.with(in.budget, name, f)
}

// edit changes a file if the user data wrote it.
func (in *interp) edit(st *state, name string, change func(*file)) {
	if f, ok := in.lookup(st, name); ok {
		change(&f)
		in.put(st, in.resolve(st, name), f)
	}
}

func (in *interp) write(st *state, name, content string, appends bool) {
	if !textutil.Known(name) {
		in.mayChange(st, name)
	}
	old, seen := st.files.get(in.resolve(st, name))
	f := file{content: content, executable: old.executable}
	if appends {
		f.content, f.unsure, f.partial = old.content+content, old.unsure, old.partial || !seen
	}
	if !strings.HasPrefix(name, "/dev/") {
		in.put(st, in.resolve(st, name), f)
	}
}

// read returns the content of a file and whether it exists.
func (in *interp) read(st *state, name string) (string, status) {
	switch name {
	case "-", "/dev/stdin":
		return in.readAll(), passed
	case "/dev/null":
		return "", passed
	}
	exists := in.fileTest(st, "-e", name)
	f, written := in.lookup(st, name)
	switch {
	case !exists.canPass:
		return "", failed
	case !written && in.resolve(st, name) == statusFile:
		return in.statusFileContent(), passed
	case isCloudInitLog(in.resolve(st, name)):
		return logStart, passed
	case !written || f.unsure || in.volatile(f) || !in.budget.Read(f.content):
		return textutil.Unknown + "\n", exists
	case f.partial:
		return textutil.Unknown + "\n" + f.content, exists
	}
	return f.content, exists
}

func (in *interp) fileTest(st *state, op, name string) status {
	if name == "" {
		return failed
	}
	name = in.resolve(st, name)
	f, seen := st.files.get(name)
	g, marks := markers[name]
	if marks && !seen {
		return truth(in.reached(g) && op != "-d")
	}
	switch {
	case f.after != finding.Goal{}:
		return truth(in.reached(f.after))
	case f.unsure || !textutil.Known(name) || op == "-L" || op == "-h":
		return undecided
	case !seen && standardFile(name):
		return truth(op != "-d")
	case seen && !marks && in.volatile(f):
		return undecided
	case !seen && in.isDirectory(st, name):
		return truth(op != "-f")
	case !seen && in.createdLater[name]:
		return status{canPass: true, canFail: true, informed: true}
	case !seen, op == "-s" && strings.Trim(f.content, textutil.Unknown+"\n") == "", op == "-x" && !f.executable:
		return undecided
	}
	return truth(op != "-d")
}

func (in *interp) isDirectory(st *state, name string) bool {
	name = in.resolve(st, name)
	if textutil.OneOf(name, standardDirectories) {
		return true
	}
	if in.budget.Spend(len(st.files.all()) / 16) {
		for other := range st.files.all() {
			if len(other) > len(name) && other[len(name)] == '/' && strings.HasPrefix(other, name) {
				return true
			}
		}
	}
	return false
}

// below lists the files at any depth under a directory.
func (in *interp) below(st *state, dir string) []string {
	var names []string
	prefix := strings.TrimSuffix(in.resolve(st, dir), "/") + "/"
	for _, name := range st.files.keys(in.budget) {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	return names
}

// glob lists the written files that match a pattern.
func (in *interp) glob(st *state, glob string) []string {
	if st.files == nil || !textutil.Known(glob) {
		return nil
	}
	re := in.globRegexp(st.canonical(glob), pattern.Filenames)
	var names []string
	for _, name := range st.files.keys(in.budget) {
		if in.afford(re, name) && re.MatchString(name) {
			if !path.IsAbs(glob) && !strings.HasPrefix(glob, ".") {
				name = strings.TrimPrefix(name, st.cwd+"/")
			}
			names = append(names, name)
		}
	}
	return names
}
