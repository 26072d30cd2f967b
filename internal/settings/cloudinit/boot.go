package cloudinit

import (
	"maps"
	"path"
	"slices"
)

// The directories from which cloud-init runs scripts.
const (
	instanceScripts = "/var/lib/cloud/instance/scripts"
	sharedScripts   = "/var/lib/cloud/scripts/"
)

// walker visits the shell in user data. It follows functions, plain assignments, and the scripts and units
// that the user data writes. Any other value is unknown, and what depends on one is a warning at most.
type walker struct {
	budget *budget
	files  map[string]file
	// early is set during bootcmd and boothooks, and once during scripts that a reboot does not repeat.
	early, once bool

	// vars also holds the positional parameters, as "@", joined by the separator.
	vars map[string]string
	// locals holds the values to restore when the current function returns.
	locals    map[string]string
	functions map[string]function
	// foreign is set once code that we cannot read may have set variables.
	foreign bool
	stdin   string

	// trail is the call chain that leads to the current statement.
	trail []hop
	depth int
	// doubt says why the current statement may not be reached. It is empty if every server gets there.
	doubt string
	loop  loopNotes
	// reboot is the place of a reboot that no other command has followed yet.
	reboot   string
	findings []Finding
	// reported holds the places of the waits found so far, and whether each was certain.
	reported map[string]bool
}

// boot returns the faults in the scripts and files of p. It keeps the order of cloud-init's modules.
func boot(p payload, b *budget) []Finding {
	w := &walker{budget: b, files: map[string]file{}, vars: map[string]string{}, functions: map[string]function{}, reported: map[string]bool{}}
	w.early = true
	for _, f := range p.early {
		w.start(f)
	}
	w.early = false
	for _, f := range slices.Concat(p.scripts, p.files) {
		w.write(f)
	}
	for _, dir := range []string{sharedScripts + "per-once", sharedScripts + "per-boot", sharedScripts + "per-instance", instanceScripts} {
		w.once = dir == instanceScripts
		for _, name := range slices.Sorted(maps.Keys(w.files)) {
			if path.Dir(name) == dir {
				w.start(w.files[name])
			}
		}
	}
	for _, f := range p.all() {
		f.appends = w.files[f.path].appends
		for _, rule := range textRules {
			w.findings = append(w.findings, rule(f, b)...)
		}
	}
	return w.findings
}

// start runs a script, unless cloud-init cannot.
func (w *walker) start(f file) {
	if f.executable && isScript(f.content) && isShell(f.content) {
		w.runChild(f, nil)
	}
}
