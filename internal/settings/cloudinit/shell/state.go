package shell

import (
	"cmp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// state is what is known at one point of a script. A nil state is a point that
// is never reached. Whoever is passed a state may change it.
type state struct {
	vars  *table[variable]
	funcs *table[function]
	files *table[file]
	// args are the positional parameters.
	args variable
	cwd  string
	// trap is the code that runs when the shell exits.
	trap                         string
	errexit, pipefail, allexport bool
	// opaque is set once unknown code may have defined variables and functions.
	opaque bool
	status status
	// weight is the share of servers expected to get here. Servers whose script
	// has failed are not counted, since they never join anyway.
	weight float64
}

type variable struct {
	// text is the value. In a list, each item ends with a NUL.
	text           string
	list, exported bool
}

type function struct {
	body   *syntax.Stmt
	source *finding.Source
	// caveat is that of the script which defined the function.
	caveat   string
	exported bool
}

func listOf(items []string) variable {
	if len(items) == 0 {
		return variable{list: true}
	}
	return variable{text: strings.Join(items, "\x00") + "\x00", list: true}
}

func (v variable) items() []string {
	if !v.list {
		return []string{v.text}
	}
	items := strings.Split(v.text, "\x00")
	return items[:len(items)-1]
}

func (st *state) copy() *state {
	c := *st
	return &c
}

func (st *state) with(s status) *state {
	if st != nil {
		st.status = s
	}
	return st
}

// same reports whether code would behave the same from both states.
func (st *state) same(o *state) bool {
	return st.vars.equal(o.vars) && st.funcs.equal(o.funcs) && st.files.equal(o.files) &&
		st.args == o.args && st.cwd == o.cwd && st.errexit == o.errexit && st.opaque == o.opaque &&
		st.status.text() == o.status.text()
}

// join merges the states of two paths that meet.
func (in *interp) join(a, b *state) *state {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	total, share := a.weight+b.weight, 0.5
	if total > 0 {
		share = a.weight / total
	}
	mixed := a.status.mix(b.status, share)
	// Drop a path that no server is expected to take, or every command that can
	// fail would make later values unknown. A loop keeps it, since it may end by
	// counting failures.
	if !in.looping && (share == 0 || share == 1) {
		if share == 0 {
			a = b
		}
		return a.with(mixed)
	}
	a.vars = a.vars.join(in.budget, b.vars, joinVariables)
	a.funcs = a.funcs.join(in.budget, b.funcs, func(x, y function) function { return cmp.Or(x, y) })
	a.files = a.files.join(in.budget, b.files, joinFiles)
	if a.args != b.args {
		a.args = variable{text: textutil.Unknown}
	}
	if a.cwd != b.cwd {
		a.cwd = textutil.Unknown
	}
	a.errexit, a.opaque = a.errexit || b.errexit, a.opaque || b.opaque
	a.weight = min(1, total)
	return a.with(mixed)
}

func joinVariables(x, y variable) variable {
	if x.text != y.text || x.list != y.list {
		return variable{text: textutil.Unknown, exported: x.exported || y.exported}
	}
	x.exported = x.exported || y.exported
	return x
}

// split divides a state into success and failure. Either result may be nil.
func split(st *state) (pass, fail *state) {
	switch {
	case st == nil:
		return nil, nil
	case !st.status.canFail:
		return st, nil
	case !st.status.canPass:
		return nil, st
	}
	pass, fail = st.copy(), st
	pass.weight *= st.status.odds
	fail.weight -= pass.weight
	return pass.with(passed), fail.with(status{canFail: true, code: st.status.code})
}
