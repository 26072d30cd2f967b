package unpack

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// commands joins the entries of bootcmd or runcmd into the one script that
// cloud-init makes of them.
func (p *unpacker) commands(key, path string) []Script {
	var out strings.Builder
	out.WriteString("#!/bin/sh\n")
	src := &finding.Source{Name: key}
	line := 2
	for i, entry := range p.config[key] {
		command := scalar(entry)
		switch {
		case entry.Kind == yaml.SequenceNode:
			command = p.quotedWords(entry)
		case !isNull(entry) && !isString(entry):
			p.fault(key == "runcmd", fmt.Sprintf("%s[%d] (line %d) is not a string or a list, so cloud-init runs nothing of %s; quote the entry, as a colon and a space in it make it a mapping", key, i, entry.Line, key))
			return nil
		}
		if !p.budget.Within(out.Len()+len(command) < limit.Text) {
			break
		}
		command += "\n"
		out.WriteString(command)
		src.Entries = append(src.Entries, line)
		line += strings.Count(command, "\n")
	}
	if len(src.Entries) == 0 {
		return nil
	}
	return []Script{{Path: path, Text: out.String(), Source: src}}
}

func (p *unpacker) quotedWords(list *yaml.Node) string {
	var out strings.Builder
	for _, word := range items(list) {
		if !p.budget.Read(word.Value) || out.Len() > limit.Text {
			break
		}
		out.WriteString("'" + strings.ReplaceAll(scalar(word), "'", `'\''`) + "' ")
	}
	return out.String()
}

// writeFiles returns the early or the deferred entries, up to the first that fails.
func (p *unpacker) writeFiles(deferred bool) []File {
	var files []File
	for i, entry := range p.config["write_files"] {
		fields := p.fields(entry)
		if scalar(fields["path"]) == "" || isTrue(fields["defer"]) != deferred {
			continue
		}
		content := scalar(fields["content"])
		if !p.budget.Read(content) {
			break
		}
		content, ok := p.decoded(content, scalar(fields["encoding"]))
		if !ok {
			p.fault(false, fmt.Sprintf("the content of write_files[%d] (%s) is not in its encoding, so cloud-init writes neither it nor the files after it; encode it again", i, textutil.Printable(scalar(fields["path"]))))
			break
		}
		if !isNull(fields["source"]) {
			content = textutil.Unknown
		}
		files = append(files, File{
			Path: scalar(fields["path"]), Content: content,
			Executable: permissions(fields["permissions"])&0o111 != 0, Append: isTrue(fields["append"]),
		})
	}
	return files
}

func (p *unpacker) decoded(content, encoding string) (string, bool) {
	encoding = strings.ToLower(strings.TrimSpace(encoding))
	ok := true
	if textutil.OneOf(encoding, "b64 base64 gz+b64 gz+base64 gzip+b64 gzip+base64") {
		if !textutil.Known(content) {
			return textutil.Unknown, true
		}
		content, ok = textutil.LooseBase64(content)
	}
	if ok && content != "" && textutil.OneOf(encoding, "gz gzip gz+b64 gz+base64 gzip+b64 gzip+base64") {
		return p.budget.Gunzip(content)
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
