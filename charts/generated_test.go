package charts_test

//go:generate go test -count=1 -run=^TestGenerated . -update

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const manifests = "../examples/manifests/"

var update = flag.Bool("update", false, "write the generated files instead of comparing them")

func assertCurrent(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	assert.Equal(t, want, string(read(t, path)), "%s is out of date: run go generate ./charts", path)
}

// Helm cannot follow a reference to another file, so the config's schema is copied in.
func TestGeneratedValuesSchema(t *testing.T) {
	const path = chart + "/values.schema.json"
	var values, cluster map[string]any
	require.NoError(t, json.Unmarshal(read(t, path), &values))
	source := read(t, "../docs/cluster-config.schema.json")
	source = bytes.ReplaceAll(source, []byte(`"$ref": "#`), []byte(`"$ref": "#/definitions/clusterConfig`))
	require.NoError(t, json.Unmarshal(source, &cluster))
	delete(cluster, "$schema")
	delete(cluster, "$id")
	values["definitions"].(map[string]any)["clusterConfig"] = cluster

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	require.NoError(t, encoder.Encode(values))
	assertCurrent(t, path, out.String())
}

func TestGeneratedManifests(t *testing.T) {
	// Helm's versions differ in these, and they say nothing.
	noise := regexp.MustCompile(`(?m)\A---\n|^(# Source: .*)?\n`)
	for file, templates := range map[string][]string{
		"rbac.yaml":    {"serviceaccount.yaml", "rbac.yaml"},
		"sidecar.yaml": {"grpc.yaml", "service.yaml", "deployment.yaml"},
	} {
		args := []string{withImage, "--set=existingConfig.secretName=hcloud-autoscaler-config"}
		for _, name := range templates {
			args = append(args, "--show-only=templates/"+name)
		}
		out, err := template(t, "", args...)
		require.NoError(t, err)
		assertCurrent(t, manifests+file, "# Rendered from the chart by `go generate ./charts`. Edit a copy.\n"+noise.ReplaceAllString(out, ""))
	}
}
