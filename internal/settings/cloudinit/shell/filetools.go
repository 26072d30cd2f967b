package shell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// fileTool models the programs that write a script or make it runnable.
func (in *interp) fileTool(st *state, args []string) (status, bool) {
	opts, names := mixedOptions(args[1:], "")
	switch args[0] {
	case "chmod":
		in.chmod(st, args)
	case "tee":
		text := in.readAll()
		for _, name := range names {
			in.write(st, name, text, opts.has("-a --append"))
		}
		in.print(st, text)
	case "touch":
		for _, name := range names {
			in.write(st, name, "", true)
			in.created[in.resolve(st, name)] = true
		}
	case "dos2unix":
		for _, name := range names {
			in.edit(st, name, func(f *file) { f.content = textutil.DOS2Unix(f.content) })
		}
	default:
		return status{}, false
	}
	return passed, true
}

func (in *interp) chmod(st *state, args []string) {
	words := slices.DeleteFunc(slices.Clone(args[1:]), func(a string) bool { return textutil.OneOf(a, "-R -v -f -c -- --recursive") })
	for _, name := range textutil.From(words, 1) {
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
	if textutil.OneOf(mode, "-x a-x") {
		return false
	}
	return before || !textutil.Known(mode) || strings.Contains(mode, "x") && !strings.Contains(mode, "-x")
}
