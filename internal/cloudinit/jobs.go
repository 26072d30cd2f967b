package cloudinit

import (
	"slices"
	"strings"
)

// job is a background command. Its waits matter only to whoever waits for it.
type job struct {
	pid   string
	waits []wait
}

var backgroundJob = &source{name: "background job", brief: true}

func (in *interp) background(st *state, run func(*state) *state) *state {
	j := &job{pid: hole, waits: in.detach(st, run)}
	for i, w := range j.waits {
		j.waits[i].trail = append([]hop{{source: backgroundJob}}, w.trail[len(in.trail)-1:]...)
	}
	if len(j.waits) > 0 {
		j.pid = in.newPID()
	} else {
		// Jobs that end are all alike, which lets a loop that starts them settle.
		j.pid = "70000"
	}
	if len(in.process.jobs) < maxParts {
		in.process.jobs = append(in.process.jobs, j)
	}
	in.set(st, "!", j.pid)
	return st.with(passed)
}

// detach follows code that nothing waits for, and returns its waits.
func (in *interp) detach(st *state, run func(*state) *state) []wait {
	defer in.restore(in.scope)
	in.forks++
	waits := in.collect(func() {
		in.subshell(st, func(st *state) *state {
			in.process.detached = true
			return run(st)
		})
	})
	// What the job writes after its wait does not exist until that ends.
	if w, ok := surest(waits, st.weight); ok {
		st.files = st.files.changed(in.budget, func(files map[string]file) {
			for name, f := range files {
				if _, existed := w.files.get(name); !existed {
					f.after = w.goal
					files[name] = f
				}
			}
		})
	}
	return waits
}

// wait is the shell's wait.
func (in *interp) wait(st *state, args []string) *state {
	opts, targets := leadingOptions(args[1:], "-p")
	var chosen []*job
	for i, j := range in.process.jobs {
		if len(targets) == 0 || slices.ContainsFunc(targets, func(t string) bool { return j.named(t, i, len(in.process.jobs)) }) {
			chosen = append(chosen, j)
		}
	}
	if opts.has("-n") && slices.ContainsFunc(chosen, func(j *job) bool { return len(j.waits) == 0 }) {
		return st.with(likely)
	}
	for _, j := range chosen {
		in.adopt(st, j.waits)
	}
	return st.with(likely)
}

func (j *job) named(target string, index, count int) bool {
	if number, ok := strings.CutPrefix(target, "%"); ok {
		return parseNumber(number) == exactly(int64(index+1)) || among(number, "% +") && index == count-1
	}
	return target == j.pid
}

// kill also serves disown, pkill and killall. A job that anything may kill,
// such as a watchdog, is bounded.
func (in *interp) kill(st *state, args []string) *state {
	if at(args, 1) == "-0" {
		return st.with(in.alive(st, at(args, 2)))
	}
	anyJob := len(args) == 1 || strings.Contains(args[0], "all") || args[0] == "pkill" ||
		slices.ContainsFunc(args[1:], func(a string) bool { return !known(a) || strings.HasPrefix(a, "%") || a == "-a" })
	detached := false
	for p := in.process; p != nil && in.budget.spend(1+len(p.jobs)*len(args)/16); p = p.parent {
		for _, j := range p.jobs {
			if anyJob || slices.Contains(args, j.pid) {
				j.waits = nil
			}
		}
		if slices.Contains(args, p.pid) && (p.parent == nil || p.parent.pid != p.pid) {
			if !detached {
				in.exit(st.with(failed))
				return nil
			}
			p.doomed = true
		}
		detached = detached || p.detached
	}
	return st.with(likely)
}

// alive tells whether the process pid still runs.
func (in *interp) alive(st *state, pid string) status {
	for p := in.process; p != nil; p = p.parent {
		for _, j := range p.jobs {
			if w, ok := surest(j.waits, st.weight); ok && j.pid == pid {
				return truth(!in.reached(w.goal))
			}
		}
	}
	return undecided
}

// timeout turns a wait into a failure, which a loop around it may retry for ever.
func (in *interp) timeout(st *state, args []string) *state {
	_, rest := leadingOptions(args[1:], "-k -s --kill-after --signal")
	if len(rest) < 2 {
		return st.with(failed)
	}
	if unlimited(rest[0]) {
		return in.program(st, rest[1:])
	}
	var end *state
	waits := in.collect(func() { end = in.program(st.copy(), rest[1:]) })
	if w, ok := surest(waits, st.weight); ok && w.caveat == "" {
		in.reached(w.goal)
		return st.with(exitCode(124))
	}
	if end == nil {
		return st.with(exitCode(124))
	}
	if len(waits) > 0 {
		return end.with(undecided)
	}
	return end
}

// unlimited reports whether a duration of timeout or systemd turns the limit off.
func unlimited(duration string) bool {
	number := strings.TrimRight(duration, "smhdinec ")
	return among(duration, "inf infinity") || number != "" && strings.Trim(number, "0.") == ""
}
