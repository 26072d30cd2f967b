package charts_test

import (
	"encoding/base64"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/check"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// exampleValues is what a user might put in place of each REPLACE_WITH_ marker.
var exampleValues = map[string]string{
	"IMAGE_REPOSITORY": "registry.example.com/hcloud-autoscaler", "IMAGE_TAG": "1234567",
	"NETWORK": "example", "FIREWALL": "example", "SSH_KEY": "example", "LOCATION": "fsn1",
	"NETWORK_RANGE": "10.0.0.0/16", "SUBNET_RANGE": "10.0.2.0/24", "GATEWAY": "10.0.0.1", "CONTROL_PLANE": "10.0.1.2",
	"K3S_VERSION": "v1.35.2+k3s1", "RKE2_VERSION": "v1.35.2+rke2r1", "KUBERNETES_VERSION": "v1.35.2",
	"CA_HASH": strings.Repeat("ab", 32), "SNAPSHOT_SELECTOR": "os=talos,version=v1.12.6",
}

// example is a folder of examples/ with chart values.
type example struct{ name, values, filled, pages string }

func forEachExample(t *testing.T, test func(*testing.T, example)) {
	t.Helper()
	for _, name := range []string{"k3s", "rke2", "kubeadm", "talos"} {
		t.Run(name, func(t *testing.T) {
			dir := "../examples/" + name
			e := example{name: name, values: string(read(t, dir+"/values.yaml")), pages: string(read(t, dir+"/README.md"))}
			e.pages += string(read(t, "../examples/README.md"))
			e.filled = regexp.MustCompile(`REPLACE_WITH_\w+`).ReplaceAllStringFunc(e.values, func(marker string) string {
				key := strings.TrimPrefix(marker, "REPLACE_WITH_")
				require.Contains(t, exampleValues, key)
				return exampleValues[key]
			})
			test(t, e)
		})
	}
}

func tempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestExamplesPassTheCheckOnceFilledIn(t *testing.T) {
	cloud := sim.New(sim.Options{})
	_, err := cloud.AddNetwork(sim.Network{Name: "example", Subnets: []string{"10.0.1.0/24", "10.0.2.0/24"}})
	require.NoError(t, err)
	cloud.AddFirewall("example")
	cloud.AddSSHKey("example")
	cloud.AddImage(sim.Image{Labels: map[string]string{"os": "talos", "version": "v1.12.6"}})
	server := httptest.NewServer(cloud)
	defer server.Close()
	env := map[string]string{config.EnvEndpoint: server.URL + "/v1", config.EnvToken: sim.Token}
	source := config.Source{Getenv: func(name string) string { return env[name] }}

	forEachExample(t, func(t *testing.T, e example) {
		unfilled := check.Run(t.Context(), check.Options{Source: source, File: tempFile(t, e.values), Offline: true})
		errors := unfilled.Findings.Join(func(f model.Finding) bool { return f.Severity == model.Error })
		for _, marker := range config.Markers(e.values) {
			assert.Regexp(t, marker+`\b`, errors)
			assert.Contains(t, e.pages, "`"+marker+"`", "no page explains the marker")
		}

		filled := check.Run(t.Context(), check.Options{Source: source, File: tempFile(t, e.filled)})
		assert.Empty(t, filled.Findings)
		assert.True(t, filled.Online)
		assert.Len(t, filled.Pools, 2)
	})
}

// The user data takes the same way as in a cluster: through Helm, then through the provider's loader.
func TestExamplesPassTheirProjectsValidators(t *testing.T) {
	forEachExample(t, func(t *testing.T, e example) {
		secrets := t.TempDir()
		for _, match := range regexp.MustCompile(`@@file:/secrets/([\w-]+)@@`).FindAllStringSubmatch(e.filled, -1) {
			key, value := match[1], base64.StdEncoding.EncodeToString([]byte(strings.Repeat("x", 32)))
			if strings.HasSuffix(key, "-token") {
				value = "abcdef.0123456789abcdef"
			}
			require.NoError(t, os.WriteFile(filepath.Join(secrets, key), []byte(value), 0o600))
			assert.Contains(t, e.pages, key, "no page explains the Secret's key")
		}
		cfg := load(t, render(t, strings.ReplaceAll(e.filled, "/secrets/", secrets+"/")))
		require.Empty(t, cfg.Findings)
		require.Len(t, cfg.Pools, 2)
		for _, pool := range cfg.Pools {
			userData := string(pool.UserDataFor(pool.Offerings[0]))
			if e.name == "talos" {
				validate(t, userData, "talosctl", "validate", "--mode=cloud", "--strict", "--config")
			} else {
				validateCloudConfig(t, userData)
			}
		}
	})
}

// validate runs a program whose last argument is a file with the given content.
func validate(t *testing.T, content, program string, args ...string) {
	t.Helper()
	t.Run(program, func(t *testing.T) {
		_, err := run(t, "", program, append(args, tempFile(t, content))...)
		assert.NoError(t, err)
	})
}

func validateCloudConfig(t *testing.T, userData string) {
	t.Helper()
	validate(t, userData, "cloud-init", "schema", "--config-file")
	var cloudConfig struct {
		Files []struct{ Path, Content string } `json:"write_files"`
	}
	require.NoError(t, yaml.Unmarshal([]byte(userData), &cloudConfig))
	require.NotEmpty(t, cloudConfig.Files)
	for _, file := range cloudConfig.Files {
		switch {
		case strings.HasPrefix(file.Content, "#!"):
			validate(t, file.Content, "shellcheck")
		case strings.Contains(file.Content, "kubeadm.k8s.io"):
			validate(t, file.Content, "kubeadm", "config", "validate", "--config")
		case strings.HasSuffix(file.Path, ".yaml"): // k3s and RKE2 have no validator.
			assert.NoError(t, yaml.UnmarshalStrict([]byte(file.Content), new(map[string]any)), file.Path)
		}
	}
}
