package cluster

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChartFlagsAreTheCharts(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
	manifests, err := exec.CommandContext(t.Context(), "helm", "template", "../../../charts/hcloud-autoscaler", "--kube-version=1.36.0",
		"--set=image.repository=registry.example.com/hcloud-autoscaler,existingConfig.secretName=config").CombinedOutput()
	require.NoError(t, err, string(manifests))
	for _, flag := range chartFlags {
		assert.Contains(t, string(manifests), "- "+flag+"\n")
	}
}

func TestServeGetsOnlyTheFlagsThatBindIt(t *testing.T) {
	flags := []string{"-v=2", "--scale-down-enabled", "--scale-down-delay-after-add=10s", "--scale-down-unneeded-time=10s"}
	assert.Equal(t, []string{"--scale-down-enabled", "--scale-down-unneeded-time=10s"}, SharedFlags(flags))
}
