package cloudinit

import "strings"

// readInto is the builtins that fill variables from input.
func (in *interp) readInto(st *state, args []string) status {
	opts, names := leadingOptions(args[1:], "-a -d -n -N -p -u")
	if args[0] == "read" && len(names) == 1 && opts.has("-d") && opts.value("-d") == "" && !in.looping {
		in.set(st, names[0], strings.TrimSpace(in.readAll()))
		return failed // It never finds the NUL that it reads up to.
	}
	if args[0] != "read" || opts.has("-a -d -n -N -u -t") {
		for _, name := range append(names, opts["-a"]...) {
			in.set(st, name, hole)
		}
		return undecided
	}
	if len(names) == 0 {
		names = []string{"REPLY"}
	}
	line, result := in.readLine()
	separators := in.separators(st)
	for i, name := range names {
		line = strings.Trim(line, separators)
		value := line
		if i < len(names)-1 && line != hole {
			line = ""
			if end := strings.IndexAny(value, separators); end >= 0 {
				value, line = value[:end], value[end:]
			}
		}
		in.set(st, name, value)
	}
	return result
}

// getopts follows options that stand alone; a cluster makes the rest unknown.
func (in *interp) getopts(st *state, args []string) status {
	spec, name, words := at(args, 1), at(args, 2), from(args, 3)
	if len(words) == 0 && in.budget.read(st.args.text) {
		words = st.args.items()
	}
	index := parseNumber(in.value(st, "OPTIND"))
	word := at(words, int(index.value)-1)
	switch {
	case !index.known || !st.args.list || strings.HasPrefix(word, hole) || isOption(word) && (len(word) > 2 || word == "--"):
		for _, unknown := range []string{name, "OPTARG", "OPTIND"} {
			in.set(st, unknown, hole)
		}
		return undecided
	case !isOption(word):
		return failed
	case !strings.Contains(spec, word[1:]):
		word = "-?"
	case strings.Contains(spec, word[1:]+":"):
		in.set(st, "OPTARG", at(words, int(index.value)))
		index.value++
	}
	in.set(st, name, word[1:])
	in.set(st, "OPTIND", exactly(index.value+1).String())
	return passed
}
