package cloudinit

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// unit holds the values of each setting in a systemd unit and its drop-ins, under keys such as "Unit.After".
type unit map[string][]string

// value returns the setting that is in force.
func (u unit) value(key string) string { return at(u[key], len(u[key])-1) }

func (u unit) list(key string) []string { return strings.Fields(strings.Join(u[key], " ")) }

// loadUnit also says why the unit may differ from what the user data has written.
func (w *walker) loadUnit(name string) (u unit, doubt string) {
	var dropIns []file
	for _, p := range slices.Sorted(maps.Keys(w.files)) {
		if w.budget.spend(1) && strings.HasSuffix(path.Dir(p), "/systemd/system/"+name+".d") {
			dropIns = append(dropIns, w.files[p])
		}
	}
	main := cmp.Or(w.files["/etc/systemd/system/"+name], w.files["/usr/lib/systemd/system/"+name], w.files["/lib/systemd/system/"+name])
	u = unit{}
	for _, f := range append([]file{main}, dropIns...) {
		doubt = cmp.Or(doubt, f.doubts())
		if w.budget.spend(len(f.content) / 8) {
			u.parse(f.content)
		}
	}
	return u, doubt
}

func (u unit) parse(content string) {
	var section string
	for line := range strings.Lines(strings.ReplaceAll(content, "\\\n", " ")) {
		key, value, isSetting := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		if isSetting {
			u[section+"."+key] = append(u[section+"."+key], strings.TrimSpace(value))
		} else if oneOf(key, "[Unit] [Service] [Install]") {
			section = strings.Trim(key, "[]")
		}
	}
}

func unitName(name string) string {
	if oneOf(path.Ext(name), ".service .target .timer .socket .mount .path") {
		return name
	}
	return name + ".service"
}

func (w *walker) systemctl(args []string) result {
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	switch verb := at(words, 0); {
	case strings.Contains(strings.Join(args, ""), "="): // As in --host=name or --job-mode=ignore-dependencies.
		return opaque
	case hasAny(args, "--no-block --user"), oneOf(verb, "daemon-reload disable stop"), verb == "enable" && !hasAny(args, "--now"):
	case verb == "is-active" && len(words) == 2:
		return w.isActive(unitName(words[1]))
	case verb == "mask":
		w.mayChange([]string{unitName(at(words, 1))})
	case oneOf(verb, "start restart enable"):
		for _, name := range words[1:] {
			w.awaitUnit(unitName(name), true)
		}
	default:
		return opaque
	}
	return result{status: likely}
}

// laterStage reports whether a unit is a stage of the boot that is reached only after the current script.
func (w *walker) laterStage(name string) (goal, bool) {
	for _, rule := range stageRules {
		if oneOf(name, rule.units) && (w.early || !rule.earlyOnly) {
			return goal{awaits: name + " to be reached", doubt: rule.doubt}, true
		}
	}
	return goal{}, false
}

// isActive knows the answer for a later stage, and for a unit that is ordered after one.
func (w *walker) isActive(name string) result {
	u, doubt := w.loadUnit(name)
	for _, stage := range append(u.list("Unit.After"), name) {
		if g, later := w.laterStage(stage); later && doubt == "" && w.loop.inside {
			w.loop.polled = g
			return result{status: failed, output: "inactive\n"}
		}
	}
	return opaque
}

// awaitUnit walks what it takes for a unit to be up. One that nothing starts holds nothing up, unless it is a stage of the boot.
func (w *walker) awaitUnit(name string, started bool) {
	if g, later := w.laterStage(name); later {
		w.hang(g, doNotBlock)
		return
	}
	src := &source{name: "unit " + printable(name), inline: true}
	if !started || slices.ContainsFunc(w.trail, func(h hop) bool { return h.source.name == src.name }) || !w.budget.spend(20) {
		return
	}
	if u, doubt := w.loadUnit(name); u.value("Unit.JobTimeoutSec") == "" {
		w.enter(hop{source: src}, doubt, func() result { return w.startUnit(u) })
	}
}

// startUnit walks the units that u is ordered after, and then the commands that its start waits for.
func (w *walker) startUnit(u unit) result {
	pulledIn := slices.Concat(u.list("Unit.Requires"), u.list("Unit.Wants"), u.list("Unit.BindsTo"))
	for _, name := range u.list("Unit.After") {
		w.awaitUnit(name, w.budget.spend(len(pulledIn)) && slices.Contains(pulledIn, name))
	}
	if u["Service.ExecStart"] != nil && u["Unit.DefaultDependencies"] == nil {
		w.awaitUnit("sysinit.target", false)
	}
	// By default, systemd gives up on the start of every type but oneshot.
	timeout := cmp.Or(u.value("Service.TimeoutStartSec"), u.value("Service.TimeoutSec"))
	if !oneOf(timeout, "0 infinity") && (timeout != "" || u.value("Service.Type") != "oneshot") {
		return opaque
	}
	commands := u["Service.ExecStartPre"]
	if oneOf(u.value("Service.Type"), "oneshot notify forking") {
		main := u["Service.ExecStart"]
		commands = append(commands, main[slices.Index(main, "")+1:]...) // An empty value resets the list.
	}
	if u["Unit.ConditionPathExists"] != nil || u["Service.ExecCondition"] != nil {
		defer set(&w.doubt, "the unit's condition keeps it from running")()
	}
	defer set(&w.foreign, w.foreign || u["Service.Environment"] != nil || u["Service.EnvironmentFile"] != nil)()
	for _, command := range commands {
		// The quoting of systemd is close enough to the shell's.
		w.runChild(inline("its command", strings.ReplaceAll(strings.TrimLeft(command, "-+!:"), "$$", "$")), nil)
	}
	return opaque
}
