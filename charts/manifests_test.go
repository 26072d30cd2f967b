package charts_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestSamplesPassCheck(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "hcloud-autoscaler")
	_, err := run(t, "", "go", "build", "-o", binary, "../cmd/hcloud-autoscaler")
	require.NoError(t, err)

	check := func(t *testing.T, clusterConfig []byte) {
		file := filepath.Join(t.TempDir(), "config")
		require.NoError(t, os.WriteFile(file, clusterConfig, 0o600))
		t.Setenv("HCLOUD_CLUSTER_CONFIG_FILE", file)
		out, err := run(t, "", binary, "check", "--offline", "--output=json")
		require.NoError(t, err)
		var report struct {
			Pools    []struct{ Name string }
			Findings []struct{ Message string }
		}
		require.NoError(t, json.Unmarshal([]byte(out), &report))
		assert.Equal(t, []struct{ Name string }{{"workers"}}, report.Pools)
		assert.Empty(t, report.Findings)
	}
	const secret = "Secret/hcloud-autoscaler-config"

	t.Run("manifests", func(t *testing.T) {
		all := parse(t, read(t, manifests+"config.yaml"))
		check(t, []byte(get[corev1.Secret](t, all, secret).StringData["config.yaml"]))
	})

	// A guide's YAML is a cluster config or Helm values, and is checked over the settings that the guides share.
	guides, err := filepath.Glob("../docs/guides/*.md")
	require.NoError(t, err)
	for _, page := range append(guides, "../docs/install.md", "../README.md") {
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(read(t, page), -1) {
			t.Run(filepath.Base(page), func(t *testing.T) {
				file := filepath.Join(t.TempDir(), "config")
				require.NoError(t, os.WriteFile(file, block[1], 0o600))
				args := []string{"check", "--offline", "--strict", file}
				if regexp.MustCompile(`(?m)^config:`).Match(block[1]) {
					render(t, string(block[1]), withImage)
				} else {
					args = append(args[:3], "testdata/shared-config.yaml", "--hcloud-cluster-config-overlay="+file)
				}
				out, err := run(t, "", binary, args...)
				require.NoError(t, err, out)
			})
		}
	}
}
