package shell

import (
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// options maps each option of a command line, with its dashes, to its values.
type options map[string][]string

// has reports whether any of names, which are separated by spaces, is given.
func (o options) has(names string) bool { return len(o.values(names)) > 0 }

func (o options) values(names string) []string {
	var all []string
	for name := range strings.FieldsSeq(names) {
		all = append(all, o[name]...)
	}
	return all
}

func (o options) value(names string) string {
	all := o.values(names)
	return textutil.At(all, len(all)-1)
}

// leadingOptions reads options up to the first operand. Those in valued take a value.
func leadingOptions(args []string, valued string) (options, []string) {
	opts := options{}
	for len(args) > 0 && isOption(args[0]) {
		if args[0] == "--" {
			return opts, args[1:]
		}
		args = opts.take(args, valued)
	}
	return opts, args
}

// mixedOptions also reads options between and after the operands.
func mixedOptions(args []string, valued string) (opts options, operands []string) {
	opts = options{}
	for len(args) > 0 {
		switch {
		case args[0] == "--":
			return opts, append(operands, args[1:]...)
		case isOption(args[0]):
			args = opts.take(args, valued)
		default:
			operands, args = append(operands, args[0]), args[1:]
		}
	}
	return opts, operands
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// take reads the option or cluster of options in args[0] and returns the rest.
func (o options) take(args []string, valued string) []string {
	arg, rest := args[0], args[1:]
	if strings.HasPrefix(arg, "--") {
		name, value, attached := strings.Cut(arg, "=")
		if !attached && textutil.OneOf(name, valued) {
			value, rest = textutil.At(rest, 0), textutil.From(rest, 1)
		}
		o[name] = append(o[name], value)
		return rest
	}
	for i := 1; i < min(len(arg), 16); i++ {
		name := "-" + arg[i:i+1]
		if !textutil.OneOf(name, valued) {
			o[name] = append(o[name], "")
			continue
		}
		value := arg[i+1:]
		if value == "" {
			value, rest = textutil.At(rest, 0), textutil.From(rest, 1)
		}
		o[name] = append(o[name], value)
		break
	}
	return rest
}
