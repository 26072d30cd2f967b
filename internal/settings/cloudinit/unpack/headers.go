package unpack

import (
	"fmt"
	"regexp"
	"strings"
)

const moduleKeys = `(?:runcmd|bootcmd|write_files|packages|package_update|package_upgrade|ssh_authorized_keys|ssh_pwauth|users|power_state)"?:`

var (
	configKey    = regexp.MustCompile(`(?m)^(?:\{\s*")?` + moduleKeys)
	shellCommand = regexp.MustCompile(`(?m)^(?:sudo )?(?:curl|wget|apt|apt-get|dnf|zypper|systemctl|kubeadm|export|set -\w+|/[\w/.-]+)(?: |$)`)
	// swallowed matches a first line that has taken in what should follow it.
	swallowed = regexp.MustCompile(`^#(?:cloud-config|!\S*?)(?:.*\\+n.|.*[ \t]` + moduleKeys + `)|^#!\S+(?:[ \t]+\S+){3,}\s*$`)
)

// checkHeader reports a part that cloud-init will pass over, although it was meant to run.
func (p *unpacker) checkHeader(pt part) {
	switch body := strings.TrimSpace(pt.body); {
	case swallowed.MatchString(body):
		p.fault(false, fmt.Sprintf(`%s has lost its line breaks, so its first line is one long comment; in YAML begin it with |, and in JSON write \n once`, pt.label))
	case pt.mediaType != typePlain:
	case configKey.MatchString(body):
		p.fault(false, fmt.Sprintf("%s has the keys of a cloud-config, but its first line is not #cloud-config, so cloud-init ignores all of it", pt.label))
	case shellCommand.MatchString(body):
		p.fault(false, fmt.Sprintf("%s looks like a script, but its first line is not one such as #!/bin/sh, so cloud-init ignores all of it", pt.label))
	}
}
