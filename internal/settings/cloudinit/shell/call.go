package shell

import (
	"cmp"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// maxRecursion is how deep a function is followed into itself. Deeper calls
// rarely see new values.
const maxRecursion = 3

// frame is a running function or sourced file.
type frame struct {
	returns sink
	// shadowed holds the caller's values of local variables; nil for unset.
	shadowed map[string]*variable
}

type activeCall struct {
	code                                string
	entry                               *state
	forks, jumps, goalTests, unmodelled int
}

// call adds h to the call chain while run executes. code identifies what is
// called, so that recursion can be detected.
func (in *interp) call(st *state, h finding.Hop, code string, run func(*state) *state) *state {
	repeats := 0
	for _, active := range in.calls {
		if active.code != code {
			continue
		}
		// Unconditional recursion that tests a goal and changes nothing is an endless loop.
		if in.forks == active.forks && in.jumps == active.jumps && in.goalTests > active.goalTests && st.same(active.entry) {
			in.hangInLoop(st, in.latest, active.unmodelled)
			return st.with(likely)
		}
		repeats++
	}
	if repeats >= maxRecursion || !in.budget.Within(len(in.calls) < maxCalls) {
		return st.with(likely)
	}
	in.calls, in.trail = append(in.calls, activeCall{code, st.copy(), in.forks, in.jumps, in.goalTests, in.unmodelled}), append(in.trail, h)
	st = run(st)
	in.calls, in.trail = in.calls[:len(in.calls)-1], in.trail[:len(in.trail)-1]
	return st
}

// inFrame runs code that return can leave. Nil args keep the caller's arguments.
func (in *interp) inFrame(st *state, args []string, run func(*state) *state) *state {
	defer in.restore(in.scope)
	outer, returns := st.args, in.diverted.returns
	in.frame, in.loops = &frame{shadowed: map[string]*variable{}}, nil
	if args != nil {
		st.args = listOf(args)
	}
	st = run(st)
	st = in.join(st, in.frame.returns.state)
	in.diverted.returns = returns
	if st == nil {
		return nil
	}
	if args != nil {
		st.args = outer
	}
	in.unshadow(st, in.frame.shadowed)
	return st
}

func (in *interp) callFunction(st *state, f function, args []string) *state {
	return in.inFrame(st, args[1:], func(st *state) *state {
		in.caveat = cmp.Or(in.caveat, f.caveat)
		return in.call(st, finding.Hop{Source: f.source, Function: args[0]}, args[0]+"()", func(st *state) *state { return in.stmt(st, f.body) })
	})
}

// source is the dot command.
func (in *interp) source(st *state, args []string) *state {
	name := textutil.At(args, 1)
	if found, ok := in.onPath(st, name); ok {
		name = found
	}
	f, ok := in.lookup(st, name)
	// A file that cannot be read may define anything. The standard files listed
	// here define nothing that a script would use as its own switch.
	if (!ok && !textutil.OneOf(name, "/etc/os-release /etc/lsb-release /etc/profile")) || f.partial || f.uncertain() {
		st.opaque = true
	}
	var own []string
	if len(args) > 2 {
		own = args[2:]
	}
	before := st.vars
	st = in.withScript(st, name, func(st *state, src *finding.Source, text string) *state {
		return in.inFrame(st, own, func(st *state) *state { return in.runText(st, src, text) })
	})
	if st != nil && f.uncertain() {
		st.vars = st.vars.join(in.budget, before, joinVariables)
	}
	return st
}

func (in *interp) eval(st *state, args []string) *state {
	text := strings.Join(args[1:], " ")
	st.opaque = st.opaque || strings.HasPrefix(text, textutil.Unknown)
	return in.inline(st.with(passed), "eval", text)
}
