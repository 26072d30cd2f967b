package shell

import (
	"os"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// basicTool models the programs whose result follows from their arguments.
func (in *interp) basicTool(st *state, args []string) (status, bool) {
	_, operands := mixedOptions(args[1:], "")
	first := textutil.At(operands, 0)
	switch args[0] {
	case "true", ":":
	case "false":
		return failed, true
	case "test":
		return in.test(st, args[1:]), true
	case "[":
		return in.test(st, args[1:max(1, len(args)-1)]), true
	case "echo":
		in.print(st, echo(args[1:]))
	case "which", "type", "hash":
		return in.locate(st, first), true
	case "pwd":
		in.print(st, st.cwd+"\n")
	case "seq":
		// The first number is enough to know that a loop over them is entered.
		if len(operands) == 1 {
			operands = []string{"1", first}
		}
		if calculate(parseNumber(textutil.At(operands, 0)), "<=", parseNumber(textutil.At(operands, len(operands)-1))) == exactly(1) {
			in.print(st, operands[0]+"\n")
		}
		in.print(st, textutil.Unknown+"\n")
	case "whoami":
		in.print(st, "root\n")
	case "envsubst":
		if len(args) > 1 {
			return status{}, false
		}
		in.print(st, os.Expand(in.readAll(), func(name string) string { return in.environment(st, name) }))
	case "id":
		if textutil.At(args, 1) != "-u" || len(args) != 2 {
			return status{}, false
		}
		in.print(st, "0\n")
	default:
		return passed, textutil.OneOf(args[0], quiet)
	}
	return passed, true
}

// echo reads escapes always, as the /bin/sh of Debian and Ubuntu does.
func echo(args []string) string {
	end := "\n"
	for isOption(textutil.At(args, 0)) && strings.Trim(args[0][1:], "neE") == "" {
		if strings.Contains(args[0], "n") {
			end = ""
		}
		args = args[1:]
	}
	return strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(strings.Join(args, " ")) + end
}
