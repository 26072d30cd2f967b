package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStrayUserDataIsNeverQuoted(t *testing.T) {
	const secret = "abc123"
	lines := []string{
		"export K3S_TOKEN=abc123", "TOKEN=abc123", "TOKEN=abc123/x", "TOKEN=user:abc123", "token: K10abc123::server:xyz",
		"curl -sfL https://example.com/abc123 | sh", "curl -u admin:abc123", "join abc123", "k3s agent --token abc123",
		"password: abc123/x", `join --token abc123 -H "Accept: text"`, "https://abc123@example.com",
	}
	// Each place stands for one wrong indentation.
	places := []string{"%s", "defaults:\n  %s", "nodeConfigs:\n  %s", "defaults: {maxSize: 1, serverType: cx23, location: fsn1}\nnodeConfigs:\n  %s"}
	for _, place := range []string{
		"%s", "taints:\n    - %s", "taints:\n    - key: a\n      %s", "taints:\n    - key: a\n      effect: NoSchedule\n        %s",
		"labels:\n      %s", "labels:\n    - %s", "labels:\n      a: b\n        %s",
		"serverLabels:\n      %s", "serverLabels:\n      a: b\n        %s", "serverLabels:\n      hcloud/node-group: %s",
		"firewalls:\n    - %s", "fallbacks:\n    - %s", "fallbacks:\n    - location: hel1\n        %s",
		"maxPods: %s", "maxPods: 1\n      %s", "readyTimeout: %s", "reserved:\n      cpu: %s", "subnetIPRange: %s",
		"placementGroup: %s", "serverType: cx23\n      %s", "location: %s",
	} {
		places = append(places, "defaults: {maxSize: 11, serverType: cx23, location: fsn1}\nnodeConfigs:\n  web:\n    "+place)
	}
	for _, place := range places {
		for _, line := range lines {
			text := images + fmt.Sprintf(place, line)
			cfg := load(text, vars{"HCLOUD_NETWORK": "net"})
			shown := []any{cfg.Findings}
			// check, status and the log show these too.
			for _, pool := range cfg.Pools {
				shown = append(shown, pool.Name, pool.Offerings, pool.Labels, pool.Taints)
			}
			out, err := json.Marshal(shown)
			require.NoError(t, err)
			assert.NotContains(t, string(out), secret, text)
		}
	}
}

func TestTyposAreQuoted(t *testing.T) {
	for keys, want := range map[string]string{
		"taints: ['a=b:NoSchedul']":                    `"NoSchedul", want`,
		"taints: ['my key=b:NoSchedule']":              `key "my key"`,
		"maxPods: 4O":                                  `"4O"`,
		"minSzie: 1":                                   "web.minSzie",
		"reserved: {memory: 600 MB}":                   `"600 MB"`,
		"labels: {cost centre: a}":                     "labels.cost centre",
		"labels: {" + strings.Repeat("a", 64) + ": a}": strings.Repeat("a", 64),
	} {
		findings := load(web(keys), nil, webFlag).Findings
		require.Len(t, findings, 1, keys)
		assert.Contains(t, findings[0].Message, want)
	}
}
