package e2e_test

import (
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// command runs hcloud-autoscaler as a user would, and returns what it prints.
func (s scene) command(args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), providerBinary(s.t), args...)
	cmd.Env = []string{"HCLOUD_TOKEN=" + sim.Token, "HCLOUD_ENDPOINT=" + s.Endpoint, "KUBECONFIG=" + s.Kubeconfig}
	out, err := cmd.CombinedOutput()
	require.NoError(s.t, err, "%s", out)
	s.t.Logf("%s\n%s", args, out)
	return string(out)
}

func TestNodeThatDiffersFromItsPoolBuysNoSecondServer(t *testing.T) {
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{{Name: "ci", Tainted: true}, {Name: "gpu", Tainted: true, Fallbacks: []cluster.Offering{{Location: "hel1"}}}},
		Kubelet: func(s sim.Server, node *corev1.Node) {
			if pool := s.Labels[model.PoolLabel]; pool == "ci" {
				node.Spec.Taints = nil
			} else if pool == "gpu" {
				delete(node.Labels, "example.com/pool")
			}
		},
	}, func(t *testing.T, s scene) {
		s.deploy("gpu", 1)
		s.place("ci", 1)
		s.deploy(cluster.AnyPool, 2)
		time.Sleep(80 * time.Second) // After a minute the autoscaler takes a Node for its template.
		assert.Len(t, s.Bought(""), 2)
		assert.Len(t, s.events("HetznerNodeDiffers"), 2)
	})
}

func TestFromAFullPoolToTheTeardown(t *testing.T) {
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{{Name: "web", Tainted: true, KeepPaidHour: true}, {Name: "egress"}, {Name: "big", Tainted: true, Offering: cluster.Offering{ServerType: "cx53"}}},
		Env:   []string{"HCLOUD_CLUSTER_CONFIG_OVERLAY={nodeConfigs: {web: {placementGroups: auto}, egress: {primaryIPs: role=egress}}}"},
		Prepare: func(cloud *sim.Cloud) {
			cloud.AddPrimaryIP(sim.PrimaryIP{Labels: map[string]string{"role": "egress"}})
			cloud.SetStock("cx53", "fsn1", 0)
		},
	}, func(t *testing.T, s scene) {
		s.deploy("egress", 2)
		s.deploy("big", 1)
		s.place("web", 25)
		assert.Equal(t, []int{10, 10, 5}, s.Cloud.PlacementGroups())
		assert.Len(t, s.Bought("egress"), 1)
		s.await("both pods told", func() bool { return len(s.events("HetznerNoServer")) == 2 })
		assert.Contains(t, strings.Join(s.events("HetznerNoServer"), "\n"), "no primary IP is free")
		assert.Regexp(t, `big: .*sold out.*\negress: .*\nweb: .*does not tolerate`, s.command("explain", "default/work-big-1", "--address", s.StatusAddress()))
		assert.Contains(t, s.command("status", "big", "--address", s.StatusAddress()), "Pool big: Blocked")

		if !s.besideServe {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+s.MetricsAddress+"/metrics", nil)
			require.NoError(t, err)
			reply, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			defer reply.Body.Close()
			metrics, err := io.ReadAll(reply.Body)
			require.NoError(t, err)
			assert.Regexp(t, `(?s)\ncluster_autoscaler_nodes_count.*\nhcloud_api_requests_total`, string(metrics))
		}

		s.deploy("web", 0)
		assert.Contains(t, s.command("servers"), "26 servers")
		assert.Contains(t, s.command("purge", "--pool=web", "--yes"), "None is left")
		assert.Len(t, s.Servers(""), 1)
		assert.Empty(t, s.Cloud.PlacementGroups())
	})
}
