package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// stockScaleDown is the autoscaler's stock unneeded time, its recheck of nodes that it could not remove, and a margin.
const stockScaleDown = 18 * time.Minute

// windowIn returns a pool's keys for one daily window of three hours, which opens after so long.
func windowIn(wait time.Duration) cluster.Keys {
	from := time.Now().UTC().Add(wait)
	window := cluster.Keys{"from": from.Format("15:04"), "to": from.Add(3 * time.Hour).Format("15:04")}
	return cluster.Keys{"disruption": cluster.Keys{"windows": []cluster.Keys{window}}}
}

var paused = cluster.Keys{"disruption": cluster.Keys{"paused": true}}

// underuse leaves a pool with two nodes, each of which runs one small pod.
func (s scene) underuse(pool string) {
	s.t.Helper()
	s.place(pool, 2)
	s.placeAs("small-"+pool, 2, func(pod *corev1.PodTemplateSpec) {
		cluster.Requesting("100m")(pod)
		selecting("example.com/pool", pool)(pod)
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
				TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels},
			}}},
		}}
	})
	s.deploy(pool, 0)
}

func TestPauseAndWindowBindTheStockAutoscaler(t *testing.T) {
	pools := func(sale, night cluster.Keys) []cluster.Pool {
		return []cluster.Pool{{Name: "sale", More: sale}, {Name: "night", More: night}, {Name: "free"}}
	}
	allWays(t, cluster.Config{Pools: pools(paused, windowIn(12*time.Hour)), Evicts: true}, func(t *testing.T, s scene) {
		s.deploy("sale", 3)
		s.deploy("free", 2)
		s.underuse("night")
		s.place("sale", 3)
		s.deploy("sale", 0)
		s.underuse("free")

		// The free pool was the last to be underused, so when it shrinks the timers of the others have run out too.
		require.True(t, cluster.Await(t.Context(), stockScaleDown, func() bool { return len(s.Servers("free")) == 1 }), "the free pool shrinks")
		time.Sleep(45 * time.Second)
		require.Len(t, s.Servers("sale"), 3)
		require.Len(t, s.Servers("night"), 2)
		require.Equal(t, 1, s.Disrupted())

		require.NoError(t, s.SetPools(pools(nil, windowIn(-time.Hour))))
		require.True(t, cluster.Await(t.Context(), stockScaleDown, func() bool {
			return len(s.Servers("sale")) == 0 && len(s.Servers("night")) == 1
		}), "both pools shrink after the reload")
		assert.Equal(t, 2, s.Disrupted())
		assert.Len(t, s.Bought(""), 7)
	})
}

// operator runs a command of the real binary with a user's kubeconfig.
type operator struct {
	*exec.Cmd
	t      *testing.T
	output string
}

func (s scene) start(args ...string) operator {
	s.t.Helper()
	o := operator{t: s.t, output: filepath.Join(s.t.TempDir(), "output")}
	file, err := os.Create(o.output)
	require.NoError(s.t, err)
	defer file.Close()
	o.Cmd = exec.CommandContext(s.t.Context(), providerBinary(s.t), append(args, "--address="+s.StatusAddress())...)
	o.Env, o.Stdout, o.Stderr = []string{"KUBECONFIG=" + s.Kubeconfig}, file, file
	require.NoError(s.t, o.Start())
	return o
}

func (o operator) printed() string {
	output, err := os.ReadFile(o.output)
	require.NoError(o.t, err)
	return string(output)
}

// exits waits for the command to end with that code, and returns its output.
func (o operator) exits(code int) string {
	o.t.Helper()
	_ = o.Wait() // The exit code says the same.
	o.t.Logf("%s\n%s", o.Args[1:], o.printed())
	require.Equal(o.t, code, o.ProcessState.ExitCode())
	return o.printed()
}

// requested names the Nodes that have the annotation.
func (s scene) requested() (names []string) {
	s.t.Helper()
	nodes, err := s.Client.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	for _, node := range nodes.Items {
		if node.Annotations[model.ReplaceAnnotation] != "" {
			names = append(names, node.Name)
		}
	}
	return names
}

func TestReplaceCommandUnderTheStockAutoscaler(t *testing.T) {
	allWays(t, cluster.Config{Evicts: true, RunsPods: true, Pools: []cluster.Pool{
		{Name: "web", Max: 2, Tainted: true, More: windowIn(12 * time.Hour)},
		{Name: "sale", Tainted: true, More: paused},
		{Name: "cache", Tainted: true},
	}}, func(t *testing.T, s scene) {
		s.deploy("sale", 1)
		s.deployAs("cache", 1, inPool("cache", func(pod *corev1.PodTemplateSpec) {
			cluster.Requesting("100m")(pod)
			pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
		}))
		s.place("web", 2)
		s.await("all pods placed", func() bool { return s.Placed("sale")+s.Placed("cache") == 2 })
		require.NoError(t, s.SetBudget(t.Context(), "web", 1))
		first, second, cache := s.Servers("web")[0].Name, s.Servers("web")[1].Name, s.Servers("cache")[0].Name

		assert.Contains(t, s.start("explain", "node/"+cache).exits(0), "has local storage, the volume scratch")
		assert.Contains(t, s.start("explain", "node/"+first).exits(0), "nodes with pods stay until the window")
		assert.Equal(t, 1, strings.Count(s.start("status", "web").exits(0), "nodes with pods stay until the window"))
		assert.Contains(t, s.start("replace", first+"x").exits(1), `did you mean "`+first)
		assert.Contains(t, s.start("replace", "control-plane").exits(1), "in none of the provider's pools")
		assert.Contains(t, s.start("replace", "--pool=sale").exits(1), "paused")
		assert.Contains(t, s.start("replace", first, cache).exits(1), "has local storage")
		require.Empty(t, s.requested())

		interrupted := s.start("replace", first)
		s.await("the purchase", func() bool { return len(s.Bought("web")) == 3 })
		require.NoError(t, interrupted.Process.Signal(os.Interrupt))
		assert.Contains(t, interrupted.exits(1), "kubectl annotate node "+first+" "+model.ReplaceAnnotation+"-")
		assert.Zero(t, s.Disrupted(), "the new node comes first")

		both := s.start("replace", first, second, "--timeout=12m")
		s.await("the second purchase", func() bool { return len(s.Bought("web")) == 4 })
		s.KillProvider()
		output := both.exits(0)
		assert.Regexp(t, "(?s)"+second+": waits for web-\\w+ to be Ready.*"+second+": gone", output)
		assert.Contains(t, output, "no answer, still trying")
		assert.Equal(t, s.Bought("web")[2:], s.Servers("web"))
		assert.Empty(t, s.requested())
		assert.Equal(t, 2, s.Disrupted())
		assert.Equal(t, 2, s.Placed("web"))
	})
}
