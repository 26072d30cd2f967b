package cloudinit

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// unitDirectories are in order of precedence.
var unitDirectories = []string{"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system"}

// unit is what the user data says about a systemd unit.
type unit struct {
	name string
	// settings is keyed by section and name, as in "Unit.After".
	settings map[string][]string
	// command is the ExecStart of a transient unit.
	command []string
	// written is false for a unit of the image, of which we see only drop-ins.
	written, masked, unsure bool
}

func unitName(name string) string {
	name = path.Base(name)
	if among(path.Ext(name), ".service .target .timer .socket .mount .path .swap .automount .slice .scope") {
		return name
	}
	return name + ".service"
}

func (in *interp) loadUnit(st *state, name string) *unit {
	u := &unit{name: name, settings: map[string][]string{}}
	names := []string{name}
	if prefix, _, ok := strings.Cut(name, "@"); ok {
		names = append(names, prefix+"@"+path.Ext(name))
	}
	dropIns := map[string]string{}
	var main file
	for _, n := range slices.Backward(names) {
		for _, dir := range slices.Backward(unitDirectories) {
			base := dir + "/" + n
			if f, ok := in.lookup(st, base); ok {
				main, u.written = f, true
			}
			u.masked = u.masked || in.resolve(st, base) == "/dev/null"
			for _, dropIn := range in.below(st, base+".d") {
				dropIns[path.Base(dropIn)] = dropIn
			}
			for _, link := range slices.Concat(in.below(st, base+".wants"), in.below(st, base+".requires")) {
				u.add("Unit", "Wants="+path.Base(link))
			}
		}
	}
	in.readUnit(u, main)
	for _, dropIn := range slices.Sorted(maps.Keys(dropIns)) {
		if f, ok := in.lookup(st, dropIns[dropIn]); ok && path.Ext(dropIn) == ".conf" {
			in.readUnit(u, f)
		}
	}
	return u
}

func (in *interp) readUnit(u *unit, f file) {
	if !in.budget.spend(len(f.content) / 8) {
		return
	}
	u.unsure = u.unsure || f.uncertain()
	var section string
	var pending strings.Builder
	for _, line := range lines(f.content) {
		line = strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";"):
		case strings.HasSuffix(line, `\`):
			pending.WriteString(strings.TrimSuffix(line, `\`) + " ")
		case strings.HasPrefix(line, "[") && pending.Len() == 0:
			section = strings.Trim(line, "[]")
		default:
			u.add(section, pending.String()+line)
			pending.Reset()
		}
	}
}

func (u *unit) add(section, assignment string) {
	key, value, ok := strings.Cut(assignment, "=")
	key, value = section+"."+strings.TrimSpace(key), strings.TrimSpace(value)
	if key == "Service.TimeoutSec" {
		key = "Service.TimeoutStartSec"
	}
	switch {
	case !ok:
	case value != "":
		prefix, instance, _ := strings.Cut(strings.TrimSuffix(printable(u.name), path.Ext(u.name)), "@")
		if strings.Contains(value, "%") && len(value) < maxPattern {
			value = strings.NewReplacer("%%", "%", "%i", instance, "%I", instance, "%p", prefix, "%H", hole).Replace(value)
		}
		u.settings[key] = append(u.settings[key], value)
	case section != "Unit":
		// An empty value resets a list, but never a dependency.
		delete(u.settings, key)
	}
}

func (u *unit) value(key string) string { return at(u.settings[key], len(u.settings[key])-1) }

func (u *unit) list(keys ...string) []string {
	var all []string
	for _, key := range keys {
		all = append(all, strings.Fields(strings.Join(u.settings[key], " "))...)
	}
	return all
}

func (u *unit) pulls() []string {
	return u.list("Unit.Requires", "Unit.Wants", "Unit.BindsTo", "Unit.Upholds")
}

// limited reports whether a time limit is set under key.
func (u *unit) limited(key string) bool { return u.value(key) != "" && !unlimited(u.value(key)) }

func (u *unit) defaultDependencies() bool {
	return !among(strings.ToLower(u.value("Unit.DefaultDependencies")), "no false off 0")
}

// unitWords splits a command line or a list of assignments by systemd's rules of quoting.
func unitWords(line string) []string {
	var words []string
	var word strings.Builder
	var quote byte
	started := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && i+1 < len(line):
			word.WriteString(backslashes(line[i : i+2]))
			i++
		case c == quote && quote != 0:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t'):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
			continue
		default:
			word.WriteByte(c)
		}
		started = true
	}
	if started {
		words = append(words, word.String())
	}
	return words
}
