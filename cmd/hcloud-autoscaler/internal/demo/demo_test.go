package demo

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestTheStoriesHappen(t *testing.T) {
	t.Parallel()
	cloud, err := newCloud()
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, cloud), out.String())

	bought := map[string]int{}
	for _, server := range cloud.Created() {
		bought[server.Labels[model.PoolLabel]]++
	}
	assert.Equal(t, map[string]int{"web": 3, "arm": 3, "stuck": 1, "spare": 5, "wiki": 2}, bought)
	assert.Empty(t, cloud.Servers())
	for _, event := range []string{
		`web: creates \d servers? \(cx23, amd64, fsn1\)`,
		`arm: creates \d servers? \(cax11, arm64, fsn1\)`,
		`(?s)web: web-\w+ fails to start.*web: the failed server web-\w+ is deleted`,
		`(?s)cheap: backs off for \S+ \(out-of-stock\).*spare: asks for 2 nodes, for reports`,
		`(?s)stuck: cloud-init-deadlock.*stuck: turns Unhealthy.*stuck: backs off for \S+ \(not-joining\)`,
		`arm: creates 1 server \(cax31, arm64, fsn1\)`,
		`(?s)pod wiki-2 runs on wiki-large.*wiki-large is to be replaced, because its pods fit a cx33.*wiki: creates 1 server \(cx33`,
		`(?s)pod wiki-4 runs on wiki-[0-9a-f]+\n.*wiki: 1 server deleted.*all workloads run`,
		`14 created, 14 deleted, 0 left behind`,
	} {
		assert.Regexp(t, event, out.String())
	}
}

func TestAServerLeftBehindFailsTheDemo(t *testing.T) {
	t.Parallel()
	cloud, err := newCloud()
	require.NoError(t, err)
	protected, err := cloud.AddServer(sim.ServerSpec{Name: "arm-protected", ServerType: "cax11", Labels: map[string]string{model.PoolLabel: "arm"}})
	require.NoError(t, err)
	cloud.SetProtected(protected.ID, true)

	var out strings.Builder
	require.ErrorContains(t, run(t.Context(), &out, cloud), "1 server left behind: arm-protected")
	assert.Contains(t, out.String(), "arm: cannot delete")
	assert.Contains(t, out.String(), "1 left behind")
}
