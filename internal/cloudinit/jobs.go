package cloudinit

import "strings"

func (in *interp) background(st *state, run func(*state) *state) *state {
	in.detach(st, run)
	in.set(st, "!", hole)
	return st.with(passed)
}

// detach follows code that nothing waits for.
func (in *interp) detach(st *state, run func(*state) *state) {
	defer in.restore(in.scope)
	in.forks++
	waits := in.collect(func() { in.subshell(st, run) })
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
	if w, ok := surest(waits, st.weight); ok {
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
