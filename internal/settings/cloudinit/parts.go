package cloudinit

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// part is one leaf of the user data.
type part struct {
	label, mediaType, filename, mergeType, body string
	// guessed is set if the body only approximates a template, or is cloud-config only by default.
	guessed bool
}

const (
	typeConfig   = "text/cloud-config"
	typeArchive  = "text/cloud-config-archive"
	typeBoothook = "text/cloud-boothook"
	typeScript   = "text/x-shellscript"
	typeJinja    = "text/jinja2"
	typePlain    = "text/plain"

	moduleKeys = `(?:runcmd|bootcmd|write_files|packages|package_update|package_upgrade|ssh_authorized_keys|ssh_pwauth|users|power_state)"?:`
)

var (
	firstLine    = regexp.MustCompile(`(?i)^\s*(?:#(cloud-config(?:-archive|-jsonp)?|cloud-boothook|include|part-handler|!)|#(#) template: ?jinja)`)
	gzipType     = regexp.MustCompile(`^application/(x-)?(gzip|gunzip|compress)`)
	configKey    = regexp.MustCompile(`(?m)^(?:\{\s*")?` + moduleKeys)
	shellCommand = regexp.MustCompile(`(?m)^(?:sudo )?(?:curl|wget|apt|apt-get|dnf|zypper|systemctl|kubeadm|export|set -\w+|/[\w/.-]+)(?: |$)`)
	// swallowed matches a first line that has taken in what should follow it.
	swallowed = regexp.MustCompile(`^#(?:cloud-config|!\S*?)(?:.*\\+n.|.*[ \t]` + moduleKeys + `)|^#!\S+(?:[ \t]+\S+){3,}\s*$`)
)

// sniff names the type that the first line of body declares, or else fallback.
func sniff(body, fallback string) string {
	match := firstLine.FindStringSubmatch(body)
	if match == nil {
		return fallback
	}
	word := strings.ToLower(match[1] + match[2])
	return cmp.Or(map[string]string{"!": typeScript, "#": typeJinja}[word], "text/"+word)
}

func forCloudInit(data string) bool { return isMIME(data) || firstLine.MatchString(data) }

// add detects the type of a part from its content, in the cases where cloud-init does.
func (u *unpacker) add(pt part) {
	if gzipType.MatchString(pt.mediaType) {
		plain, ok := u.budget.gunzip(pt.body)
		if !ok {
			u.fault(true, "%s is declared as gzip but does not decompress, so cloud-init rejects the user data; pack it again", pt.label)
		}
		pt.mediaType, pt.body = typePlain, plain
	}
	if oneOf(pt.mediaType, "text/plain text/x-not-multipart text/x-shellscript") {
		if rest, marked := strings.CutPrefix(pt.body, "\uFEFF"); marked && forCloudInit(rest) {
			u.fault(false, "%s starts with a byte order mark, so cloud-init does not run it; save it as UTF-8 without the mark", pt.label)
			return
		}
		pt.mediaType = sniff(pt.body, pt.mediaType)
	}
	switch body := strings.TrimSpace(pt.body); {
	case swallowed.MatchString(body):
		u.fault(false, `%s has lost its line breaks, so its first line is one long comment; in YAML begin it with |, and in JSON write \n once`, pt.label)
	case pt.mediaType == typeArchive:
		u.archive(pt)
	case pt.mediaType != typePlain:
		u.handle(pt)
	case configKey.MatchString(body):
		u.fault(false, "%s has the keys of a cloud-config, but its first line is not #cloud-config, so cloud-init ignores all of it", pt.label)
	case shellCommand.MatchString(body):
		u.fault(false, "%s looks like a script, but its first line is not one such as #!/bin/sh, so cloud-init ignores all of it", pt.label)
	}
}

func (u *unpacker) handle(pt part) {
	u.parts++
	if !u.budget.within(u.parts <= maxParts) {
		return
	}
	if pt.mediaType == typeJinja {
		pt = u.render(pt)
	}
	switch frequency, isShellScript := strings.CutPrefix(pt.mediaType, typeScript); {
	case pt.mediaType == typeConfig:
		u.cloudConfig(pt)
	case pt.mediaType == typeBoothook:
		pt.body = strings.TrimLeft(strings.TrimPrefix(pt.body, "#cloud-boothook"), " \t\r\n")
		u.early = append(u.early, u.script(pt, "/var/lib/cloud/instance/boothooks"))
	case pt.mediaType == typeScript:
		u.scripts = append(u.scripts, u.script(pt, instanceScripts))
	case isShellScript:
		u.scripts = append(u.scripts, u.script(pt, sharedScripts+strings.TrimPrefix(frequency, "-")))
	}
}

func (u *unpacker) script(pt part, dir string) file {
	if !isScript(pt.body) && strings.TrimSpace(pt.body) != "" && isKnown(pt.body) {
		u.fault(false, "%s does not begin with #!, so cloud-init cannot start it; put a line such as #!/bin/sh first", pt.label)
	}
	name := cmp.Or(strings.ReplaceAll(pt.filename, "/", "_"), fmt.Sprintf("part-%03d", u.parts))
	return file{path: path.Join(dir, name), content: pt.body, source: &source{name: pt.label}, executable: true}
}

func (u *unpacker) archive(pt part) {
	for i, entry := range items(u.load(pt, yaml.SequenceNode)) {
		fields := u.fields(entry, 0)
		inner := part{label: fmt.Sprintf("%s archive[%d]", pt.label, i), body: scalar(cmp.Or(fields["content"], entry))}
		inner.mediaType = cmp.Or(scalar(fields["type"]), sniff(inner.body, typeConfig))
		inner.guessed = fields["type"] == nil && !forCloudInit(inner.body)
		if !u.budget.read(inner.body) {
			return
		}
		u.handle(inner)
	}
}
