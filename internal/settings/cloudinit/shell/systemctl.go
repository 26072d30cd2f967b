package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/systemd"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

func (in *interp) systemctl(st *state, args []string) (status, bool) {
	opts, words := mixedOptions(args[1:], "-p -P -t -H -M -n -o -s --property --type --host --machine --root --job-mode --state --drop-in")
	if opts.has("-H -M --host --machine --root --user --global --dry-run") {
		return status{}, false
	}
	verb, names := textutil.At(words, 0), textutil.From(words, 1)
	switch {
	case textutil.OneOf(verb, "enable reenable link"):
		for _, name := range names {
			in.enable(st, name)
		}
		if opts.has("--now") {
			in.startUnits(st, opts, "start", names)
		}
	case textutil.OneOf(verb, "start restart reload-or-restart isolate"):
		in.startUnits(st, opts, verb, names)
	case textutil.OneOf(verb, "stop mask"):
		for _, name := range names {
			delete(in.stuck, systemd.UnitName(name))
			if verb == "mask" {
				in.put(st, path.Join(systemd.ConfigDirectory, systemd.UnitName(name)), file{link: "/dev/null"})
			}
		}
	case verb == "unmask":
		for _, name := range names {
			if link := path.Join(systemd.ConfigDirectory, systemd.UnitName(name)); in.resolve(st, link) == "/dev/null" {
				st.files = st.files.without(in.budget, link)
			}
		}
	case verb == "is-system-running":
		if opts.has("--wait") {
			in.hang(st, goalSystemUp)
			return status{}, false
		}
		in.print(st, in.either(goalSystemUp, "starting\n", "running\n"))
		return truth(in.reached(goalSystemUp)), true
	case verb == "edit" && opts.has("--stdin"):
		name := path.Join(systemd.ConfigDirectory, systemd.UnitName(textutil.At(names, 0)))
		if !opts.has("--full") {
			name += ".d/" + strings.TrimSuffix(cmp.Or(opts.value("--drop-in"), "override"), ".conf") + ".conf"
		}
		in.write(st, name, in.readAll(), false)
	case verb == "is-active":
		result := failed
		for _, name := range names {
			result = result.or(in.unitState(st, opts, verb, []string{name}))
		}
		if !result.canPass {
			result.code = 3
		}
		return result, true
	case textutil.OneOf(verb, "is-failed is-enabled status show"):
		return in.unitState(st, opts, verb, names), true
	case verb == "list-jobs":
		g, _ := systemd.LaterStage("cloud-final.service", in.early)
		in.print(st, in.either(g, "100 cloud-final.service start running\n101 cloud-init.target start waiting\n", "No jobs running.\n"))
	case verb != "daemon-reload":
		return status{}, false
	}
	return likely, true
}

func (in *interp) enable(st *state, name string) {
	home := path.Join(systemd.ConfigDirectory, systemd.UnitName(name))
	if _, linked := in.lookup(st, home); !linked && path.IsAbs(name) && st.canonical(name) != home {
		in.put(st, home, file{link: st.canonical(name)})
	}
	for _, target := range in.loadUnit(st, systemd.UnitName(name)).List("Install.WantedBy", "Install.RequiredBy") {
		in.put(st, path.Join(systemd.ConfigDirectory, target+".wants", systemd.UnitName(name)), file{link: home})
	}
}

func (in *interp) startUnits(st *state, opts options, verb string, names []string) {
	if opts.value("--job-mode") == "ignore-dependencies" {
		return
	}
	for _, name := range names {
		name = systemd.UnitName(name)
		g, isStage := systemd.LaterStage(name, in.early)
		switch {
		case isStage && !opts.has("--no-block") && (verb == "start" || path.Ext(name) == ".target"):
			in.hang(st, g)
		case isStage:
		case opts.has("--no-block"):
			in.start(st, in.loadUnit(st, name), false)
		default:
			in.adopt(st, in.start(st, in.loadUnit(st, name), opts.has("--wait")))
		}
	}
}

// unitState answers is-active, status and the like. The answer is known only for
// a unit whose start never completes.
func (in *interp) unitState(st *state, opts options, verb string, names []string) status {
	name := systemd.UnitName(textutil.At(names, 0))
	g, pending := systemd.LaterStage(name, in.early)
	if w, stuck := unavoidable(in.stuck[name], st.weight); stuck {
		g, pending = w.Goal, true
		g.What = "unit " + textutil.Printable(name) + " to start, and that waits for " + g.What
		g.Ordering = false
	}
	if !pending || len(names) != 1 || verb == "is-enabled" {
		in.print(st, textutil.Unknown+"\n")
		return undecided
	}
	active, sub, result := "inactive", "dead", exitCode(3)
	switch {
	case in.reached(g):
		active, sub, result = "active", "exited", passed
	case name == "cloud-final.service" && !in.early, in.early && strings.HasPrefix(name, "cloud-init") && path.Ext(name) == ".service":
		active, sub = "activating", "start"
	}
	switch verb {
	case "is-failed":
		in.print(st, active+"\n")
		return failed
	case "status":
		in.print(st, "Active: "+active+" ("+sub+")\n")
	case "show":
		properties := map[string]string{"ActiveState": active, "SubState": sub}
		asked := strings.Split(cmp.Or(strings.Join(opts.values("-p -P --property"), ","), "ActiveState,SubState"), ",")
		for _, property := range asked {
			if !opts.has("--value -P") {
				in.print(st, property+"=")
			}
			in.print(st, cmp.Or(properties[property], textutil.Unknown)+"\n")
		}
		return passed
	default:
		if !opts.has("-q --quiet") {
			in.print(st, active+"\n")
		}
	}
	return result
}

func (in *interp) systemdRun(st *state, args []string) *state {
	timers := "--on-active --on-boot --on-startup --on-calendar --on-unit-active --on-unit-inactive"
	opts, command := leadingOptions(args[1:], "-u -p -E -H -M --unit --property --setenv --description --slice --service-type --uid --gid --nice --working-directory --host --machine --timer-property "+timers)
	if len(command) == 0 || opts.has("-H -M --host --machine --user "+timers) {
		return st.with(likely)
	}
	properties := slices.Concat([]string{"Type=" + opts.value("--service-type")}, opts.values("-p --property"))
	for _, assignment := range opts.values("-E --setenv") {
		properties = append(properties, "Environment='"+assignment+"'")
	}
	u := systemd.Transient(cmp.Or(opts.value("-u --unit"), "systemd-run"), command, properties)
	if opts.has("--scope") && !u.HasTimeout("Service.RuntimeMaxSec") {
		return in.program(st, command)
	}
	if waits := in.start(st, u, opts.has("--wait --pty --pipe -t -P")); !opts.has("--no-block") {
		in.adopt(st, waits)
	}
	return st.with(likely)
}
