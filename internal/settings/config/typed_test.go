package config

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

func TestTypedFormsEqualTheDocumentedOnes(t *testing.T) {
	for typed, documented := range map[string]string{
		"serverTypes: 'cx23, cx33', locations: fsn1 hel1":       "serverTypes: [cx23, cx33], locations: [fsn1, hel1]",
		"serverTypes: cx23, cx33, sshKeys: a, b":                "serverTypes: [cx23, cx33], sshKeys: [a, b]",
		"locations: ['fsn1,hel1', nbg1]":                        "locations: [fsn1, hel1, nbg1]",
		"taints: 'a=b:NoSchedule,c:NoExecute'":                  "taints: ['a=b:NoSchedule', 'c:NoExecute']",
		"maxMonthlyCost: 120,50, primaryIPs: [a=b, c]":          "maxMonthlyCost: 120.5, primaryIPs: 'a=b,c'",
		"replace: {maxAge: 2w, consolidate: On}":                "replace: {maxAge: 336h, consolidate: true}",
		"schedule: [{days: Sat,Sun, from: 7pm, minSize: 1}]":    "schedule: [{days: [Sat, Sun], from: '19:00', minSize: 1}]",
		"schedule: [{Sun: null, days: Sat, minSize: 1}]":        "schedule: [{days: [Sat, Sun], minSize: 1}]",
		"disruption: {windows: {from: 22, to: 6, days: daily}}": "disruption: {windows: [{from: '22:00', to: '06:00'}]}",
	} {
		got, want := load(web(typed), nil, webFlag), load(web(documented), nil, webFlag)
		require.Empty(t, got.Findings, typed)
		assert.Equal(t, want.Pools, got.Pools, typed)
	}
	assert.Equal(t, []string{"Doe, Jane"}, load(web("sshKeys: ['Doe, Jane']"), nil, webFlag).Pools[0].SSHKeys)
}

func TestCostlyMistakesAreOneError(t *testing.T) {
	for keys, tc := range map[string]findingCase{
		"schedule: [{start: '08:00', end: '10:00', minSize: 2}]": {code: model.UnknownKey, mention: `schedule[0].end: unknown key (did you mean "to"?)`},
		"schedule: [{cron: '0 8 * * *', desiredReplicas: 2}]":    {code: model.UnknownKey, mention: "schedule[0].cron"},
		"schedules: []":                           {code: model.UnknownKey, mention: `"schedule"`},
		"disruption: {pasued: true}":              {code: model.UnknownKey, mention: `"paused"`},
		"disruption: {windows: [{at: 3am}]}":      {code: model.UnknownKey, mention: "windows[0].at"},
		"replace: {windows: []}":                  {code: model.UnknownKey, mention: "belongs in a pool's disruption"},
		"paused: true":                            {code: model.UnknownKey, mention: "belongs in a pool's disruption"},
		"budget: 100":                             {code: model.UnknownKey, mention: `"maxMonthlyCost"`},
		"fallbacks: [{type: cx33}]":               {code: model.UnknownKey, mention: `"serverType"`},
		"replace: {maxAge: 3M}":                   {code: model.ConfigInvalid, mention: "months or minutes"},
		"replace: {maxAge: 30m}":                  {code: model.ConfigInvalid, mention: "at least 1h"},
		"maxMonthlyCost: 1,500":                   {code: model.ConfigInvalid, mention: "two ways"},
		"serverType: cx23, cx33":                  {code: model.ConfigInvalid, mention: "serverTypes"},
		"disruption: {windows: {from: 9, to: 5}}": {code: model.ConfigInvalid, mention: "add am or pm"},
	} {
		t.Run(keys, func(t *testing.T) {
			tc.config = web(keys)
			cfg := tc.run(t, model.Error)
			assert.True(t, cfg.Findings.ProblemsOf("web").MinimumUnknown, "the pool must not shrink")

			last := load(web("keepPaidHour: false"), nil, webFlag)
			kept, err := Reload(last, cfg)
			require.ErrorContains(t, err, tc.mention)
			assert.Equal(t, last.Pools, kept.Pools)
		})
	}
	inherited := load(web("maxSzie: 2")+"defaults: {maxSize: 50, serverType: cx23, location: fsn1}", nil)
	assert.Contains(t, inherited.Findings.ProblemsOf("web").Errors, "maximum of 50")
}

func TestSettingsWithoutEffectAreWarnedOf(t *testing.T) {
	for keys, mention := range map[string]string{
		"placementGroup: Auto":                              "placementGroups: auto",
		"placementGroups: yes":                              "placementGroups: auto",
		"firewalls: false":                                  "[] for none",
		"primaryIPs: [192.0.2.1, 192.0.2.2]":                "label selector",
		"primaryIPs: '2001:db8::/64'":                       "label selector",
		"primaryIPs: 4711":                                  "label selector",
		"schedule: [{days: Sun, minSize: 0}]":               "schedule[0] has no effect",
		"schedule: [{minSize: 3}, {days: Sun, minSize: 1}]": "schedule[1] has no effect",
		"schedule: [{from: 12, to: 13, minSize: 1}, {from: 8, to: 18, minSize: 2}]": "schedule[0] has no effect",
	} {
		t.Run(keys, func(t *testing.T) {
			findingCase{config: web(keys), code: model.ConfigInvalid, mention: mention}.run(t, model.Warning)
		})
	}
	for _, overlay := range []string{"defaults: {maxSize: 1}", "nodeConfigs: {web: {maxSize: 1, location: FSN1}}"} {
		findingCase{config: web(""), env: vars{envOverlay: overlay}, code: model.SettingIgnored, mention: "config's maxSize;"}.run(t, model.Warning)
	}
}

func TestVariablesThatExtendOursAreWarnedOf(t *testing.T) {
	for name, warned := range map[string]bool{
		"HCLOUD_WORKERS_CLOUD_INIT": true, "WORKERS_CLOUD_INIT": true, "HCLOUD_CLOUD_INIT_WORKERS": true, "ARM_HCLOUD_IMAGE": true,
		"BASE_IMAGE": false, "CSI_HCLOUD_TOKEN": false,
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "x")
			assert.Equal(t, warned, len(load(web(""), vars{name: "x"}, webFlag).Findings) == 1)
		})
	}
}

func TestWrappedSecretsAreOneWord(t *testing.T) {
	word := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("secret ", 15)))
	for _, wrapped := range []string{word[:76] + "\n" + word[76:] + "\n", word[:64] + "\r\n" + word[64:128] + "\r\n" + word[128:]} {
		pool := templated("@@file:"+writeFile(t, wrapped)+"@@", "").Pools[0]
		assert.Equal(t, word, string(pool.UserDataFor(pool.Offerings[0])))
	}
	assert.Contains(t, templated("@@file:"+writeFile(t, "user\npass")+"@@", "").Findings[0].Message, "one word")
}

func TestAdviceForLargeUserDataCanWork(t *testing.T) {
	noise := make([]byte, 30_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(noise)
	require.NoError(t, writer.Close())
	encode, script := base64.StdEncoding.EncodeToString, strings.Repeat("echo hello\n", 4000)
	for want, userData := range map[string]string{
		"already compressed":    encode(packed.Bytes()),
		"already too dense":     "#!/bin/sh\necho " + encode(noise),
		"already base64":        encode([]byte(script)),
		"encode that in base64": "#!/bin/sh\n" + script,
	} {
		assert.Contains(t, shrinkAdvice("cloudInit", []byte(userData)), want)
	}
}
