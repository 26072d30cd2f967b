package cloudinit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMessageGivesRouteGoalAndFix(t *testing.T) {
	findings := lint(`#cloud-config
write_files:
  - path: /etc/init-0.sh
    permissions: "0755"
    content: |
      #!/bin/bash
      await() {
        until [ -f ` + marker + ` ]; do
          sleep 1
        done
      }
      await
      await
  - path: /etc/systemd/system/zram.service
    content: "[Unit]\nAfter=multi-user.target"
runcmd:
  - |
    swapoff -a
    systemctl start zram
  - /etc/init-0.sh
`)

	assert.Equal(t, []Finding{
		{Kind: Deadlock, Certain: true, Message: "runcmd[1] → /etc/init-0.sh line 7 → function await (/etc/init-0.sh line 3) waits for " + marker +
			" to exist, which happens only after this script has ended. The node hangs there. " +
			"Remove the wait from the user data, and run it only on static nodes, as a separate step."},
		{Kind: Deadlock, Certain: false, Message: "runcmd[0] line 2 → unit zram.service waits for multi-user.target to be reached, which happens only after this script has ended. " +
			"The node hangs there, unless its image reaches that target first, as Ubuntu and Debian do, and MicroOS and CentOS do not. " +
			"Start the unit with --no-block, or remove its ordering."},
	}, findings)
}

func TestMessageNamesWhatKeepsTheLoopGoing(t *testing.T) {
	findings := lint("#!/bin/sh\nwhile :; do cloud-init status; [ -f /run/cloud-init/result.json ] && break; done")
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].Message, "result.json")
}

func TestMessagesQuoteNoUserData(t *testing.T) {
	for _, userData := range []string{
		"#cloud-config\na: *SECRET",
		"#cloud-config\na: !SECRET b",
		"#cloud-config\na: [&SECRET b, &SECRET c]",
		"#cloud-config\nSECRET",
		"#cloud-config\na: \"SECRET\nb: c",
		"#cloud-config\nruncmd:\n- join SECRET: SECRET",
		"#cloud-config\nwrite_files: [{path: /a, encoding: gzip, content: SECRET}]",
		"#!/bin/sh\nif join SECRET; then",
		"#cloud-config\nruncmd:\n-\u00a0SECRET\n- b",
		"#!/bin/sh\nT=SECRET sh -c 'join SECRET; cloud-init status --wait' SECRET",
		"#!/bin/sh\neval 'join SECRET; env T=SECRET cloud-init status -w'",
		"#!/bin/sh\necho 'join SECRET; cloud-init status -w' | sh -s SECRET",
	} {
		findings := lint(userData)
		require.NotEmpty(t, findings, userData)
		for _, f := range findings {
			assert.NotContains(t, f.Message, "SECRET")
		}
	}
}

func TestNamesAreMadeFitForALog(t *testing.T) {
	findings := lint("#!/bin/sh\nf='/a\n\x1b" + strings.Repeat("b", 900) + "'; echo cloud-init status -w > \"$f\"; sh \"$f\"")
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].Message, `/a\n\x1bbbb`)
	assert.Less(t, len(findings[0].Message), 500)
}

func TestFindingsAreCapped(t *testing.T) {
	assert.Len(t, lint("#!/bin/sh\n"+strings.Repeat("cloud-init status -w\n", 50)), maxFindings)
}
