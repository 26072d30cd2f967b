// Package systemd reads the unit files that user data writes, and knows which
// jobs a start must wait for. It does not follow the commands in a unit.
package systemd

import (
	"path"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// Unit is what the user data says about a unit.
type Unit struct {
	Name string
	// Masked is set if the unit is linked to /dev/null.
	Masked bool
	// Uncertain is set if one of its files may differ from what was read.
	Uncertain bool

	// settings is keyed by section and name, as in "Unit.After".
	settings map[string][]string
	// command is the ExecStart of a transient unit.
	command []string
	// written is false for a unit of the image, of which only drop-ins are known.
	written bool
}

// maxExpanded bounds the values whose specifiers are expanded.
const maxExpanded = 1024

// UnitName completes a name or path that is given to systemctl.
func UnitName(name string) string {
	name = path.Base(name)
	if textutil.OneOf(path.Ext(name), ".service .target .timer .socket .mount .path .swap .automount .slice .scope") {
		return name
	}
	return name + ".service"
}

// Transient returns the unit that systemd-run makes of a command and its properties.
func Transient(name string, command, properties []string) *Unit {
	u := &Unit{Name: UnitName(name), written: true, command: command, settings: map[string][]string{}}
	for _, property := range properties {
		// A property has no section, and no key is looked up in both.
		u.add("Unit", property)
		u.add("Service", property)
	}
	return u
}

func (u *Unit) parse(content string) {
	var section string
	var pending strings.Builder
	for _, line := range textutil.Lines(content) {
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

func (u *Unit) add(section, assignment string) {
	key, value, ok := strings.Cut(assignment, "=")
	key, value = section+"."+strings.TrimSpace(key), strings.TrimSpace(value)
	if key == "Service.TimeoutSec" {
		key = "Service.TimeoutStartSec"
	}
	switch {
	case !ok:
	case value != "":
		prefix, instance, _ := strings.Cut(strings.TrimSuffix(textutil.Printable(u.Name), path.Ext(u.Name)), "@")
		if strings.Contains(value, "%") && len(value) < maxExpanded {
			value = strings.NewReplacer("%%", "%", "%i", instance, "%I", instance, "%p", prefix, "%H", textutil.Unknown).Replace(value)
		}
		u.settings[key] = append(u.settings[key], value)
	case section != "Unit":
		// An empty value resets a list, but never a dependency.
		delete(u.settings, key)
	}
}

// Values returns every value of a key such as "Service.Environment".
func (u *Unit) Values(key string) []string { return u.settings[key] }

// Value returns the last value of a key, which is the one in force.
func (u *Unit) Value(key string) string { return textutil.At(u.settings[key], len(u.settings[key])-1) }

// List returns the space-separated items of all values of the keys.
func (u *Unit) List(keys ...string) []string {
	var all []string
	for _, key := range keys {
		all = append(all, strings.Fields(strings.Join(u.settings[key], " "))...)
	}
	return all
}

// HasTimeout reports whether key sets a time limit.
func (u *Unit) HasTimeout(key string) bool { return u.Value(key) != "" && !Unlimited(u.Value(key)) }

// Unlimited reports whether a duration turns a time limit off. timeout(1) has the same rule.
func Unlimited(duration string) bool {
	number := strings.TrimRight(duration, "smhdinec ")
	return textutil.OneOf(duration, "inf infinity") || number != "" && strings.Trim(number, "0.") == ""
}
