package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

const (
	// quiet commands print nothing and do not fail when run as root.
	quiet = "sleep sync logger chown chgrp umask ulimit shopt wall"
	// installed programs are on every image that has cloud-init.
	installed = "cloud-init systemctl systemd-run sh bash timeout grep sed awk sleep test nohup setsid flock"
)

func (in *interp) simple(st *state, cmd *syntax.CallExpr) *state {
	in.substituted = passed
	args := in.fields(st, cmd.Args...)
	if len(args) == 0 {
		for _, a := range cmd.Assigns {
			in.store(st, a.Name.Value, in.assigned(st, a))
		}
		return st.with(in.substituted)
	}
	shadowed := map[string]*variable{}
	for _, a := range cmd.Assigns {
		v := in.assigned(st, a)
		v.exported = true
		shadow(st, shadowed, a.Name.Value)
		in.store(st, a.Name.Value, v)
	}
	if f, ok := st.funcs.get(args[0]); ok {
		st = in.callFunction(st, f, args)
	} else {
		st = in.builtin(st, args)
	}
	in.unshadow(st, shadowed)
	return st
}

// program starts a program, as a shell or a wrapper such as sudo does.
func (in *interp) program(st *state, args []string) *state {
	if len(args) == 0 {
		return st.with(passed)
	}
	if !in.budget.Spend(len(args)) || !in.descend() {
		return st.with(likely)
	}
	defer in.ascend()
	name := args[0]
	if found, ok := in.onPath(st, name); ok {
		name = found
	}
	if _, written := in.lookup(st, name); written && strings.Contains(name, "/") {
		return in.runFile(st, name, args[1:])
	}
	if strings.Contains(name, "/") {
		name = in.resolve(st, name)
		if !textutil.OneOf(path.Base(path.Dir(name)), "bin sbin") {
			return in.unknownCommand(st, append([]string{name}, args[1:]...))
		}
	}
	args = append([]string{path.Base(name)}, args[1:]...)
	st = in.standardProgram(st, args)
	// Outside a condition, presume success: the author of the script does too.
	if st != nil && !in.guarded && !st.status.decided() && !st.status.deliberate && !textutil.OneOf(args[0], "test [ expr") {
		st.status = likely
	}
	return st
}

// standardProgram models the programs that an image ships.
func (in *interp) standardProgram(st *state, args []string) *state {
	if isShell(args[0]) {
		return in.shell(st, args)
	}
	switch args[0] {
	case "timeout":
		return in.timeout(st, args)
	case "reboot", "poweroff", "halt":
		in.exit(st.with(passed))
		return nil
	case "systemd-run":
		return in.systemdRun(st, args)
	}
	if end, wraps := in.wrapper(st, args); wraps {
		return end
	}
	for _, tool := range []func(*state, []string) (status, bool){in.basicTool, in.fileTool, in.filter, in.systemTool} {
		if result, ok := tool(st, args); ok {
			return st.with(result)
		}
	}
	return in.unknownCommand(st, args)
}

// onPath finds a bare name among the files that the user data wrote.
func (in *interp) onPath(st *state, name string) (string, bool) {
	if strings.Contains(name, "/") || st.files == nil {
		return "", false
	}
	for _, dir := range strings.SplitN(in.value(st, "PATH"), ":", 32) {
		if _, ok := in.lookup(st, dir+"/"+name); ok {
			return dir + "/" + name, true
		}
	}
	return "", false
}

// locate is which, type and command -v.
func (in *interp) locate(st *state, name string) status {
	found, ok := in.onPath(st, name)
	if _, isFunction := st.funcs.get(name); isFunction {
		found, ok = name, true
	}
	if !ok && textutil.OneOf(name, installed) {
		found, ok = "/usr/bin/"+name, true
	}
	if !ok {
		in.print(st, textutil.Unknown+"\n")
		return undecided
	}
	in.print(st, found+"\n")
	return passed
}
