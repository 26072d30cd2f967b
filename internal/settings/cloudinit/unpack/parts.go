package unpack

import (
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// part is one leaf of the user data.
type part struct {
	label     string
	mediaType string
	filename  string
	mergeType string
	body      string
	// templated is set if body only approximates what Jinja renders.
	templated bool
	// untyped marks an entry of an archive that is cloud-config only by default.
	untyped bool
}

const (
	typeConfig   = "text/cloud-config"
	typeArchive  = "text/cloud-config-archive"
	typeBoothook = "text/cloud-boothook"
	typeScript   = "text/x-shellscript"
	typeJinja    = "text/jinja2"
	typePlain    = "text/plain"
)

// sniff names the type that the first line of body declares, or else fallback.
func sniff(body, fallback string) string {
	body = strings.TrimSpace(body)
	start := strings.ToLower(body[:min(len(body), 32)])
	for _, header := range []struct{ prefix, mediaType string }{
		{"#cloud-config-archive", typeArchive},
		{"#cloud-config-jsonp", "text/cloud-config-jsonp"},
		{"#cloud-config", typeConfig},
		{"#cloud-boothook", typeBoothook},
		{"## template: jinja", typeJinja},
		{"#include", "text/x-include-url"},
		{"#part-handler", "text/part-handler"},
		{"#!", typeScript},
	} {
		if strings.HasPrefix(start, header.prefix) {
			return header.mediaType
		}
	}
	return fallback
}

func forCloudInit(data string) bool { return isMIME(data) || sniff(data, "") != "" }

// add detects the type of a part from its content, in the cases where cloud-init does.
func (p *unpacker) add(pt part) {
	if textutil.OneOf(strings.TrimPrefix(pt.mediaType, "application/"), "gzip gzip-compressed gzipped x-compress x-compressed x-gunzip x-gzip x-gzip-compressed") {
		plain, ok := p.budget.Gunzip(pt.body)
		if !ok {
			p.fault(true, fmt.Sprintf("%s is declared as gzip but does not decompress, so cloud-init rejects the user data; pack it again", pt.label))
			return
		}
		pt.mediaType, pt.body = typePlain, plain
	}
	if textutil.OneOf(pt.mediaType, "text/plain text/x-not-multipart text/x-shellscript") {
		if rest, marked := strings.CutPrefix(pt.body, "\uFEFF"); marked && sniff(rest, "") != "" {
			p.fault(false, fmt.Sprintf("%s starts with a byte order mark, so cloud-init does not run it; save it as UTF-8 without the mark", pt.label))
			return
		}
		pt.mediaType = sniff(pt.body, pt.mediaType)
	}
	p.checkHeader(pt)
	if pt.mediaType == typeArchive {
		p.archive(pt)
		return
	}
	p.handle(pt)
}

func (p *unpacker) handle(pt part) {
	p.parts++
	if !p.budget.Within(p.parts <= maxParts) {
		return
	}
	if pt.mediaType == typeJinja {
		pt = p.render(pt)
	}
	name := fmt.Sprintf("part-%03d", p.parts)
	if pt.filename != "" {
		name = strings.ReplaceAll(pt.filename, "/", "_")
	}
	switch pt.mediaType {
	case typeConfig:
		p.cloudConfig(pt)
	case typeBoothook:
		text := strings.TrimLeft(strings.TrimPrefix(textutil.DOS2Unix(pt.body), "#cloud-boothook"), " \t\r\n")
		p.Boothooks = append(p.Boothooks, p.script(pt.label+" boothook", path.Join("/var/lib/cloud/instance/boothooks", name), text))
	case typeScript:
		p.Scripts = append(p.Scripts, p.script(pt.label, path.Join(InstanceScripts, name), textutil.DOS2Unix(pt.body)))
	case typeScript + "-per-boot", typeScript + "-per-instance", typeScript + "-per-once":
		dir := strings.TrimPrefix(pt.mediaType, typeScript+"-")
		p.Scripts = append(p.Scripts, p.script(pt.label, path.Join(SharedScripts, dir, name), textutil.DOS2Unix(pt.body)))
	}
}

func (p *unpacker) script(label, file, text string) Script {
	if !strings.HasPrefix(text, "#!") && strings.TrimSpace(text) != "" && textutil.Known(text) {
		p.fault(false, fmt.Sprintf("%s does not begin with #!, so cloud-init cannot start it; put a line such as #!/bin/sh first", label))
	}
	return Script{Path: file, Text: text, Source: &finding.Source{Name: label}}
}

func (p *unpacker) archive(pt part) {
	root := p.load(pt, yaml.SequenceNode)
	for i, entry := range items(root) {
		inner := part{label: fmt.Sprintf("%s archive[%d]", pt.label, i), body: scalar(entry)}
		if entry.Kind == yaml.MappingNode {
			fields := p.fields(entry)
			inner.body, inner.filename = scalar(fields["content"]), scalar(fields["filename"])
			inner.mediaType, inner.mergeType = scalar(fields["type"]), scalar(fields["Merge-Type"])
		}
		if inner.mediaType == "" {
			inner.mediaType, inner.untyped = sniff(inner.body, typeConfig), !forCloudInit(inner.body)
		}
		if !p.budget.Read(inner.body) {
			return
		}
		p.handle(inner)
	}
}
