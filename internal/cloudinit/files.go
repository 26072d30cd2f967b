package cloudinit

import (
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/pattern"
)

const (
	maxLinks      = 8
	maxPathLength = 1024
)

// file is a path that the user data has touched. Nothing is known of the others.
type file struct {
	content, link string
	// origin names a script that cloud-init made, in place of its path.
	origin                         *source
	executable, directory, removed bool
	// partial is set if content follows whatever the image had there.
	partial bool
	// unsure is set if the file is like this on only some servers.
	unsure bool
	// after is set if a background job writes the file once that goal is reached.
	after goal
}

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
		return hole
	}
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return path.Join("/root", rest)
	}
	if path.IsAbs(name) || strings.HasPrefix(name, hole) {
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

// resolve also follows the links that the user data made.
func (in *interp) resolve(st *state, name string) string {
	name = st.canonical(name)
	for range maxLinks {
		dir := name
		f, _ := st.files.get(dir)
		for depth := 0; f.link == "" && depth < maxLinks; depth++ {
			dir = dir[:max(0, strings.LastIndexByte(dir, '/'))]
			f, _ = st.files.get(dir)
		}
		if f.link == "" {
			break
		}
		name = st.canonical(f.link + name[len(dir):])
	}
	return name
}

// volatile reports whether a loop may be watching f for another process to
// change it, as with a lock or a one-word state.
func (in *interp) volatile(f file) bool {
	return in.looping && !f.executable && !f.directory && len(f.content) < maxPattern &&
		strings.Count(f.content, "\n") <= 1 && !statusReport.MatchString(f.content)
}

// lookup returns a regular file that the user data wrote.
func (in *interp) lookup(st *state, name string) (file, bool) {
	f, ok := st.files.get(in.resolve(st, name))
	return f, ok && !f.removed && !f.directory
}

func (in *interp) put(st *state, name string, f file) {
	if name = st.canonical(name); name == hole || !in.budget.read(f.content) {
		return
	}
	if len(f.content) > maxText {
		f.content = hole
		in.budget.within(false)
	}
	if !f.removed && !f.partial && !f.directory {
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
	old, seen := st.files.get(in.resolve(st, name))
	f := file{content: content, executable: old.executable}
	if appends && !old.removed {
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
	case !written || f.unsure || in.volatile(f) || !in.budget.read(f.content):
		return hole + "\n", exists
	case f.partial:
		return hole + "\n" + f.content, exists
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
	if marks && (!seen || f.removed) {
		return truth(in.reached(g) && op != "-d")
	}
	switch {
	case f.after != goal{}:
		return truth(in.reached(f.after))
	case f.unsure || !known(name) || op == "-L" || op == "-h":
		return undecided
	case f.removed:
		// Something that we do not follow may have made it again.
		return status{canPass: true, canFail: true, informed: true}
	case !seen && stockFile(name):
		return truth(op != "-d")
	case seen && !marks && in.volatile(f):
		return undecided
	case f.directory || !seen && in.isDirectory(st, name):
		return truth(op != "-f")
	case !seen && in.createdLater[name]:
		return status{canPass: true, canFail: true, informed: true}
	case !seen, op == "-s" && strings.Trim(f.content, hole+"\n") == "", op == "-x" && !f.executable:
		return undecided
	}
	return truth(op != "-d")
}

func (in *interp) isDirectory(st *state, name string) bool {
	name = in.resolve(st, name)
	if f, _ := st.files.get(name); f.directory || among(name, stockDirectories) {
		return true
	}
	if in.budget.spend(len(st.files.all()) / 16) {
		for other, f := range st.files.all() {
			if !f.removed && len(other) > len(name) && other[len(name)] == '/' && strings.HasPrefix(other, name) {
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
		if f, _ := st.files.get(name); strings.HasPrefix(name, prefix) && !f.removed && !f.directory {
			names = append(names, name)
		}
	}
	return names
}

// executables lists the programs directly in a directory, in the order of their names.
func (in *interp) executables(st *state, dir string) []string {
	var names []string
	for _, name := range in.below(st, dir) {
		if f, _ := in.lookup(st, name); f.executable && path.Dir(name) == in.resolve(st, dir) {
			names = append(names, name)
		}
	}
	return names
}

// glob lists the written files that match a pattern.
func (in *interp) glob(st *state, glob string) []string {
	if st.files == nil || !known(glob) {
		return nil
	}
	re := in.globRegexp(st.canonical(glob), pattern.Filenames)
	var names []string
	for _, name := range st.files.keys(in.budget) {
		if f, _ := st.files.get(name); !f.removed && in.afford(re, name) && re.MatchString(name) {
			if !path.IsAbs(glob) && !strings.HasPrefix(glob, ".") {
				name = strings.TrimPrefix(name, st.cwd+"/")
			}
			names = append(names, name)
		}
	}
	return names
}
