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
