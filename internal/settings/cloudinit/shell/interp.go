package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
)

const (
	maxCalls  = 24   // nested functions, scripts and units
	maxFields = 2048 // words of one command
)

// interp is the interpreter. What differs between branches is in state.
type interp struct {
	scope
	budget *limit.Budget
	// early is set during the network stage, which runs boothooks and bootcmd.
	early bool
	trail []finding.Hop
	waits []wait
	// consulted lists the goals that the innermost loop has tested.
	consulted []finding.Goal
	// goalTests and jumps only grow. Comparing them shows whether a recursive
	// call tested a goal, and whether it had a way out.
	goalTests, jumps int
	// latest is the goal that was tested last.
	latest finding.Goal
	// unmodelled counts the commands so far whose effects are not known.
	unmodelled int
	// substituted is the status of the latest command substitution.
	substituted status
	diverted    diverted
	depth       int
	serial      int // numbers processes
	calls       []activeCall
	parsed      map[string][]*syntax.Stmt
	// stuck holds the units whose start never completes, with the reasons.
	stuck map[string][]wait
	// created collects the paths that are written. createdLater is that set
	// from an earlier run of the same user data.
	created, createdLater map[string]bool
}

// scope is the part of the interpreter that a construct sets for the code inside it.
type scope struct {
	process *process
	frame   *frame
	loops   []*loop
	stdin   *input
	stdout  *output
	// forks counts the undecided conditions that this code depends on.
	forks int
	// guarded is set where a failure does not trip "set -e".
	guarded bool
	// looping is set inside any loop of unknown length, also a caller's.
	looping bool
	// assumed lists goals that are taken as reached, to test whether a loop then ends.
	assumed []finding.Goal
	// caveat is why a wait in this code is not certain.
	caveat string
	// script is the file being read, as it was named.
	script string
}

// diverted sums the weight of the servers that have left by a successful exit,
// return or break. The statements that follow run on that many fewer.
type diverted struct{ exits, returns, breaks float64 }

func (d diverted) total() float64 { return d.exits + d.returns + d.breaks }

// sink gathers the states that jump to one place.
type sink struct {
	state *state
	hits  int
}

func (in *interp) restore(s scope) { in.scope = s }

func (in *interp) jump(to *sink, st *state) {
	if st != nil {
		to.state = in.join(to.state, st)
		to.hits++
		in.jumps++
	}
}

// descend guards recursion over the syntax tree. If it succeeds, ascend must follow.
func (in *interp) descend() bool {
	if !in.budget.Spend(1) || !in.budget.Within(in.depth < limit.Depth) {
		return false
	}
	in.depth++
	return true
}

func (in *interp) ascend() { in.depth-- }

func (in *interp) moveTo(line uint) {
	in.trail[len(in.trail)-1].Line = int(line) //nolint:gosec // Scripts are far shorter than that.
}

func (in *interp) stmts(st *state, list []*syntax.Stmt) *state {
	for _, s := range list {
		if st == nil {
			break
		}
		st = in.stmt(st, s)
	}
	return st
}

func (in *interp) stmt(st *state, s *syntax.Stmt) *state {
	if st == nil || in.budget.Spent() {
		return nil
	}
	if !in.descend() {
		return st.with(undecided)
	}
	defer in.ascend()
	in.moveTo(s.Pos().Line())
	weight, before := st.weight, in.diverted.total()
	if s.Background || s.Coprocess || s.Disown {
		st = in.background(st, func(st *state) *state { return in.foreground(st, s) })
	} else {
		st = in.foreground(st, s)
	}
	if st != nil {
		st.weight = max(0, weight-(in.diverted.total()-before))
	}
	return st
}

func (in *interp) foreground(st *state, s *syntax.Stmt) *state {
	defer in.restore(in.scope)
	in.guarded = in.guarded || s.Negated
	st = in.redirected(st, s)
	switch {
	case st == nil:
		return nil
	case s.Negated:
		return st.with(st.status.not())
	case st.errexit && !in.guarded && tripsErrexit(s.Cmd) && (st.status.odds < 1 || st.status.deliberate):
		pass, fail := split(st)
		in.exit(fail)
		return pass
	}
	return st
}

func tripsErrexit(cmd syntax.Command) bool {
	switch cmd := cmd.(type) {
	case *syntax.CallExpr, *syntax.Subshell, *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
		return true
	case *syntax.BinaryCmd:
		return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll
	}
	return false
}

func (in *interp) command(st *state, cmd syntax.Command) *state {
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		return in.simple(st, cmd)
	case *syntax.Block:
		return in.stmts(st, cmd.Stmts)
	case *syntax.Subshell:
		return in.subshell(st, func(st *state) *state { return in.stmts(st, cmd.Stmts) })
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			return in.pipe(st, cmd)
		}
		return in.andOr(st, cmd)
	case *syntax.IfClause:
		return in.ifClause(st, cmd)
	case *syntax.CaseClause:
		return in.caseClause(st, cmd)
	case *syntax.WhileClause:
		return in.whileClause(st, cmd)
	case *syntax.ForClause:
		return in.forClause(st, cmd)
	case *syntax.FuncDecl:
		if cmd.Name != nil {
			st.funcs = st.funcs.with(in.budget, cmd.Name.Value, function{body: cmd.Body, source: in.trail[len(in.trail)-1].Source, caveat: in.caveat})
		}
	case *syntax.DeclClause:
		in.declare(st, cmd)
	case *syntax.TestClause:
		return st.with(in.testExpr(st, cmd.X))
	case *syntax.ArithmCmd:
		return st.with(in.arithm(st, cmd.X).status())
	case *syntax.LetClause:
		for _, expr := range cmd.Exprs {
			st.status = in.arithm(st, expr).status()
		}
		return st
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return in.stmt(st, cmd.Stmt)
		}
	case *syntax.CoprocClause:
		return in.background(st, func(st *state) *state { return in.stmt(st, cmd.Stmt) })
	}
	return st.with(passed)
}
