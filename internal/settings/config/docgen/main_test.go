package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, generate(dir))
	for _, name := range []string{schemaFile, referenceFile} {
		assert.Equal(t, read(t, dir, name), read(t, "../../../../docs", name), "run go generate ./...")
	}
}

// validate checks a YAML or JSON text as an editor would.
func validate(t *testing.T, text string) error {
	t.Helper()
	data, err := schemaJSON()
	require.NoError(t, err)
	definition, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource(schemaFile, definition))
	compiled, err := compiler.Compile(schemaFile)
	require.NoError(t, err)

	var value any
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	data, err = json.Marshal(value)
	require.NoError(t, err)
	value, err = jsonschema.UnmarshalJSON(bytes.NewReader(data))
	require.NoError(t, err)
	return compiled.Validate(value)
}

func TestSchemaAcceptsTheExamples(t *testing.T) {
	paths, err := filepath.Glob("../../../../examples/config/*/config.*")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		require.NoError(t, validate(t, read(t, path)), path)
	}
	require.NoError(t, validate(t, `
x-anchor: 1
imagesForArch: {amd64: 100, arm64: null}
nodeConfigs:
  empty: null
  web:
    labels: {a: 1.30, b: true}
    taints: ["a=b:NoSchedule", "c:NoExecute", {key: d, effect: NoSchedule, timeAdded: null}]
    readyTimeout: 1h30m
    reserved: {cpu: 1, memory: 1.5Gi}
    autoscalingOptions: {scaleDownUtilizationThreshold: 50%, scaleDownUnneededTime: 0}
`))
}

func TestSchemaAcceptsWhatTheProviderAccepts(t *testing.T) {
	for _, keys := range []string{
		"maxSize: '3', MinSize: 1.0, maxPods: ''", "serverTypes: 'cx33, cx43', firewalls: 12, sshKeys: []", "fallbacks: {location: hel1}",
		"taints: 'a=b:NoSchedule, c:NoExecute'", "taints: {key: a, effect: NoSchedule}", "labels: [], reserved: {memory: 600 Mi}",
		"maxMonthlyCost: €400", "maxMonthlyCost: '1.200,50 EUR'", "maxMonthlyCost: 4.005E+02", "primaryIPs: [a=b, c=d]",
		"replace: {maxAge: Never, notReadyFor: 1H 30Min, consolidate: Enabled, outdated: 1}", "replace: {maxAge: 2 weeks, notReadyFor: false}",
		"schedule: {days: weekdays, from: 7 AM, to: 19, timezone: europe/berlin, minSize: 2}", "disruption: {windows: [{days: Sat,Sun, to: Noon}]}",
		"readyTimeout: '00:05:00', autoscalingOptions: {scaleDownUtilizationThreshold: '0,5', scaleDownUnneededTime: 1 Hour}",
	} {
		text := "defaults: {" + keys + "}"
		doc, err := document.Parse([]byte(text))
		require.NoError(t, err, keys)
		_, problems := clusterfile.Decode(doc.Root)
		assert.Empty(t, problems.Shared, keys)
		assert.NoError(t, validate(t, text), keys)
	}
}

func TestSchemaRejectsTypos(t *testing.T) {
	for text, want := range map[string]string{
		`nodeConfig: {}`:                  "'nodeConfig' not allowed",
		`imagesForArch: {x86: a}`:         "'x86' not allowed",
		`defaults: {lables: {}}`:          "'lables' not allowed",
		`nodeConfigs: {web: {tains: []}}`: "'tains' not allowed",
		`nodeConfigs: {web: {taints: [{key: a, effect: NoShedule}]}}`:         "/effect': value must be one of",
		`nodeConfigs: {web: {taints: ["a=b"]}}`:                               "'a=b' does not match",
		`nodeConfigs: {web: {fallbacks: [{type: cx23}]}}`:                     "'type' not allowed",
		`nodeConfigs: {web: {maxSize: -1}}`:                                   "/maxSize': minimum",
		`nodeConfigs: {web: {cloudInit: {runcmd: []}}}`:                       "/cloudInit': got object",
		`reserved: {memory: 600MB}`:                                           "'600MB' does not match",
		`readyTimeout: soon`:                                                  "'soon' does not match",
		`maxPods: 0`:                                                          "/maxPods': minimum",
		`defaults: {autoscalingOptions: {scaleDownUtilizationThreshold: 50}}`: "Threshold': maximum",
	} {
		assert.ErrorContains(t, validate(t, text), want, text)
	}
}
