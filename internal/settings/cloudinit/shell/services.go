package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/systemd"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

var unitVariable = regexp.MustCompile(`\$\$|\$\{\w+\}`)

// unitFiles is the systemd.Files of one state.
type unitFiles struct {
	in *interp
	st *state
}

func (u unitFiles) Read(name string) (content string, uncertain, ok bool) {
	f, ok := u.in.lookup(u.st, name)
	if !ok || !u.in.budget.Spend(len(f.content)/8) {
		return "", false, false
	}
	return f.content, f.uncertain(), true
}

func (u unitFiles) Resolve(name string) string { return u.in.resolve(u.st, name) }

func (u unitFiles) Below(dir string) []string { return u.in.below(u.st, dir) }

func (in *interp) loadUnit(st *state, name string) *systemd.Unit {
	return systemd.Load(unitFiles{in, st}, name)
}

// transaction is a start request with the jobs that have been followed so far.
type transaction struct {
	systemd.Transaction
	visited map[string]bool
}

// start follows the start of a unit, and returns the waits that keep it from
// completing. With untilExit the caller also waits for the main process.
func (in *interp) start(st *state, first *systemd.Unit, untilExit bool) []wait {
	tx := &transaction{systemd.NewTransaction(unitFiles{in, st}, first, in.budget), map[string]bool{}}
	for _, u := range tx.Transaction {
		in.startJob(st, tx, u, untilExit && u == first)
	}
	return in.stuck[first.Name]
}

// startJob follows the job of u. If it never completes, in.stuck gets the reason.
func (in *interp) startJob(st *state, tx *transaction, u *systemd.Unit, untilExit bool) {
	if tx.visited[u.Name] || u.Masked || !in.budget.Spend(len(tx.Transaction)) {
		return
	}
	tx.visited[u.Name] = true
	defer in.restore(in.scope)
	src := &finding.Source{Name: "unit " + textutil.Printable(u.Name), OneLine: true}
	if u.Uncertain {
		in.caveat = uncertainContent(src)
	}
	depth := len(in.trail)
	waits := in.collect(func() {
		in.call(st, finding.Hop{Source: src}, src.Name, func(st *state) *state {
			in.queue(st, tx, u)
			if path.Ext(u.Name) == ".service" {
				in.runService(st, u, untilExit)
			}
			return st
		})
	})
	// Keep one reason per unit, or their number grows with every dependency.
	delete(in.stuck, u.Name)
	if len(waits) > 0 && !u.HasTimeout("Unit.JobTimeoutSec") {
		w := waits[max(0, slices.IndexFunc(waits, wait.Certain))]
		w.Trail = w.Trail[depth:]
		in.stuck[u.Name] = []wait{w}
	}
}

// queue follows the wait of a job for the jobs that it is ordered after. A unit
// that is not being started has no job, so being ordered after it costs nothing.
func (in *interp) queue(st *state, tx *transaction, u *systemd.Unit) {
	for _, name := range tx.After(u) {
		if !in.budget.Spend(4) {
			return
		}
		if g, blocks := systemd.LaterStage(name, in.early); blocks {
			g.Ordering = true
			g.What = strings.Replace(g.What, ", which", ", which it is ordered after and which", 1)
			in.hang(st, g)
			continue
		}
		if other := tx.Find(name); other != nil {
			in.startJob(st, tx, other, false)
		}
		if name != u.Name {
			in.adopt(st, in.stuck[name])
		}
	}
}

// runService follows the commands that must end before a start completes.
func (in *interp) runService(st *state, u *systemd.Unit, untilExit bool) {
	weight := st.weight
	defer func() { st.weight = weight }()
	for _, condition := range u.Values("Unit.ConditionPathExists") {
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
	kind := u.Value("Service.Type")
	for _, key := range []string{"ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost"} {
		blocks := !u.StartTimesOut()
		if key == "ExecStart" && !textutil.OneOf(kind, "oneshot forking") {
			blocks = untilExit && !u.HasTimeout("Service.RuntimeMaxSec") || blocks && kind == "notify" && !in.notifies(st, u)
		}
		for _, command := range u.Commands(key) {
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
func (in *interp) notifies(st *state, u *systemd.Unit) bool {
	return slices.ContainsFunc(slices.Concat(u.Commands("ExecStart")...), func(word string) bool {
		f, _ := in.lookup(st, word)
		return !in.budget.Read(f.content) || strings.Contains(word+f.content, "systemd-notify")
	})
}

func (in *interp) serviceCommand(st *state, u *systemd.Unit, command []string) *state {
	defer in.restore(in.scope)
	in.stdin, in.stdout = &input{}, nil
	st.vars, st.funcs, st.opaque = nil, nil, false
	st.cwd = path.Join("/", strings.TrimPrefix(u.Value("Service.WorkingDirectory"), "-"))
	assignments := systemd.Words(strings.Join(u.Values("Service.Environment"), " "))
	for _, name := range u.Values("Service.EnvironmentFile") {
		text, _ := in.read(st, strings.TrimPrefix(name, "-"))
		st.opaque = st.opaque || !textutil.Known(text)
		for _, line := range textutil.Lines(text) {
			in.export(st, strings.Join(systemd.Words(line), " "))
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
			if value := in.value(st, strings.Trim(reference, "${}")); in.budget.Read(value) {
				return value
			}
			return textutil.Unknown
		}))
	}
	return in.program(st, args)
}
