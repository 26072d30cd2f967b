package cloudinit

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// harmless commands succeed, print nothing and change no file's content.
	harmless = ": true sleep sync logger mkdir chmod chown set trap umask"
	// ordinary commands are run for their effect or output, not as a test, and are presumed to succeed.
	ordinary = "apt apt-get dnf yum zypper curl wget tar sed cp mv rm ln modprobe sysctl swapoff ls date hostname seq expr head tail"
)

func (w *walker) call(c *syntax.CallExpr) result {
	args := w.fields(c.Args)
	for _, a := range c.Assigns {
		w.assign(a)
		if len(args) > 0 {
			defer w.forget(a.Name.Value)
		}
	}
	if len(args) == 0 {
		return result{status: likely}
	}
	if f, defined := w.functions[args[0]]; defined {
		return w.runFunction(f, args)
	}
	return w.builtin(args, at(args, 1))
}

// builtin handles the commands that change the shell itself.
func (w *walker) builtin(args []string, operand string) result {
	count, _ := strconv.Atoi(operand)
	switch name := args[0]; {
	case name == "exit" && count > 0:
		return result{status: failed, jumps: aborts, jumped: true}
	case name == "exit" || name == "return":
		r := jump(map[string]jumps{"exit": exits, "return": returns}[name])
		r.status = w.test([]string{cmp.Or(operand, w.vars["?"], unknown), "=", "0"})
		return r
	case name == "break" && count > 1:
		return jump(breaksOuter)
	case name == "break" || name == "continue" && count > 1:
		return jump(breaks)
	case name == "continue":
		return jump(continues)
	case name == "exec" && operand != "":
		return w.program(args[1:]).then(jump(exits))
	case name == "eval":
		return w.source(inline("eval", strings.Join(args[1:], " ")))
	case name == "." || name == "source":
		return w.source(w.files[w.abs(operand)])
	case name == "cd":
		w.vars["PWD"] = w.abs(operand)
	case name == "shift" && w.vars["@"] != unknown:
		w.setArgs(from(w.args(), max(count, 1)))
	case name == "set" && operand == "--":
		w.vars["@"] = unknown
	case oneOf(name, "read mapfile getopts unset"), name == "printf" && operand == "-v":
		w.forget(args[1:]...)
		return result{}
	default:
		return w.program(args)
	}
	return result{status: passed}
}

// program handles every other command.
func (w *walker) program(args []string) result {
	name := path.Base(at(args, 0))
	if len(args) == 0 || oneOf(name, harmless) || !w.budget.spend(4+len(args)) {
		return result{status: passed}
	}
	if r, matched := w.applyRules(append([]string{name}, args[1:]...)); matched {
		return r
	}
	if output, handled := w.fileTool(name, args[1:]); handled {
		return result{status: passed, output: output}
	}
	if wr, wraps := wrappers[name]; wraps {
		return w.unwrap(wr, args[1:])
	}
	if w.reboot != "" {
		w.findings = append(w.findings, Finding{Syntax, false, w.reboot + " reboots or halts the server, and what follows it is never run again; move it to the end, or use power_state"})
		w.reboot = ""
	}
	switch script := w.locate(args[0]); {
	case script.source != nil && isShell(script.content):
		return w.runChild(script, args[1:])
	case name == "false":
		return result{status: failed}
	case name == "test":
		return result{status: w.test(args[1:])}
	case name == "[":
		return result{status: w.test(args[1:max(1, len(args)-1)])}
	case oneOf(name, "grep awk cut jq"):
		return w.filter(args)
	case oneOf(name, "sh bash dash"):
		return w.runShell(args[1:])
	case name == "systemctl":
		return w.systemctl(args[1:])
	case name == "service":
		return w.systemctl([]string{at(args, 2), at(args, 1)})
	case args[0] == unknown && len(args) > 1: // As in $SUDO cloud-init status --wait.
		w.maybe("the variable before the command changes it", func() result { return w.program(args[1:]) })
	}
	w.mayChange(args[1:])
	if oneOf(name, ordinary) {
		return result{status: likely, output: opaque.output}
	}
	w.loop.mayEnd = true
	return opaque
}

// applyRules skips a command on a file that the user data has itself written.
func (w *walker) applyRules(args []string) (r result, matched bool) {
	line := strings.Join(args, " ")
	if len(line) > maxMatched || hasAny(args, "--help") || w.files[args[len(args)-1]].source != nil {
		return r, false
	}
	for _, rule := range commandRules {
		if !rule.line.MatchString(line) {
			continue
		}
		r = result{status: statusOf(rule.effect != fails), output: rule.prints}
		switch rule.effect {
		case blocks:
			w.hang(goal{awaits: rule.awaits}, removeWait)
			r.status = likely
		case succeeds, fails:
			w.loop.polled = cmp.Or(goal{awaits: rule.awaits}, w.loop.polled)
		case reboots:
			r.jumps = aborts
			if w.once && w.doubt == "" {
				w.reboot = w.here().String()
			}
		}
		return r, true
	}
	return r, false
}
