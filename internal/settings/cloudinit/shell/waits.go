package shell

import (
	"cmp"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
)

// wait is a blocking command, with the files that had been written by then.
type wait struct {
	finding.Wait
	files *table[file]
}

// hang records that the current command blocks until g is reached. The caller
// goes on as if it had ended, so that later waits are found too.
func (in *interp) hang(st *state, g finding.Goal) {
	in.record(wait{finding.Wait{Goal: g, Trail: slices.Clone(in.trail), Weight: st.weight}, st.files})
}

func (in *interp) record(w wait) {
	w.Caveat = cmp.Or(w.Caveat, in.caveat)
	if in.process.mayBeKilled() {
		w.Caveat = "a command that is given the script's process ID may end it first"
	}
	if !slices.Contains(in.assumed, w.Goal) && in.budget.Spend(20) {
		in.waits = append(in.waits, w)
	}
}

// collect returns the waits of run instead of recording them.
func (in *interp) collect(run func()) []wait {
	outer := in.waits
	in.waits = nil
	run()
	inner := in.waits
	in.waits = outer
	return inner
}

// adopt records waits from collect as waits of the current command.
func (in *interp) adopt(st *state, waits []wait) {
	for _, w := range waits {
		w.Trail, w.Weight = slices.Concat(in.trail, w.Trail), min(w.Weight, st.weight)
		in.record(w)
	}
}

// unavoidable returns a wait that every server of the given weight runs into.
func unavoidable(waits []wait, weight float64) (wait, bool) {
	for _, w := range waits {
		if w.Weight >= weight*finding.Certainty && w.Caveat == "" {
			return w, true
		}
	}
	return wait{}, false
}

// reached reports whether g has happened, which is true only while it is
// assumed. It records the test, so that a loop around it is seen as a wait.
func (in *interp) reached(g finding.Goal) bool {
	if slices.Contains(in.assumed, g) {
		return true
	}
	in.goalTests++
	in.latest = g
	if !slices.Contains(in.consulted, g) && len(in.consulted) < maxLinks {
		in.consulted = append(in.consulted, g)
	}
	return false
}

// either returns now while g is pending, and then once it is reached.
func (in *interp) either(g finding.Goal, now, then string) string {
	if in.reached(g) {
		return then
	}
	return now
}
