package check

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

func checkText(t *testing.T, text string) Report {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Run(t.Context(), Options{File: path, Offline: true, Source: config.Source{Getenv: func(string) string { return "" }}})
}

// wrappers put a chart's values in place of VALUES, as GitOps tools do.
var wrappers = []string{
	"VALUES",
	"apiVersion: v1\nkind: HelmRepository\n---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec:\n  values: VALUES",
	"apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec:\n  sources:\n  - helm:\n      values: |\n        VALUES",
	"apiVersion: helm.cattle.io/v1\nkind: HelmChart\nspec:\n  valuesContent: |-\n    VALUES",
	"releases:\n- values:\n  - VALUES",
}

func TestUpstreamValuesAreRecognised(t *testing.T) {
	for _, wrapper := range wrappers {
		report := checkText(t, strings.Replace(wrapper, "VALUES", "{image: {tag: v1}, autoscalingGroups: [{name: web, maxSize: 3}]}", 1))
		require.Len(t, report.Findings, 1, wrapper)
		assert.True(t, report.Failed())
		assert.Contains(t, report.Findings[0].Message, "write each item of autoscalingGroups", wrapper)
	}
}

func TestOwnValuesAreCheckedInsideAWrapper(t *testing.T) {
	const values = "{config: {imagesForArch: {amd64: debian-13}, nodeConfigs: {web: {maxSize: 3, serverType: cx23, location: fsn1}}}}"
	for _, wrapper := range wrappers {
		report := checkText(t, strings.Replace(wrapper, "VALUES", values, 1))
		assert.False(t, report.Failed(), "%s: %v", wrapper, report.Findings)
		assert.Len(t, report.Pools, 1, wrapper)
	}
}

func TestOtherKubernetesObjectsAreNamed(t *testing.T) {
	report := checkText(t, "apiVersion: apps/v1\nkind: Deployment\nspec: {replicas: 1}")
	require.Len(t, report.Findings, 1)
	assert.True(t, report.Failed())
	assert.Contains(t, report.Findings[0].Message, `"Deployment"`)
}
