package cloudinit

import (
	"path"
	"slices"
)

// boot follows a server's first boot and returns the waits that block it.
func boot(p *payload) []wait {
	plan := bootPlan{boothooks: p.boothooks, scripts: p.scripts, files: p.writeFiles(false), deferred: p.writeFiles(true)}
	plan.bootcmd, plan.bootcmdSource = p.commands("bootcmd")
	plan.runcmd, plan.runcmdSource = p.commands("runcmd")

	first := newInterp(p.budget)
	first.boot(plan)
	if !slices.ContainsFunc(first.waits, func(w wait) bool { return !w.certain() }) || p.budget.steps < maxSteps/2 {
		return first.waits
	}
	// A file that the user data creates is not expected on a new server. Knowing
	// which those are settles guards such as "[ -f /etc/installed ] && exit".
	second := newInterp(p.budget)
	second.createdLater = first.created
	second.boot(plan)
	return second.waits
}

type bootPlan struct {
	boothooks, scripts          []script
	files, deferred             []writtenFile
	bootcmd, runcmd             string
	bootcmdSource, runcmdSource *source
}

// boot keeps the order of cloud-init's modules.
func (in *interp) boot(plan bootPlan) {
	st := &state{cwd: "/", weight: 1, status: passed}
	store := func(s script) {
		in.put(st, s.path, file{content: s.text, executable: true, origin: &source{name: s.label}})
	}
	run := func(name string) {
		// A script that fails or never ends does not hide the later ones.
		if end := in.runFile(st.copy(), name, nil); end != nil {
			st.files = end.files
		}
	}

	in.early = true
	for _, hook := range plan.boothooks {
		store(hook)
		run(hook.path)
	}
	for _, s := range plan.scripts {
		store(s)
	}
	if plan.bootcmdSource != nil {
		const name = "/run/cloud-init/tmp/bootcmd.sh"
		in.put(st, name, file{content: plan.bootcmd, executable: true, origin: plan.bootcmdSource})
		run(name)
	}
	in.install(st, plan.files)

	in.early = false
	clear(in.stuck)
	if plan.runcmdSource != nil && len(plan.runcmdSource.entries) > 0 {
		in.put(st, path.Join(instanceScripts, "runcmd"), file{content: plan.runcmd, executable: true, origin: plan.runcmdSource})
	}
	in.install(st, plan.deferred)
	for _, dir := range []string{instanceScripts + "/vendor", sharedScripts + "/per-once", sharedScripts + "/per-boot", sharedScripts + "/per-instance", instanceScripts} {
		for _, name := range in.executables(st, dir) {
			run(name)
		}
	}
}

func (in *interp) install(st *state, files []writtenFile) {
	for _, w := range files {
		in.write(st, w.path, w.content, w.append)
		in.edit(st, w.path, func(f *file) { f.executable = w.executable })
	}
}
