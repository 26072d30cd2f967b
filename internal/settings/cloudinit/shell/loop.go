package shell

import (
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

const (
	// exactRounds is how many rounds keep exact values. After that, a value
	// that changes becomes unknown, so that the analysis ends.
	exactRounds = 2
	maxRounds   = 200
)

type loop struct{ breaks, continues sink }

// round runs a loop once. It returns the state at the start of the next round,
// and sends the loop's regular end to l.breaks.
type round func(st *state, l *loop) *state

// inLoop runs code that break and continue can leave.
func (in *interp) inLoop(run func(l *loop)) *state {
	defer in.restore(in.scope)
	l, breaks := &loop{}, in.diverted.breaks
	in.loops = append(slices.Clip(in.loops), l)
	run(l)
	in.diverted.breaks = breaks
	return l.breaks.state
}

func (in *interp) body(st *state, l *loop, list []*syntax.Stmt) *state {
	breaks := in.diverted.breaks
	st = in.stmts(st, list)
	if l.continues.state != nil {
		st, l.continues.state = in.join(st, l.continues.state), nil
	}
	in.diverted.breaks = breaks
	return st
}

// escapes counts the jumps so far that leave the innermost loop.
func (in *interp) escapes() int {
	hits := in.process.exits.hits
	if in.frame != nil {
		hits += in.frame.returns.hits
	}
	for i, l := range in.loops {
		hits += l.breaks.hits
		if i < len(in.loops)-1 {
			hits += l.continues.hits
		}
	}
	return hits
}

// fixpoint repeats a round until the state stops changing. It returns that
// state if the loop has no way out, and nil otherwise.
func (in *interp) fixpoint(st *state, l *loop, run round) *state {
	defer in.restore(in.scope)
	in.looping = true
	escapes, widened := in.escapes(), false
	for i := range maxRounds {
		before := st.copy()
		if st = run(st, l); st == nil || !in.budget.Spend(1+len(st.vars.all())/16) {
			return nil
		}
		// A loop that shifts through its arguments is followed exactly to its end.
		if len(st.args.text) < len(before.args.text) && !widened && i < maxRounds/2 {
			continue
		}
		if widened = widened || i >= exactRounds || in.escapes() > escapes; widened {
			weight := st.weight
			st = in.join(before.copy(), st)
			st.weight = weight
			in.forks++
		}
		if st.same(before) {
			in.print(st, textutil.Unknown)
			if in.escapes() > escapes {
				return nil
			}
			return st
		}
	}
	in.jump(&l.breaks, st)
	return nil
}

// repeat follows a loop of unknown length. It is a wait if it tests a goal and
// has no way out. The goal reported is the one that would end it.
func (in *interp) repeat(st *state, line uint, run round) *state {
	entry, outer, waits, unmodelled := st.copy(), in.consulted, len(in.waits), in.unmodelled
	in.consulted = nil
	defer func() { in.consulted = slices.Concat(outer, without(in.consulted, outer)) }()
	return in.inLoop(func(l *loop) {
		endless := in.fixpoint(st, l, run)
		if endless == nil {
			return
		}
		goals := slices.Clone(in.consulted)
		var trials [][]finding.Goal
		for _, g := range goals {
			trials = append(trials, []finding.Goal{g})
		}
		if len(goals) > 1 {
			trials = append(trials, goals)
		}
		for _, trial := range trials {
			if in.endsWith(trial, endless.copy(), l, run) {
				in.moveTo(line)
				in.hangInLoop(entry, trial[0], unmodelled)
				return
			}
		}
		if len(goals) > 0 && len(in.waits) == waits {
			in.moveTo(line)
			in.hangInLoop(entry, goals[0], unmodelled)
		}
	})
}

func (in *interp) endsWith(goals []finding.Goal, st *state, l *loop, run round) bool {
	defer in.restore(in.scope)
	in.assumed = slices.Concat(in.assumed, goals)
	escapes := in.escapes()
	in.collect(func() { in.fixpoint(st, l, run) })
	return in.escapes() > escapes
}

func without(goals, others []finding.Goal) []finding.Goal {
	return slices.DeleteFunc(goals, func(g finding.Goal) bool { return slices.Contains(others, g) })
}

func (in *interp) whileClause(st *state, cmd *syntax.WhileClause) *state {
	return in.repeat(st, cmd.Pos().Line(), func(st *state, l *loop) *state {
		weight := st.weight
		enter, leave := split(in.condition(st, cmd.Cond))
		if cmd.Until {
			enter, leave = leave, enter
		}
		in.jump(&l.breaks, leave.with(passed))
		return in.fork(enter, weight, func(st *state) *state { return in.body(st, l, cmd.Do) })
	})
}

func (in *interp) forClause(st *state, cmd *syntax.ForClause) *state {
	switch header := cmd.Loop.(type) {
	case *syntax.WordIter:
		return in.forEach(st, header, cmd.Do)
	case *syntax.CStyleLoop:
		in.arithm(st, header.Init)
		return in.repeat(st, cmd.Pos().Line(), func(st *state, l *loop) *state {
			weight, goesOn := st.weight, passed
			if header.Cond != nil {
				goesOn = in.arithm(st, header.Cond).status()
			}
			enter, leave := split(st.with(goesOn))
			in.jump(&l.breaks, leave.with(passed))
			if st = in.fork(enter, weight, func(st *state) *state { return in.body(st, l, cmd.Do) }); st != nil {
				in.arithm(st, header.Post)
			}
			return st
		})
	}
	return st
}

func (in *interp) forEach(st *state, header *syntax.WordIter, body []*syntax.Stmt) *state {
	values := st.args.items()
	if header.InPos.IsValid() {
		values = in.fields(st, header.Items...)
	}
	// In a list of numbers, one exact round and one unknown stand for all.
	if _, err := strconv.Atoi(textutil.At(values, 3)); err == nil {
		values = []string{values[0], textutil.Unknown}
	}
	return in.inLoop(func(l *loop) {
		for _, value := range values {
			if st == nil {
				return
			}
			if value != textutil.Unknown {
				in.set(st, header.Name.Value, value)
				st = in.body(st, l, body)
				continue
			}
			// An unknown word stands for any number of values.
			var rest sink
			weight := st.weight
			in.fixpoint(st, l, func(st *state, l *loop) *state {
				enter, leave := split(st.with(undecided))
				in.jump(&rest, leave.with(likely))
				in.set(enter, header.Name.Value, textutil.Unknown)
				return in.fork(enter, weight, func(st *state) *state { return in.body(st, l, body) })
			})
			if st = rest.state; st != nil {
				st.weight = weight
			}
		}
		in.jump(&l.breaks, st)
	})
}

// leaveLoop is break and continue.
func (in *interp) leaveLoop(st *state, args []string) *state {
	if len(in.loops) == 0 {
		return st.with(passed)
	}
	levels, _ := strconv.Atoi(textutil.At(args, 1))
	l := in.loops[len(in.loops)-min(max(levels, 1), len(in.loops))]
	in.diverted.breaks += st.weight
	if args[0] == "break" {
		in.jump(&l.breaks, st.with(passed))
	} else {
		in.jump(&l.continues, st.with(passed))
	}
	return nil
}
