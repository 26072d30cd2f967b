package shell

import "github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"

func (in *interp) background(st *state, run func(*state) *state) *state {
	in.detach(st, run)
	in.set(st, "!", textutil.Unknown)
	return st.with(passed)
}

// detach follows code that nothing waits for.
func (in *interp) detach(st *state, run func(*state) *state) {
	defer in.restore(in.scope)
	in.forks++
	waits := in.collect(func() { in.subshell(st, run) })
	// What the job writes after its wait does not exist until that ends.
	if w, ok := unavoidable(waits, st.weight); ok {
		st.files = st.files.changed(in.budget, func(files map[string]file) {
			for name, f := range files {
				if _, existed := w.files.get(name); !existed {
					f.after = w.Goal
					files[name] = f
				}
			}
		})
	}
}
