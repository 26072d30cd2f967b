package cloudinit

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxUnits = 64

var unitVariable = regexp.MustCompile(`\$\$|\$\{\w+\}`)

// transaction is the units that one start request pulls in.
type transaction struct {
	units   []*unit
	visited map[string]bool
}

// start follows the start of a unit, and returns the waits that keep it from
// completing. With untilExit the caller also waits for the main process.
func (in *interp) start(st *state, first *unit, untilExit bool) []wait {
	tx := &transaction{units: []*unit{first}, visited: map[string]bool{}}
	for i := 0; i < len(tx.units); i++ {
		for _, name := range tx.units[i].pulls() {
			if in.budget.spend(4) && tx.find(name) == nil && len(tx.units) < maxUnits {
				tx.units = append(tx.units, in.loadUnit(st, name))
			}
		}
	}
	for _, u := range tx.units {
		in.startJob(st, tx, u, untilExit && u == first)
	}
	return in.stuck[first.name]
}

func (tx *transaction) find(name string) *unit {
	if i := slices.IndexFunc(tx.units, func(u *unit) bool { return u.name == name }); i >= 0 {
		return tx.units[i]
	}
	return nil
}

// before lists the units that u is ordered after.
func (tx *transaction) before(u *unit) []string {
	names := u.list("Unit.After")
	for _, other := range tx.units {
		if slices.Contains(other.list("Unit.Before"), u.name) {
			names = append(names, other.name)
		}
	}
	switch {
	case !u.defaultDependencies():
	case path.Ext(u.name) == ".target":
		names = append(names, u.pulls()...)
	case u.written && path.Ext(u.name) == ".service":
		names = append(names, "sysinit.target")
	}
	return names
}

// startJob notes in in.stuck why the start of u does not complete, if it does not.
func (in *interp) startJob(st *state, tx *transaction, u *unit, untilExit bool) {
	if tx.visited[u.name] || u.masked || !in.budget.spend(len(tx.units)) {
		return
	}
	tx.visited[u.name] = true
	defer in.restore(in.scope)
	src := &source{name: "unit " + printable(u.name), brief: true}
	if u.unsure {
		in.caveat = uncertainContent(src)
	}
	depth := len(in.trail)
	waits := in.collect(func() {
		in.call(st, hop{source: src}, src.name, func(st *state) *state {
			in.queue(st, tx, u)
			if path.Ext(u.name) == ".service" {
				in.runService(st, u, untilExit)
			}
			return st
		})
	})
	// One reason is enough, and keeps a web of units from multiplying them.
	delete(in.stuck, u.name)
	if len(waits) > 0 && !u.limited("Unit.JobTimeoutSec") {
		w := waits[max(0, slices.IndexFunc(waits, wait.certain))]
		w.trail = w.trail[depth:]
		in.stuck[u.name] = []wait{w}
	}
}

// queue follows the wait of a job for the jobs that it is ordered after. A unit
// that is not being started has no job, so being ordered after it costs nothing.
func (in *interp) queue(st *state, tx *transaction, u *unit) {
	for _, name := range tx.before(u) {
		if !in.budget.spend(4) {
			return
		}
		if g, blocks := in.stage(name); blocks {
			g.ordering = true
			g.what = strings.Replace(g.what, ", which", ", which it is ordered after and which", 1)
			in.hang(st, g)
			continue
		}
		if other := tx.find(name); other != nil {
			in.startJob(st, tx, other, false)
		}
		if name != u.name {
			in.adopt(st, in.stuck[name])
		}
	}
}

// runService follows the commands that must end before a start completes.
func (in *interp) runService(st *state, u *unit, untilExit bool) {
	weight := st.weight
	defer func() { st.weight = weight }()
	for _, condition := range u.settings["Unit.ConditionPathExists"] {
		name, negated := strings.CutPrefix(condition, "!")
		holds := in.fileTest(st, "-e", name)
		if negated {
			holds = holds.not()
		}
		if !holds.canPass {
			return
		}
		st.weight *= holds.odds
	}
	kind := u.value("Service.Type")
	// Only a oneshot service has no time limit by default.
	bounded := u.limited("Service.TimeoutStartSec") || u.value("Service.TimeoutStartSec") == "" && kind != "oneshot"
	for _, key := range []string{"ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost"} {
		blocks := !bounded
		if key == "ExecStart" && !among(kind, "oneshot forking") {
			blocks = untilExit && !u.limited("Service.RuntimeMaxSec") || blocks && kind == "notify" && !in.notifies(st, u)
		}
		for _, command := range u.commands(key) {
			run := func(st *state) *state { return in.serviceCommand(st, u, command) }
			if blocks {
				in.subshell(st, run)
			} else {
				in.detach(st, run)
			}
		}
	}
}

// notifies reports whether a service may announce that it is ready before it waits.
func (in *interp) notifies(st *state, u *unit) bool {
	return slices.ContainsFunc(slices.Concat(u.commands("ExecStart")...), func(word string) bool {
		f, _ := in.lookup(st, word)
		return !in.budget.read(f.content) || strings.Contains(word+f.content, "systemd-notify")
	})
}

func (u *unit) commands(key string) [][]string {
	if key == "ExecStart" && u.command != nil {
		return [][]string{u.command}
	}
	var all [][]string
	for _, line := range u.settings["Service."+key] {
		all = append(all, unitWords(strings.TrimLeft(line, "-+!:")))
	}
	return all
}

func (in *interp) serviceCommand(st *state, u *unit, command []string) *state {
	defer in.restore(in.scope)
	in.stdin, in.stdout = &input{}, nil
	st.vars, st.funcs, st.opaque = nil, nil, false
	st.cwd = path.Join("/", strings.TrimPrefix(u.value("Service.WorkingDirectory"), "-"))
	assignments := unitWords(strings.Join(u.settings["Service.Environment"], " "))
	for _, name := range u.settings["Service.EnvironmentFile"] {
		text, _ := in.read(st, strings.TrimPrefix(name, "-"))
		st.opaque = st.opaque || !known(text)
		for _, line := range lines(text) {
			in.export(st, strings.Join(unitWords(line), " "))
		}
	}
	for _, assignment := range assignments {
		in.export(st, assignment)
	}
	var args []string
	for _, word := range command {
		if name, ok := strings.CutPrefix(word, "$"); ok && !strings.ContainsAny(name, " ${(") {
			args = append(args, strings.Fields(in.value(st, name))...)
			continue
		}
		args = append(args, unitVariable.ReplaceAllStringFunc(word, func(reference string) string {
			if reference == "$$" {
				return "$"
			}
			if value := in.value(st, strings.Trim(reference, "${}")); in.budget.read(value) {
				return value
			}
			return hole
		}))
	}
	return in.program(st, args)
}
