package config

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

func templated(template, keys string) *model.Config {
	return load(web("cloudInitTemplate: "+strconv.Quote(template)+", "+keys), nil, webFlag)
}

func TestPlaceholders(t *testing.T) {
	const keys = "labels: {a: b}, taints: ['ci=yes:NoSchedule', 'x:NoExecute'], reserved: {cpu: 300m, ephemeralStorage: 1Gi}"
	for template, want := range map[string]string{
		"@@pool@@@@arch@@ @@maxPods@@":  "webamd64 110",
		"@@labels@@ @@labelsList@@":     `a=b,hcloud/node-group=web ["a=b","hcloud/node-group=web"]`,
		"@@taints@@ @@reserved@@":       "ci=yes:NoSchedule,x:NoExecute cpu=300m,ephemeral-storage=1Gi",
		"@@taintsJSON@@":                `[{"key":"ci","value":"yes","effect":"NoSchedule"},{"key":"x","effect":"NoExecute"}]`,
		"@@ -1,2 +1 @@\n@@@@pool@@@@ @": "@@ -1,2 +1 @@\n@@pool@@ @",
	} {
		cfg := templated(template, keys)
		require.Empty(t, cfg.Findings, template)
		assert.Equal(t, want, string(cfg.Pools[0].UserDataFor(cfg.Pools[0].Offerings[0])))
	}
	assert.Equal(t, "[] []", string(templated("@@taintsJSON@@ @@taintsList@@", "").Pools[0].UserDataFor(model.Offering{})))
}

func TestTemplateErrors(t *testing.T) {
	secret := func(text string) string {
		path := filepath.Join(t.TempDir(), "secret")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return "@@file:" + path + "@@"
	}
	for want, cfg := range map[string]*model.Config{
		`did you mean "labels"`: templated("@@lables@@", ""),
		"with no spaces":        templated("@@ labels @@", ""),
		"only with valid":       templated("@@taints@@", "taints: [{key: 'a;reboot', effect: NoSchedule}]"),
		"keep one of them":      templated("a", "cloudInit: b"),
		"cannot be read":        templated("@@file:/no/such/file@@", ""),
		"is empty":              templated(secret("\n"), ""),
		"must hold one word":    templated(secret("hunter2$(reboot)"), ""),
		"32768 at most":         templated(secret(strings.Repeat("a", 33<<10)), ""),
	} {
		problems := cfg.Findings.Join(func(f model.Finding) bool { return f.Severity == model.Error })
		assert.Contains(t, problems, want)
		assert.NotContains(t, problems, "hunter2")
	}
}

func TestNewKeysRefuseWhatIsAmbiguous(t *testing.T) {
	for keys, want := range map[string]string{
		"maxMonthlyCost: '1,500'":                        "no mark between thousands",
		"maxMonthlyCost: 1.500":                          "no mark between thousands",
		"maxMonthlyCots: 5":                              `mean "maxMonthlyCost"`,
		"replace: {maxAge: 30}":                          "with its unit",
		"schedule: [{from: '07:00'}]":                    "lacks minSize",
		"schedule: [{minSize: 1, timeZone: Berlin}]":     "Europe/Berlin",
		"schedule: [{minSize: 1, from: 7:00, to: 7:00}]": "are the same",
		"primaryIPs: 'a b'":                              "not a label selector",
		"placementGroups: auto, placementGroup: a":       "keep one",
	} {
		assert.Contains(t, load(web(keys), nil, webFlag).Findings.Join(func(f model.Finding) bool { return f.Severity == model.Error }), want)
	}
	assert.Contains(t, load(web("readyTimeout: 600"), nil, webFlag).Findings[0].Message, "10 hours")
}

func TestOverlayIsMergedOverTheConfig(t *testing.T) {
	const overlay = "maxMonthlyCost: 49.5\nnodeConfigs: {web: {labels: {c: d}, fallbacks: [{location: hel1}]}}"
	path := filepath.Join(t.TempDir(), "overlay")
	require.NoError(t, os.WriteFile(path, []byte(overlay), 0o600))
	for _, value := range []string{overlay, path} {
		cfg := load(web("labels: {a: b}"), vars{envOverlay: value}, webFlag)
		require.Empty(t, cfg.Findings)
		assert.Equal(t, model.Money(49_500_000), *cfg.MaxMonthlyCost)
		assert.Equal(t, map[string]string{"a": "b", "c": "d"}, cfg.Pools[0].Labels)
		assert.Len(t, cfg.Pools[0].Offerings, 2)
	}
}
