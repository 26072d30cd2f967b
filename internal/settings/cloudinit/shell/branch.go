package shell

import "mvdan.cc/sh/v3/syntax"

// fork runs a branch, and counts it as conditional if it has less than the
// weight that reached the condition.
func (in *interp) fork(st *state, weight float64, run func(*state) *state) *state {
	if st == nil {
		return nil
	}
	defer in.restore(in.scope)
	if st.weight < weight || weight == 0 {
		in.forks++
	}
	return run(st)
}

// condition evaluates the test of an if or a loop. Whoever writes one expects
// both outcomes, so a command is no longer presumed to succeed.
func (in *interp) condition(st *state, list []*syntax.Stmt) *state {
	defer in.restore(in.scope)
	in.guarded = true
	if st = in.stmts(st, list); st != nil && !st.status.decided() && !st.status.informed {
		st.status.odds = undecided.odds
	}
	return st
}

func (in *interp) andOr(st *state, cmd *syntax.BinaryCmd) *state {
	weight, guarded := st.weight, in.guarded
	in.guarded = true
	next, done := split(in.stmt(st, cmd.X))
	in.guarded = guarded
	if cmd.Op == syntax.OrStmt {
		next, done = done, next
	}
	return in.join(in.fork(next, weight, func(st *state) *state { return in.stmt(st, cmd.Y) }), done)
}

func (in *interp) ifClause(st *state, cmd *syntax.IfClause) *state {
	weight := st.weight
	var end *state
	for ; cmd != nil && st != nil; cmd = cmd.Else {
		var taken *state
		if len(cmd.Cond) == 0 {
			taken, st = st, nil
		} else {
			taken, st = split(in.fork(st, weight, func(st *state) *state { return in.condition(st, cmd.Cond) }))
		}
		end = in.join(end, in.fork(taken, weight, func(st *state) *state { return in.stmts(st, cmd.Then) }))
	}
	return in.join(end, st.with(passed))
}

func (in *interp) caseClause(st *state, cmd *syntax.CaseClause) *state {
	weight, subject := st.weight, in.text(st, cmd.Word)
	var end, fallen *state
	for _, item := range cmd.Items {
		var taken *state
		if st != nil {
			matches := failed
			for _, word := range item.Patterns {
				matches = matches.or(in.match(subject, in.pattern(st, word)))
			}
			taken, st = split(st.with(matches))
		}
		taken = in.fork(in.join(taken, fallen), weight, func(st *state) *state { return in.stmts(st.with(passed), item.Stmts) })
		fallen = nil
		switch item.Op {
		case syntax.Break:
			end = in.join(end, taken)
		case syntax.Fallthrough:
			fallen = taken
		case syntax.Resume, syntax.ResumeKorn:
			st = in.join(st, taken)
		}
	}
	return in.join(in.join(end, fallen), st.with(passed))
}
