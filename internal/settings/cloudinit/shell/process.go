package shell

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// process is a shell or a subshell.
type process struct {
	parent *process
	// pid and name are $$ and $0.
	pid, name string
	exits     sink
	// killable is set once an unmodelled command has been given the pid.
	killable bool
	// givesUp is set if the script can fail by a test of its own.
	givesUp bool
}

func (p *process) mayBeKilled() bool {
	return p != nil && (p.killable || p.parent.mayBeKilled())
}

func (in *interp) newPID() string {
	in.serial++
	return strconv.Itoa(70000 + in.serial)
}

func (in *interp) exit(st *state) {
	if st == nil {
		return
	}
	// A server whose script fails never joins anyway, so it carries no weight.
	in.process.givesUp = in.process.givesUp || st.weight*(1-st.status.odds) > 0 || st.status.deliberate
	st.weight *= st.status.odds
	in.diverted.exits += st.weight
	in.jump(&in.process.exits, st)
}

// subshell runs code in a child process. Only its files and status reach the parent.
func (in *interp) subshell(st *state, run func(*state) *state) *state {
	defer in.restore(in.scope)
	before := in.diverted
	in.process = &process{parent: in.process, pid: in.process.pid, name: in.process.name}
	in.frame, in.loops = nil, nil
	child := st.copy()
	child.trap = ""
	end := run(child)
	end = in.join(end, in.process.exits.state)
	if end != nil && end.trap != "" {
		in.inline(end.copy(), "exit trap", end.trap)
	}
	in.diverted = before
	if end == nil {
		return nil
	}
	st.files = end.files
	end.status.deliberate = end.status.deliberate || in.process.givesUp
	return st.with(end.status)
}

func (in *interp) pipe(st *state, cmd *syntax.BinaryCmd) *state {
	text := in.capture(st, func(st *state) *state { return in.stmt(st, cmd.X) })
	first := st.status
	defer in.restore(in.scope)
	in.stdin = in.newInput(text)
	st = in.subshell(st, func(st *state) *state { return in.stmt(st, cmd.Y) })
	if st != nil && st.pipefail {
		st.status = first.and(st.status)
	}
	return st
}
