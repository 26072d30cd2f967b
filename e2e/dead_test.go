package e2e_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// impatient has the autoscaler remove a dead node as soon as a repairing pool would.
var impatient = []string{"--scale-down-unready-time=40s", "--scale-down-delay-after-add=10s", "--unremovable-node-recheck-timeout=10s"}

func repairing(name string, minSize int) cluster.Pool {
	return cluster.Pool{Name: name, InFile: true, More: cluster.Keys{"minSize": minSize, "replace": cluster.Keys{"notReadyFor": "40s"}}}
}

func TestOnlyADeadNodeWithoutDataIsReplaced(t *testing.T) {
	// With fewer sound nodes, the dead ones would pass for an outage.
	sizes := map[string]int{"plain": 1, "volume": 1, "off": 1, "sound": 7}
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{repairing("plain", 1), repairing("volume", 0), repairing("off", 0), {Name: "sound"}}, Flags: impatient, RunsPods: true,
		Prepare: func(cloud *sim.Cloud) {
			for pool, size := range sizes {
				inherit(t, pool, slices.Repeat([]time.Duration{time.Hour}, size)...)(cloud)
			}
		},
	}, func(t *testing.T, s scene) {
		plain, volume, off := s.Servers("plain")[0], s.Servers("volume")[0], s.Servers("off")[0]
		require.NoError(t, s.AddLocalVolume(t.Context(), "data", volume.Name))
		s.Cloud.PowerOff(off.ID)
		for _, dead := range []sim.Server{plain, volume, off} {
			s.SetReachable(dead.ID, false)
		}

		s.await("the plain node has gone, and the others are reported", func() bool {
			require.NotEmpty(t, s.Servers("volume"))
			require.NotEmpty(t, s.Servers("off"))
			return len(s.Cloud.Deletions()) > 0 && len(s.events("HetznerReplacementBlocked")) >= 2
		})
		time.Sleep(12 * time.Second)
		require.Len(t, s.Cloud.Deletions(), 1)
		assert.Equal(t, plain.ID, s.Cloud.Deletions()[0].Server.ID)
		assert.Len(t, s.Servers("plain"), 1)
		assert.Len(t, s.Bought(""), 11)
		told := strings.Join(s.events("HetznerReplacementBlocked"), "\n")
		assert.Contains(t, told, "local PersistentVolume data")
		assert.Contains(t, told, "switched off")
	})
}

func TestLastNodeBackFromAPartitionStays(t *testing.T) {
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{repairing("work", 0)}, Flags: impatient, Prepare: inherit(t, "work", time.Hour, time.Hour, time.Hour),
	}, func(t *testing.T, s scene) {
		servers := s.Servers("work")
		for _, server := range servers {
			s.SetReachable(server.ID, false)
		}
		time.Sleep(65 * time.Second) // Two scans longer than a dead node is given.
		s.SetReachable(servers[0].ID, true)
		s.SetReachable(servers[1].ID, true)
		time.Sleep(25 * time.Second) // Two scans, and less than that time.
		s.SetReachable(servers[2].ID, true)
		time.Sleep(25 * time.Second)
		assert.Empty(t, s.Cloud.Deletions())
		assert.Len(t, s.Bought(""), 3)
	})
}

func TestReplaceCommandEndsTheWaitForANodeThatIsDownInAnOutage(t *testing.T) {
	allWays(t, cluster.Config{
		Pools: []cluster.Pool{repairing("work", 3)}, Prepare: inherit(t, "work", time.Hour, time.Hour, time.Hour),
	}, func(t *testing.T, s scene) {
		servers := s.Servers("work")
		for _, server := range servers {
			s.SetReachable(server.ID, false)
		}
		time.Sleep(time.Minute) // The Nodes stop being Ready.
		replace := s.start("replace", servers[0].Name, "--timeout=10m")
		s.await("the request", func() bool { return len(s.requested()) == 1 })
		s.KillProvider()

		assert.Contains(t, replace.exits(0), servers[0].Name+": gone")
		require.Len(t, s.Cloud.Deletions(), 1)
		assert.Equal(t, servers[0].ID, s.Cloud.Deletions()[0].Server.ID)
		assert.Len(t, s.Bought(""), 4)
	})
}
