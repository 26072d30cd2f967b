package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

const deadlock = `#cloud-config
runcmd:
- cloud-init status --wait
- /usr/local/bin/join-cluster
`

func TestDeadlockingPoolBuysOneServerAndSaysWhy(t *testing.T) {
	cfg := cluster.Config{
		Pools:  []cluster.Pool{{Name: "stuck", UserData: deadlock, ReadyTimeout: "1m"}, {Name: "sound"}},
		Ranked: true, NeverJoins: "stuck",
		// As by default, the ready timeout passes before the autoscaler gives up.
		Flags: []string{"--max-node-provision-time=90s"},
	}
	allWays(t, cfg, func(t *testing.T, s scene) {
		assert.Contains(t, s.ProviderLog(), "cloud-init status --wait", "flagged before anything is bought")
		s.deploy(cluster.AnyPool, 5)

		var events []corev1.Event
		s.await("the Event", func() bool {
			list, err := s.Client.CoreV1().Events(metav1.NamespaceSystem).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=HetznerPoolUnhealthy"})
			require.NoError(t, err)
			events = list.Items
			return len(events) > 0
		})
		require.Len(t, s.Bought("stuck"), 1)
		t.Log(events[0].Message)
		assert.Equal(t, corev1.EventTypeWarning, events[0].Type)
		assert.Contains(t, events[0].Message, s.Bought("stuck")[0].Name)
		assert.Contains(t, events[0].Message, "cloud-init")
		assert.Equal(t, 4, s.Placed(cluster.AnyPool), "only one pod waits for the probe")

		s.place(cluster.AnyPool, 5)
		assert.Len(t, s.Bought("stuck"), 1)
		s.await("the stuck server has gone", func() bool { return len(s.Servers("stuck")) == 0 })
		assert.Len(t, s.Bought("sound"), 5)
		// The autoscaler's own report shows the rest, as a maximum of zero.
		assert.Contains(t, s.AutoscalerStatus(), "maxSize: 0")

		if s.overGRPC {
			report, err := s.ProviderStatus(t.Context())
			require.NoError(t, err)
			pools := map[string]status.Pool{}
			for _, p := range report.Pools {
				pools[p.Name] = p
			}
			require.Equal(t, status.Blocked, pools["stuck"].Condition, "no pod waits for it any more, and it may buy nothing")
			assert.Equal(t, status.NotJoining, pools["stuck"].Groups[0].Gate.Reason)
			assert.Equal(t, status.Ready, pools["sound"].Phase)
		}
	})
}
