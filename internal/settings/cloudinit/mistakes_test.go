package cloudinit

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMistakes(t *testing.T) {
	const config, bash = "#cloud-config\n", "#!/bin/bash\n"
	for want, samples := range map[string][]string{
		"is not #cloud-config": {"runcmd: [join]", "# cloud-config\nwrite_files: []", "---\n#cloud-config\nruncmd: [a]", `{"runcmd": ["a"]}`},
		"looks like a script":  {"set -e\njoin", "# !/bin/sh\ncurl -sfL x | sh -"},
		"lost its line breaks": {`#cloud-config\nruncmd:\n - a`, "#cloud-config runcmd: - a", `#!/bin/sh\njoin`, "#!/bin/bash set -e join now"},
		"not valid shell":      {bash + "if a; then\nb\n", config + "runcmd:\n- echo \"a\n- join", bash + "a\ndone\n", config + "write_files: [{path: /a, content: \"#!/bin/sh\\n(a\"}]"},
		"only bash knows":      {config + "runcmd:\n- a=(1 2)", "#!/bin/sh\nfunction f() { a; }", config + "runcmd:\n- bash <(curl x)"},
		"runcmd[1] reboots": {
			config + "runcmd: [a, reboot, join]", config + "runcmd: [a, [shutdown, -r, now], join]", config + "runcmd: [a, apt-get upgrade && sudo systemctl reboot, join]",
		},
		"refuses to start": {
			bash + "k3s agent --node-label node-role.kubernetes.io/worker=true", bash + `kubelet --node-labels="a=b,kubernetes.io/role=x"`,
			config + "runcmd: [[k3s, --node-label, node-role.kubernetes.io/a=b]]",
			config + "write_files:\n- path: /a\n  content: |\n    node-label:\n      - a=b\n      - \"node-role.kubernetes.io/a=b\"\n",
			config + "write_files:\n- path: /a\n  content: |\n    - name: node-labels\n      value: node-restriction.kubernetes.io/a=b\n",
		},
		"tab in its indentation at line 3": {config + "runcmd:\n\t- a\n"},
		"a no-break space, U+00A0, at line 3": {
			config + "runcmd:\n\u00a0\u00a0- a\n", config + "runcmd:\n  -\u00a0a\n", config + "a: 1\nruncmd:\u00a0[a]\nb: 2\n",
		},
		"a zero-width space, U+200B, at line 4":     {config + "runcmd:\n- a\n\u200b- b\n- c\n"},
		"an invisible character, U+001B, at line 3": {config + "runcmd:\n- echo \x1b[0m\n"},
		"near line 6": {config + "runcmd:\n- a\ntimezone: UTC\n\n- b\n", config + "a: 1\nruncmd:\n  - a\n  - b\n - c\nd: e\n"},
		"": {
			"version: v1alpha1\nmachine:\n  type: worker\n", `{"ignition": {"version": "3.3.0"}}`, "#!/usr/bin/env -S bash -e -u\njoin", config + "# a\\n: b\nruncmd: [a]",
			bash + "a=(1 2)\ncat <<EOF\nnever closed", bash + "a\nexit 0\n'payload", config + "runcmd: [a &>/dev/null, join, reboot, echo bye]",
			config + "runcmd: ['[ -f /a ] && reboot', shutdown -r +5, join]",
			bash + "k3s --node-label node.kubernetes.io/a=b --node-taint node-role.kubernetes.io/x=y:NoSchedule\n# --node-label kubernetes.io/role=x\nkubectl label node a node-role.kubernetes.io/b=",
		},
	} {
		for _, sample := range samples {
			if findings := lint(sample); want == "" {
				assert.Empty(t, findings, sample)
			} else if assert.NotEmpty(t, findings, sample) {
				assert.Contains(t, findings[0].Message, want, sample)
			}
		}
	}
}
