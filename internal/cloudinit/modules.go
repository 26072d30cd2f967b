package cloudinit

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// commands joins the entries of bootcmd or runcmd into the one script that
// cloud-init makes of them.
func (p *payload) commands(key string) (text string, src *source) {
	var out strings.Builder
	out.WriteString("#!/bin/sh\n")
	src = &source{name: key, entries: []int{}}
	line := 2
	for i, entry := range p.config[key] {
		command := scalar(entry)
		switch {
		case entry.Kind == yaml.SequenceNode:
			command = p.quotedWords(entry)
		case !isNull(entry) && !isString(entry):
			p.fault(key == "runcmd", "%s[%d] (line %d) is not a string or a list, so cloud-init runs nothing of %s; quote the entry, as a colon and a space in it make it a mapping", key, i, entry.Line, key)
			return "", nil
		}
		if !p.budget.within(out.Len()+len(command) < maxText) {
			break
		}
		command += "\n"
		out.WriteString(command)
		src.entries = append(src.entries, line)
		line += strings.Count(command, "\n")
	}
	return out.String(), src
}

func (p *payload) quotedWords(list *yaml.Node) string {
	var out strings.Builder
	for _, word := range items(list) {
		if !p.budget.read(word.Value) || out.Len() > maxText {
			break
		}
		out.WriteString("'" + strings.ReplaceAll(scalar(word), "'", `'\''`) + "' ")
	}
	return out.String()
}

// writtenFile is a decoded entry of write_files.
type writtenFile struct {
	path, content      string
	executable, append bool
}

// writeFiles returns the early or the deferred entries, up to the first that fails.
func (p *payload) writeFiles(deferred bool) []writtenFile {
	var files []writtenFile
	for i, entry := range p.config["write_files"] {
		fields := p.fields(entry)
		if scalar(fields["path"]) == "" || isTrue(fields["defer"]) != deferred {
			continue
		}
		content := scalar(fields["content"])
		if !p.budget.read(content) {
			break
		}
		content, ok := p.decoded(content, scalar(fields["encoding"]))
		if !ok {
			p.fault(false, "the content of write_files[%d] (%s) is not in its encoding, so cloud-init writes neither it nor the files after it; encode it again", i, printable(scalar(fields["path"])))
			break
		}
		if !isNull(fields["source"]) {
			content = hole
		}
		files = append(files, writtenFile{
			path: scalar(fields["path"]), content: content,
			executable: permissions(fields["permissions"])&0o111 != 0, append: isTrue(fields["append"]),
		})
	}
	return files
}

func (p *payload) decoded(content, encoding string) (string, bool) {
	encoding = strings.ToLower(strings.TrimSpace(encoding))
	ok := true
	if among(encoding, "b64 base64 gz+b64 gz+base64 gzip+b64 gzip+base64") {
		if !known(content) {
			return hole, true
		}
		content, ok = looseBase64(content)
	}
	if ok && content != "" && among(encoding, "gz gzip gz+b64 gz+base64 gzip+b64 gzip+base64") {
		return p.budget.gunzip(content)
	}
	return content, ok
}

// permissions reads a string as octal and a number as YAML does, so a bare 644 is decimal.
func permissions(n *yaml.Node) uint64 {
	base := 8
	if n != nil && n.ShortTag() == "!!int" {
		base = 0
	}
	text := scalar(n)
	if base == 8 {
		text = strings.TrimPrefix(text, "0o")
	}
	mode, err := strconv.ParseUint(text, base, 32)
	if err != nil {
		return 0o644
	}
	return mode
}
