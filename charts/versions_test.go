package charts_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAutoscalerFitsTheCluster(t *testing.T) {
	for _, tc := range []struct {
		cluster, tag, want string
		forceDelete        bool
	}{
		{"1.30.0", "", "v1.30.7", false},
		{"v1.31.9-eks-5d632ec", "", "v1.31.5", false},
		{"1.32", "", "v1.32.7", true},
		{"1.33.4", "", "v1.33.6", true},
		{"v1.33.4+k3s1", "", "v1.33.6", true},
		{"1.33+", "", "v1.33.6", true},
		{"v1.34.0-rc.1", "", "v1.34.5", true},
		{"1.35.1", "", "v1.35.2", true},
		{"1.36.0", "", "v1.36.1", true},
		{"1.37.0", "", "v1.36.1", true},
		{"1.100.0", "", "v1.36.1", true},
		{"1.29.3", "v1.30.2", "v1.30.2", false},
		{"1.34.3", "v1.31.5@sha256:0a", "v1.31.5@sha256:0a", false},
		{"1.31.0", "1.32.0-own", "1.32.0-own", true},
		// A tag that tells no version is taken to fit the cluster.
		{"1.31.0", "own", "own", false},
		{"1.32.0", "own", "own", true},
	} {
		t.Run(tc.cluster+" "+tc.tag, func(t *testing.T) {
			args := []string{withImage, "--kube-version=" + tc.cluster}
			if tc.tag != "" {
				args = append(args, "--set=autoscaler.image.tag="+tc.tag)
			}
			autoscaler := podOf(t, render(t, onePool, args...)).Spec.Containers[0]
			assert.Equal(t, "registry.k8s.io/autoscaling/cluster-autoscaler:"+tc.want, autoscaler.Image)
			assert.Equal(t, tc.forceDelete, slices.Contains(autoscaler.Args, "--force-delete-unregistered-nodes=true"))
		})
	}
}

func TestCSINodeFlagIsPassedWhereItExists(t *testing.T) {
	const flag = "--enable-csi-node-aware-scheduling"
	passed := func(args ...string) []string {
		all := podOf(t, render(t, onePool, append(args, withImage)...)).Spec.Containers[0].Args
		return slices.DeleteFunc(all, func(arg string) bool { return !strings.HasPrefix(arg, flag) })
	}
	assert.Empty(t, passed("--kube-version=1.34.3"))
	assert.Empty(t, passed("--set=autoscaler.image.tag=v1.34.5"))
	assert.Equal(t, []string{flag + "=false"}, passed("--kube-version=1.35.0"))
	assert.Equal(t, []string{flag + "=false"}, passed("--kube-version=1.34.3", "--set=autoscaler.image.tag=v1.37.0"))
	assert.Equal(t, []string{flag + "=false", flag}, passed("--set=autoscaler.extraArgs={"+flag+"}"), "the last one wins")
}

func TestOldClusterNeedsATag(t *testing.T) {
	_, err := template(t, onePool, withImage, "--kube-version=1.29.3")
	require.ErrorContains(t, err, "Kubernetes v1.29.3 is older than 1.30")
	assert.ErrorContains(t, err, "set autoscaler.image.tag")
}
