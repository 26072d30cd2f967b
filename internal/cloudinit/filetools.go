package cloudinit

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// fileTool models the programs that make, move and look for files.
func (in *interp) fileTool(st *state, args []string) (status, bool) {
	opts, names := mixedOptions(args[1:], "")
	switch args[0] {
	case "cp", "mv", "install", "ln":
		return in.copyFiles(st, args), true
	case "chmod":
		in.chmod(st, args)
	case "tee":
		text := in.readAll()
		for _, name := range names {
			in.write(st, name, text, opts.has("-a --append"))
		}
		in.print(st, text)
	case "dd":
		return in.dd(st, names), true
	case "touch":
		for _, name := range names {
			in.write(st, name, "", true)
			in.created[in.resolve(st, name)] = true
		}
	case "mkdir":
		_, names = mixedOptions(args[1:], "-m --mode")
		for _, name := range names {
			in.put(st, name, file{directory: true})
		}
		// Without -p it serves as a lock.
		if !opts.has("-p --parents") {
			return likely, true
		}
	case "rm":
		for _, name := range names {
			in.remove(st, name)
		}
	case "mktemp":
		// The name comes from the place, so that a loop around it settles.
		name := fmt.Sprintf("/tmp/tmp.%d.%d", len(in.trail), in.trail[len(in.trail)-1].line)
		in.put(st, name, file{partial: true, directory: opts.has("-d --directory")})
		in.print(st, name+"\n")
	case "dos2unix":
		for _, name := range names {
			in.edit(st, name, func(f *file) { f.content = dos2unix(f.content) })
		}
	case "gunzip", "gzip":
		return in.gunzipFiles(st, args)
	case "curl", "wget":
		opts, _ = mixedOptions(args[1:], map[string]string{"curl": "-o --output", "wget": "-O --output-document"}[args[0]])
		if name := opts.value("-o --output -O --output-document"); name != "" && name != "-" {
			in.write(st, name, hole+"\n", false)
			return likely, true
		}
		return status{}, false
	case "ls", "stat", "find":
		return in.lookFor(st, args)
	default:
		return status{}, false
	}
	return passed, true
}

func (in *interp) remove(st *state, name string) {
	if f, _ := st.files.get(st.canonical(name)); f.link == "" {
		for _, inner := range in.below(st, name) {
			in.put(st, inner, file{removed: true})
		}
	}
	in.put(st, name, file{removed: true})
}

func (in *interp) copyFiles(st *state, args []string) status {
	opts, names := mixedOptions(args[1:], "-m -o -g -t -S --mode --owner --group --target-directory")
	if args[0] == "install" && opts.has("-d --directory") {
		for _, name := range names {
			in.put(st, name, file{directory: true})
		}
		return passed
	}
	target := opts.value("-t --target-directory")
	if target == "" {
		if len(names) < 2 {
			return likely
		}
		target, names = names[len(names)-1], names[:len(names)-1]
	}
	into := opts.has("-t --target-directory") || len(names) > 1 || strings.HasSuffix(target, "/") || in.isDirectory(st, target)
	result := passed
	for _, name := range names {
		to := target
		if into {
			to = path.Join(target, path.Base(name))
		}
		if args[0] == "ln" && opts.has("-s --symbolic") {
			if !path.IsAbs(name) {
				name = path.Join(path.Dir(st.absolute(to)), name)
			}
			in.put(st, to, file{link: st.canonical(name)})
			continue
		}
		if !in.copyFile(st, name, to) {
			result = likely
		}
		if args[0] == "install" {
			in.edit(st, to, func(f *file) {
				f.executable = !opts.has("-m --mode") || executableAfter(opts.value("-m --mode"), false)
			})
		}
		if args[0] == "mv" {
			in.remove(st, name)
		}
	}
	return result
}

// copyFile copies a file or a tree, and reports whether the source is known.
func (in *interp) copyFile(st *state, name, to string) bool {
	tree := in.below(st, name)
	for _, inner := range tree {
		f, _ := st.files.get(inner)
		in.put(st, path.Join(to, strings.TrimPrefix(inner, in.resolve(st, name))), f)
	}
	if len(tree) > 0 {
		return true
	}
	f, written := in.lookup(st, name)
	if !written {
		text, exists := in.read(st, name)
		if !exists.canPass {
			return false
		}
		f = file{content: text}
	}
	old, _ := in.lookup(st, to)
	f.origin, f.executable = nil, f.executable || old.executable
	in.put(st, to, f)
	return written
}

func (in *interp) chmod(st *state, args []string) {
	words := slices.DeleteFunc(slices.Clone(args[1:]), func(a string) bool { return among(a, "-R -v -f -c -- --recursive") })
	for _, name := range from(words, 1) {
		for _, each := range append(in.below(st, name), name) {
			in.edit(st, each, func(f *file) { f.executable = executableAfter(words[0], f.executable) })
		}
	}
}

// executableAfter tells whether root may run a file once it has the given mode.
func executableAfter(mode string, before bool) bool {
	if bits, err := strconv.ParseUint(mode, 8, 32); err == nil {
		return bits&0o111 != 0
	}
	if among(mode, "-x a-x") {
		return false
	}
	return before || !known(mode) || strings.Contains(mode, "x") && !strings.Contains(mode, "-x")
}

func (in *interp) dd(st *state, operands []string) status {
	settings := map[string]string{"if": "-"}
	for _, operand := range operands {
		key, value, _ := strings.Cut(operand, "=")
		settings[key] = value
	}
	text, _ := in.read(st, settings["if"])
	if settings["of"] == "" {
		in.print(st, text)
	} else {
		in.write(st, settings["of"], text, settings["oflag"] == "append")
	}
	return likely
}

// gunzipFiles unpacks in place; unpacking to standard output is a filter.
func (in *interp) gunzipFiles(st *state, args []string) (status, bool) {
	opts, names := mixedOptions(args[1:], "")
	if len(names) == 0 || opts.has("-c --stdout") || args[0] == "gzip" && !opts.has("-d --decompress") {
		return status{}, false
	}
	for _, name := range names {
		f, _ := in.lookup(st, name)
		if plain, ok := in.budget.gunzip(f.content); ok {
			f.content = plain
			in.put(st, strings.TrimSuffix(name, ".gz"), f)
		}
	}
	return likely, true
}

// lookFor models ls, stat and find, as far as they look for cloud-init's markers.
func (in *interp) lookFor(st *state, args []string) (status, bool) {
	_, names := mixedOptions(args[1:], "-c --format --printf")
	missing := exitCode(2)
	if args[0] == "find" {
		names = []string{at(args, 1)}
		if i := slices.Index(args, "-name"); i > 0 {
			names, missing = []string{markerBelow(in.resolve(st, at(args, 1))+"/", at(args, i+1))}, passed
		}
	}
	for _, name := range names {
		if !in.fileTest(st, "-e", name).canPass {
			return missing, true
		}
	}
	// A listing of a marker's directory holds the marker only at the end.
	if listing, ok := in.markerListing(in.resolve(st, at(names, 0))); ok && len(names) == 1 {
		in.print(st, listing)
		return passed, true
	}
	return status{}, false
}
