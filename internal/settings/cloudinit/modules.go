package cloudinit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// executableMode matches permissions in octal that let the owner run a file.
var executableMode = regexp.MustCompile(`^(0o?)?[1357]\d\d$`)

// cloudConfig merges a part into those before it. By default, a later list replaces an earlier one.
func (u *unpacker) cloudConfig(pt part) {
	fields := u.fields(u.load(pt, yaml.MappingNode), 0)
	mergeRules := pt.mergeType + u.allText(cmp.Or(fields["merge_how"], fields["merge_type"]))
	for _, key := range []string{"bootcmd", "write_files", "runcmd"} {
		value, isSet := fields[key]
		if !isNull(value) && value.Kind != yaml.SequenceNode && isKnown(value.Value) {
			u.fault(key == "runcmd" && !pt.guessed, "%s in %s is not a list%s, so cloud-init skips it; start each entry with a dash", key, pt.label, invisibleCause(pt.body, value.Line))
		}
		switch old := u.config[key]; {
		case !isSet:
		case strings.Contains(mergeRules, "prepend"):
			u.config[key] = slices.Concat(items(value), old)
		case strings.Contains(mergeRules, "append"):
			u.config[key] = slices.Concat(old, items(value))
		case old == nil || !strings.Contains(mergeRules, "no_replace"):
			u.config[key] = items(value)
		}
	}
}

// commands joins the entries of bootcmd or runcmd into the one script that cloud-init makes of them.
func (u *unpacker) commands(key, dir string) []file {
	lines, src := []string{"#!/bin/sh\n"}, &source{name: key}
	for i, entry := range u.config[key] {
		if entry.Kind != yaml.SequenceNode && !isNull(entry) && !isString(entry) {
			u.fault(key == "runcmd", "%s[%d] (line %d) is not a string or a list, so cloud-init runs nothing of %[1]s; quote the entry, as a colon and a space in it make it a mapping", key, i, entry.Line)
			return nil
		}
		command := scalar(entry)
		for _, word := range items(entry) {
			command = u.budget.join(command, "'"+strings.ReplaceAll(scalar(word), "'", `'\''`)+"' ")
		}
		if !u.budget.spend(1 + len(command)/4) {
			return nil
		}
		src.entries = append(src.entries, len(lines)+1)
		lines = slices.AppendSeq(lines, strings.Lines(command+"\n"))
	}
	if len(src.entries) == 0 {
		return nil
	}
	return []file{{path: dir + "/" + key, content: strings.Join(lines, ""), source: src, executable: true}}
}

// writeFiles returns the early or the deferred entries, up to the first that fails.
func (u *unpacker) writeFiles(deferred bool) (files []file) {
	for i, entry := range u.config["write_files"] {
		fields := u.fields(entry, 0)
		f := file{path: scalar(fields["path"]), content: scalar(fields["content"]), appends: isTrue(fields["append"])}
		if f.path == "" || isTrue(fields["defer"]) != deferred || !u.budget.read(f.content) {
			continue
		}
		f.source, f.executable = &source{name: printable(f.path)}, executableMode.MatchString(scalar(fields["permissions"]))
		encoding, ok := strings.ToLower(scalar(fields["encoding"])), true
		if fields["source"] != nil || strings.Contains(encoding, "64") && !isKnown(f.content) {
			f.content, encoding = unknown, ""
		}
		if strings.Contains(encoding, "64") {
			f.content, ok = looseBase64(f.content)
		}
		if ok && f.content != "" && strings.HasPrefix(encoding, "gz") {
			f.content, ok = u.budget.gunzip(f.content)
		}
		if !ok {
			u.fault(false, "the content of write_files[%d] (%s) is not in its encoding, so cloud-init writes neither it nor the files after it; encode it again", i, f.source.name)
			break
		}
		files = append(files, f)
	}
	return files
}
