package shell

import (
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// filter models the programs that pass on, decode or search their input.
func (in *interp) filter(st *state, args []string) (status, bool) {
	switch args[0] {
	case "cat":
		_, names := mixedOptions(args[1:], "")
		text, exists := in.readFiles(st, names)
		in.print(st, text)
		return exists, true
	case "grep", "egrep", "fgrep":
		opts, names := mixedOptions(args[1:], grepOptions)
		patterns := opts.values("-e --regexp")
		if len(patterns) == 0 {
			patterns, names = []string{textutil.At(names, 0)}, textutil.From(names, 1)
		}
		text, exists := in.readFiles(st, names)
		text, result := in.grep(args[0], opts, patterns, text)
		in.print(st, text)
		return result.and(exists), true
	case "base64", "gunzip", "gzip", "zcat":
		return in.decode(st, args)
	}
	return status{}, false
}

// decode follows a script that is unpacked on its way to a file or a shell.
func (in *interp) decode(st *state, args []string) (status, bool) {
	opts, names := mixedOptions(args[1:], "-w")
	if textutil.OneOf(args[0], "gzip gunzip") && len(names) > 0 && !opts.has("-c --stdout") {
		return status{}, false // It replaces the files, and prints nothing.
	}
	text, exists := in.readFiles(st, names)
	plain, ok := "", false
	if args[0] != "base64" {
		plain, ok = in.budget.Gunzip(text)
	} else if opts.has("-d --decode") && textutil.Known(text) {
		plain, ok = textutil.LooseBase64(text)
	}
	if !ok {
		plain, exists = textutil.Unknown+"\n", exists.and(likely)
	}
	in.print(st, plain)
	return exists, true
}

// readFiles concatenates the files, or reads standard input if there are none.
func (in *interp) readFiles(st *state, names []string) (string, status) {
	if len(names) == 0 {
		names = []string{"-"}
	}
	text, exists := "", passed
	for _, name := range names {
		content, found := in.read(st, name)
		if text, exists = text+content, exists.and(found); len(text) > limit.Text {
			text = textutil.Unknown
		}
	}
	in.budget.Spend(len(text) / 16)
	return text, exists
}
