package e2e_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// tooOld is an age at which an aging pool replaces a server.
const tooOld = 48 * time.Hour

func aging(name string) cluster.Pool {
	return cluster.Pool{Name: name, More: cluster.Keys{"replace": cluster.Keys{"maxAge": "24h"}}}
}

// halfOfANodeIn shapes pods of which two fill a node of the pool.
func halfOfANodeIn(pool string) func(*corev1.PodTemplateSpec) {
	return func(pod *corev1.PodTemplateSpec) {
		cluster.Requesting("900m")(pod)
		selecting("example.com/pool", pool)(pod)
	}
}

// withoutAutoscaler returns a cluster with servers of these ages in each pool, and a
// function that starts the provider with the chart's rights. The pods go in before that.
func withoutAutoscaler(t *testing.T, pools []cluster.Pool, ages map[string][]time.Duration) (s scene, start func()) {
	t.Helper()
	t.Parallel()
	in, pod := install(t, viaChart, cluster.Config{Pools: pools, RunsPods: true, JoinDelay: time.Second, Prepare: func(cloud *sim.Cloud) {
		cloud.SetFate(func(sim.Order) sim.Fate { return sim.Fate{BootTime: time.Second} })
		for pool, ages := range ages {
			inherit(t, pool, ages...)(cloud)
		}
	}})
	return scene{Cluster: in.Cluster, t: t, overGRPC: true}, func() {
		require.NoError(t, in.RunCaller(t.Context(), providerBinary(t), pod.kubeconfig))
		t.Cleanup(func() {
			assert.NotContains(t, strings.ToLower(in.ProviderLog()), "forbidden")
			assert.Zero(t, in.Exits())
			if t.Failed() {
				t.Log(in.Describe())
			}
		})
	}
}

func (s scene) node(name string) *corev1.Node {
	s.t.Helper()
	node, err := s.Client.CoreV1().Nodes().Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	return node
}

func hasOurTaint(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == model.DrainTaint })
}

func TestDrainRollsFullNodesUnderABudgetOfOne(t *testing.T) {
	s, start := withoutAutoscaler(t, []cluster.Pool{aging("work")}, map[string][]time.Duration{"work": {tooOld, tooOld, tooOld}})
	s.runUnderBudget("web", 6, 1, halfOfANodeIn("work"))
	start()

	s.await("all three replaced", func() bool {
		require.LessOrEqual(t, len(s.Servers("")), 4)
		require.GreaterOrEqual(t, s.Ready("web"), 5)
		return len(s.Cloud.Deletions()) == 3 && s.Ready("web") == 6
	})
	assert.False(t, slices.ContainsFunc(s.Servers(""), func(server sim.Server) bool { return server.ByHand }), "an old server is left")
	assert.Len(t, s.Bought(""), 6)
	assert.Equal(t, 6, s.Evictions())
	assert.Equal(t, 6, s.Disrupted())
}

func TestDrainThatCannotSucceedBuysNothing(t *testing.T) {
	s, start := withoutAutoscaler(t, []cluster.Pool{aging("strict"), aging("scratch")}, map[string][]time.Duration{"strict": {tooOld}, "scratch": {tooOld}})
	s.runUnderBudget("strict", 2, 0, halfOfANodeIn("strict"))
	s.runUnderBudget("scratch", 2, 1, func(pod *corev1.PodTemplateSpec) {
		halfOfANodeIn("scratch")(pod)
		pod.Spec.Volumes = []corev1.Volume{{Name: "cache", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	})
	start()

	s.await("an Event for each node", func() bool {
		require.Len(t, s.Bought(""), 2)
		return len(s.events("HetznerReplacementBlocked")) == 2
	})
	for _, told := range []string{strings.Join(s.events("HetznerReplacementBlocked"), "\n"), s.providerStatus("strict") + s.providerStatus("scratch")} {
		assert.Contains(t, told, "disruption budget default/strict")
		assert.Regexp(t, `pod default/work-scratch-\d has local storage, the volume cache`, told)
	}
	assert.Zero(t, s.Disrupted())
	assert.Empty(t, s.Cloud.Deletions())
}

func TestDrainIsResumedAfterAKill(t *testing.T) {
	s, start := withoutAutoscaler(t, []cluster.Pool{aging("work")}, map[string][]time.Duration{"work": {tooOld}})
	s.runUnderBudget("web", 2, 1, halfOfANodeIn("work"))
	old := s.Servers("work")[0]
	s.HoldStarts(true)
	start()

	s.await("the first eviction", func() bool { return s.Evictions() > 0 })
	s.KillProvider()
	s.await("the drain waits for the budget again", func() bool {
		report, err := s.ProviderStatus(t.Context())
		return err == nil && len(report.Pools) > 0 && slices.ContainsFunc(report.Pools[0].Servers, func(server status.Server) bool {
			return strings.Contains(server.Replacement, "draining it: the disruption budget")
		})
	})
	assert.Equal(t, 1, s.Evictions())
	assert.True(t, hasOurTaint(s.node(old.Name)))

	s.HoldStarts(false)
	s.await("the old server has gone", func() bool { return len(s.Cloud.Deletions()) > 0 && s.Ready("web") == 2 })
	assert.Equal(t, old.ID, s.Cloud.Deletions()[0].Server.ID)
	assert.Len(t, s.Bought(""), 2)
	assert.Equal(t, 2, s.Evictions())
}

func TestDrainIsUndoneButForTheUsersCordon(t *testing.T) {
	s, start := withoutAutoscaler(t, []cluster.Pool{aging("open"), aging("cordoned")}, map[string][]time.Duration{"open": {tooOld}, "cordoned": {tooOld}})
	old := map[string]string{}
	for _, pool := range []string{"open", "cordoned"} {
		s.runUnderBudget(pool, 2, 1, halfOfANodeIn(pool))
		old[pool] = s.Servers(pool)[0].Name
	}
	_, err := s.Client.CoreV1().Nodes().Patch(t.Context(), old["cordoned"], types.MergePatchType, []byte(`{"spec": {"unschedulable": true}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	s.HoldStarts(true)
	start()

	s.await("an eviction from each node", func() bool { return s.Evictions() == 2 })
	for pool, name := range old {
		node := s.node(name)
		assert.True(t, hasOurTaint(node), pool)
		assert.True(t, node.Spec.Unschedulable, pool)
		assert.Contains(t, node.Labels, corev1.LabelNodeExcludeBalancers, pool)
	}

	require.NoError(t, s.SetPools([]cluster.Pool{{Name: "open"}, {Name: "cordoned"}}))
	s.await("our taints have gone", func() bool { return !hasOurTaint(s.node(old["open"])) && !hasOurTaint(s.node(old["cordoned"])) })
	for pool, name := range old {
		node := s.node(name)
		assert.Empty(t, node.Spec.Taints, pool)
		assert.Equal(t, pool == "cordoned", node.Spec.Unschedulable, pool)
		assert.NotContains(t, node.Labels, corev1.LabelNodeExcludeBalancers, pool)
	}
	assert.Equal(t, 2, s.Evictions())
	assert.Empty(t, s.Cloud.Deletions())
}

func TestDrainMovesAStatefulSetsPodWithItsVolume(t *testing.T) {
	s, start := withoutAutoscaler(t, []cluster.Pool{aging("work")}, map[string][]time.Duration{"work": {tooOld}})
	old := s.Servers("work")[0].Name
	require.NoError(t, s.DeployWithVolume(t.Context(), "db"))
	s.await("the pod has its volume", func() bool { return s.Ready("db") == 1 && slices.Contains(s.Attached(), old) })
	start()

	s.await("the old server has gone", func() bool { return len(s.Cloud.Deletions()) > 0 })
	assert.NotContains(t, s.Attached(), old, "the server was deleted while its volume was being detached")
	require.Len(t, s.Bought(""), 2)
	s.await("the volume has followed", func() bool { return s.Ready("db") == 1 && slices.Equal(s.Attached(), []string{s.Bought("")[1].Name}) })
	assert.Equal(t, 1, s.Evictions())
}

func TestDrainRemovesOnlyTheEmptyNodeWhoseHourEnds(t *testing.T) {
	const ending = 56 * time.Minute
	s, start := withoutAutoscaler(t, []cluster.Pool{{Name: "idle", KeepPaidHour: true}, {Name: "busy", KeepPaidHour: true}},
		map[string][]time.Duration{"idle": {ending, 10 * time.Minute}, "busy": {ending}})
	due := s.Servers("idle")[0]
	s.placeAs("web", 1, halfOfANodeIn("busy"))
	start()

	s.await("a server has gone", func() bool { return len(s.Cloud.Deletions()) > 0 })
	time.Sleep(3 * time.Second) // All nodes have been watched for equally long, so a wrong deletion would come now.
	require.Len(t, s.Cloud.Deletions(), 1)
	deletion := s.Cloud.Deletions()[0]
	assert.Equal(t, due.ID, deletion.Server.ID)
	assert.WithinRange(t, deletion.Time, due.Created.Add(ending), due.Created.Add(time.Hour))
	assert.True(t, slices.ContainsFunc(s.node(due.Name).Spec.Taints, func(t corev1.Taint) bool { return t.Key == "ToBeDeletedByClusterAutoscaler" }),
		"the autoscaler would count the Node as unready until it goes")
	assert.Zero(t, s.Disrupted())
}
