package cloudinit

import (
	"cmp"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxRounds is enough to follow a loop over a script's options. A loop whose variables still change after that is presumed to end.
const maxRounds = 16

// loopNotes is what the commands in the current loop tell about it.
type loopNotes struct {
	inside bool
	// polled is the last thing tested that cannot change before cloud-init ends.
	polled goal
	// mayEnd is set by a command that may end the loop in a way that we do not follow, as by set -e or kill.
	mayEnd bool
}

func (w *walker) whileLoop(c *syntax.WhileClause) result {
	return w.repeat(c, c.Do, func() result {
		r := w.condition(c.Cond)
		if c.Until {
			r.status = r.status.not()
		}
		return r
	})
}

// forLoop walks the body for each word. If the words are not known, it presumes that there is at least one.
func (w *walker) forLoop(c *syntax.ForClause) result {
	each, overWords := c.Loop.(*syntax.WordIter)
	if !overWords {
		w.forget(w.literals(c.Loop)...)
		if counted, ok := c.Loop.(*syntax.CStyleLoop); ok && counted.Cond == nil {
			return w.repeat(c, c.Do, constant(result{status: passed}))
		}
		return w.repeat(c, c.Do, constant(result{status: likely}))
	}
	words := w.fields(each.Items)
	if len(words) == 0 || len(words) > maxRounds || strings.ContainsAny(strings.Join(words, ""), "*?{"+unknown) {
		w.forget(each.Name.Value)
		return w.repeat(c, c.Do, constant(result{status: likely}))
	}
	var all result
	for i := 0; i < len(words) && !all.jumped; i++ {
		w.vars[each.Name.Value] = words[i]
		all = w.nextRound(all, func() result { return w.list(c.Do) })
	}
	return afterLoop(all)
}

// repeat walks a loop until a round changes no variable, after which all rounds are alike.
// The loop is a wait if it then has no way out, and tests for the end of cloud-init.
func (w *walker) repeat(loop syntax.Node, body []*syntax.Stmt, goesOn step) (all result) {
	outer := w.loop
	w.loop = loopNotes{inside: true}
	round := func() result {
		return w.branch(goesOn(), func() result { return w.list(body) }, constant(jump(breaks)))
	}
	for i, settled := 0, false; !settled && !all.jumped; i++ {
		before := w.copyVars()
		all = w.nextRound(all, round)
		settled = maps.Equal(before, w.vars)
		if i == maxRounds { // From here on, each variable that changes becomes unknown, so the loop settles.
			all.jumps |= breaks
		}
	}
	if g := w.loop.polled; all.jumps == 0 && g.awaits != "" {
		if w.loop.mayEnd {
			g.doubt = "another command in the loop ends it"
		}
		w.here().line = lineOf(loop.Pos())
		w.hang(g, removeWait)
	}
	w.loop = loopNotes{inside: outer.inside, polled: cmp.Or(w.loop.polled, outer.polled), mayEnd: w.loop.mayEnd || outer.mayEnd}
	return afterLoop(all)
}

func (w *walker) nextRound(earlier result, round step) result {
	reached := passed
	if earlier.jumps&^aborts != 0 {
		reached = undecided
	}
	return earlier.then(w.branch(result{status: reached}, round, constant(result{}))).catch(continues)
}

func afterLoop(r result) result {
	r = r.catch(breaks)
	if r.jumps&breaksOuter != 0 {
		r.jumps = r.jumps&^breaksOuter | breaks
	}
	return result{output: opaque.output, jumps: r.jumps, jumped: r.jumped}
}
