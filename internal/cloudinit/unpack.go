package cloudinit

import (
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
)

// payload is what cloud-init takes from the user data.
type payload struct {
	budget *budget
	// conditionsHold picks the rendering of Jinja blocks; branches tells that there were some.
	conditionsHold, branches bool

	parts     int
	boothooks []script
	scripts   []script
	config    cloudConfig
	findings  []Finding
}

// script is a part that cloud-init stores at path and then runs.
type script struct{ label, path, text string }

// part is one leaf of the user data.
type part struct {
	label     string
	mediaType string
	filename  string
	mergeType string
	body      string
	// templated marks a body that is only our guess at what Jinja renders.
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

	instanceScripts = "/var/lib/cloud/instance/scripts"
	sharedScripts   = "/var/lib/cloud/scripts"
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

func (p *payload) fault(certain bool, format string, args ...any) {
	if len(p.findings) < maxParts {
		p.findings = append(p.findings, Finding{Kind: Syntax, Certain: certain, Message: fmt.Sprintf(format, args...)})
	}
}

func (p *payload) unpack(data string) {
	if !p.budget.within(len(data) <= maxUnpacked) {
		return
	}
	if decoded, ok := strictBase64(data); ok {
		data = decoded
	}
	data = p.inflated(data)
	if !forCloudInit(data) {
		if decoded, ok := looseBase64(data); ok {
			if decoded = p.inflated(decoded); forCloudInit(decoded) {
				p.fault(false, "the user data is base64 with white space in it, or base64 twice over, which cloud-init does not decode; encode it once, on one line, with no final line break")
				data = decoded
			}
		}
	}
	switch {
	case isMIME(data):
		p.message(data, 0)
	case strings.HasPrefix(strings.ToLower(data), "content-type: multipart/"):
		p.fault(false, "the user data is multipart but has no MIME-Version header, so cloud-init ignores it; add MIME-Version: 1.0")
	default:
		p.add(part{label: "user data", mediaType: typePlain, body: data})
	}
}

func (p *payload) inflated(data string) string {
	if plain, ok := p.budget.gunzip(data); ok {
		return plain
	}
	return data
}

func forCloudInit(data string) bool { return isMIME(data) || sniff(data, "") != "" }

// add settles the type of a part from its content where cloud-init does.
func (p *payload) add(pt part) {
	if among(strings.TrimPrefix(pt.mediaType, "application/"), "gzip gzip-compressed gzipped x-compress x-compressed x-gunzip x-gzip x-gzip-compressed") {
		plain, ok := p.budget.gunzip(pt.body)
		if !ok {
			p.fault(true, "%s is declared as gzip but does not decompress, so cloud-init rejects the user data; pack it again", pt.label)
			return
		}
		pt.mediaType, pt.body = typePlain, plain
	}
	if among(pt.mediaType, "text/plain text/x-not-multipart text/x-shellscript") {
		if rest, marked := strings.CutPrefix(pt.body, "\uFEFF"); marked && sniff(rest, "") != "" {
			p.fault(false, "%s starts with a byte order mark, so cloud-init does not run it; save it as UTF-8 without the mark", pt.label)
			return
		}
		pt.mediaType = sniff(pt.body, pt.mediaType)
	}
	if pt.mediaType == typeArchive {
		p.archive(pt)
		return
	}
	p.handle(pt)
}

func (p *payload) handle(pt part) {
	p.parts++
	if !p.budget.within(p.parts <= maxParts) {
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
		text := strings.TrimLeft(strings.TrimPrefix(dos2unix(pt.body), "#cloud-boothook"), " \t\r\n")
		p.boothooks = append(p.boothooks, p.script(pt.label+" boothook", path.Join("/var/lib/cloud/instance/boothooks", name), text))
	case typeScript:
		p.scripts = append(p.scripts, p.script(pt.label, path.Join(instanceScripts, name), dos2unix(pt.body)))
	case typeScript + "-per-boot", typeScript + "-per-instance", typeScript + "-per-once":
		dir := strings.TrimPrefix(pt.mediaType, typeScript+"-")
		p.scripts = append(p.scripts, p.script(pt.label, path.Join(sharedScripts, dir, name), dos2unix(pt.body)))
	}
}

func (p *payload) script(label, file, text string) script {
	if !strings.HasPrefix(text, "#!") && strings.TrimSpace(text) != "" && known(text) {
		p.fault(false, "%s does not begin with #!, so cloud-init cannot start it; put a line such as #!/bin/sh first", label)
	}
	return script{label: label, path: file, text: text}
}

func (p *payload) archive(pt part) {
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
		if !p.budget.read(inner.body) {
			return
		}
		p.handle(inner)
	}
}
