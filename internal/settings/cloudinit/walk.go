package cloudinit

import (
	"cmp"
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

const byCondition = "a condition that is only decided on the server prevents it"

// step walks a piece of a script.
type step func() result

func constant(r result) step { return func() result { return r } }

// set changes a field, and returns the function that changes it back.
func set[T any](field *T, value T) (restore func()) {
	old := *field
	*field = value
	return func() { *field = old }
}

func (w *walker) list(stmts []*syntax.Stmt) result {
	all := result{status: passed}
	for i, s := range stmts {
		r := w.stmt(s)
		if _, plain := s.Cmd.(*syntax.CallExpr); plain && (r.status == undecided || r.status == failed && w.doubt != "") {
			w.loop.mayEnd = true
		}
		all = all.then(r)
		if r.jumped || !w.budget.spend(len(all.output)/1024) {
			break
		}
		if r.jumps&^aborts != 0 {
			rest := func() result { return w.list(stmts[i+1:]) }
			return all.then(w.branch(result{}, rest, constant(result{jumped: true})))
		}
	}
	return all
}

// condition is list for statements whose failure does not end the script under set -e.
func (w *walker) condition(stmts []*syntax.Stmt) result {
	if len(stmts) == 1 {
		return w.stmt(stmts[0])
	}
	return w.list(stmts)
}

func (w *walker) stmt(s *syntax.Stmt) result {
	if !w.budget.spend(4) || !w.budget.within(w.depth < maxDepth) {
		return result{jumps: exits}
	}
	if s.Background { // A job holds nothing up, but it may be a watchdog.
		if slices.Contains(w.literals(s), "kill") {
			w.doubt = "a background job kills the script"
		}
		return result{status: passed}
	}
	defer set(&w.depth, w.depth+1)()
	w.here().line = lineOf(s.Pos())
	r := w.redirected(s)
	if s.Negated {
		r.status = r.status.not()
	}
	w.vars["?"] = cmp.Or(map[status]string{passed: "0", failed: "1"}[r.status], unknown)
	return r
}

func (w *walker) command(cmd syntax.Command) result {
	switch c := cmd.(type) {
	case *syntax.CallExpr:
		return w.call(c)
	case *syntax.Block:
		return w.list(c.Stmts)
	case *syntax.Subshell:
		return w.subshell(c.Stmts...)
	case *syntax.BinaryCmd:
		return w.binary(c)
	case *syntax.IfClause:
		if c != nil { // An else is a clause with no condition.
			return w.branch(w.condition(c.Cond), func() result { return w.list(c.Then) }, func() result { return w.command(c.Else) })
		}
	case *syntax.CaseClause:
		return w.caseItems(w.word(c.Word), c.Items)
	case *syntax.WhileClause:
		return w.whileLoop(c)
	case *syntax.ForClause:
		return w.forLoop(c)
	case *syntax.TestClause:
		return result{status: w.test(w.testWords(c.X))}
	case *syntax.FuncDecl:
		w.functions[c.Name.Value] = function{body: c.Body, source: w.here().source, doubt: w.doubt}
	case *syntax.DeclClause:
		w.declare(c)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return w.stmt(c.Stmt)
		}
	case *syntax.ArithmCmd, *syntax.LetClause:
		w.forget(w.literals(c)...)
		return result{}
	}
	return result{status: passed}
}

func (w *walker) binary(c *syntax.BinaryCmd) result {
	right := func() result { return w.stmt(c.Y) }
	if c.Op == syntax.AndStmt {
		return w.branch(w.stmt(c.X), right, constant(result{status: failed}))
	}
	if c.Op == syntax.OrStmt {
		return w.branch(w.stmt(c.X), constant(result{status: passed}), right)
	}
	defer set(&w.stdin, w.subshell(c.X).output)()
	return w.subshell(c.Y)
}

func (w *walker) caseItems(subject string, items []*syntax.CaseItem) result {
	if len(items) == 0 {
		return result{status: passed}
	}
	matched := failed
	for _, pattern := range items[0].Patterns {
		matched = matched.or(w.matchGlob(subject, w.word(pattern)))
	}
	return w.branch(result{status: matched}, func() result { return w.list(items[0].Stmts) }, func() result { return w.caseItems(subject, items[1:]) })
}

// branch walks the side that the condition selects, or both if it is not decided.
func (w *walker) branch(condition result, onPass, onFail step) result {
	doubt := byCondition
	switch {
	case condition.jumped || !w.budget.spend(1):
		return condition
	case condition.status == passed:
		return condition.then(onPass())
	case condition.status == failed:
		return condition.then(onFail())
	case condition.status == likely:
		doubt = ""
	}
	a, b := w.maybe(doubt, onPass), w.maybe(byCondition, onFail)
	either := result{jumps: a.jumps | b.jumps, jumped: a.jumped && b.jumped, output: cmp.Or(a.output, b.output)}
	if a.status == b.status {
		either.status = a.status
	} else if condition.status == likely && (a.status == passed || a.status == likely) {
		either.status = likely
	}
	return condition.then(either)
}

// maybe walks what only some servers run. Its output and the variables that it changes are unknown afterwards.
func (w *walker) maybe(doubt string, walk step) result {
	before := w.copyVars()
	defer set(&w.doubt, cmp.Or(w.doubt, doubt))()
	r := walk()
	for name, value := range w.vars {
		if old, had := before[name]; !had || old != value {
			w.vars[name] = unknown
		}
	}
	if r.output != "" {
		r.output = opaque.output
	}
	return r
}

func (w *walker) subshell(stmts ...*syntax.Stmt) result {
	defer set(&w.vars, w.copyVars())()
	return w.condition(stmts).catch(^jumps(0))
}

func (w *walker) copyVars() map[string]string {
	w.budget.spend(len(w.vars) / 4)
	return maps.Clone(w.vars)
}
