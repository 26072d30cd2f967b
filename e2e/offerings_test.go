package e2e_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
)

var manyFallbacks = []cluster.Pool{{Name: "work", Fallbacks: []cluster.Offering{{ServerType: "cx43"}, {ServerType: "cax11"}, {Location: "hel1"}, {Location: "nbg1"}}}}

func (s scene) deployAs(name string, pods int, shape func(*corev1.PodTemplateSpec)) {
	s.t.Helper()
	require.NoError(s.t, s.DeployAs(s.t.Context(), name, pods, shape))
}

func (s scene) placeAs(name string, pods int, shape func(*corev1.PodTemplateSpec)) {
	s.t.Helper()
	s.deployAs(name, pods, shape)
	s.await(name+" placed", func() bool { return s.Placed(name) == pods })
}

func (s scene) events(reason string) (messages []string) {
	s.t.Helper()
	list, err := s.Client.CoreV1().Events("").List(s.t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
	require.NoError(s.t, err)
	for _, event := range list.Items {
		messages = append(messages, event.Message)
	}
	return messages
}

func (s scene) providerStatus(pools ...string) string {
	s.t.Helper()
	return s.command(slices.Concat([]string{"status"}, pools, []string{"--address", s.StatusAddress()})...)
}

func TestPodsGetTheOfferingThatTheyNeed(t *testing.T) {
	allWays(t, cluster.Config{Pools: manyFallbacks, Flags: []string{"--expander=random"}}, func(t *testing.T, s scene) {
		s.deployAs("unfit", 1, cluster.Requesting("99"))
		time.Sleep(25 * time.Second)
		s.place("work", 10)
		assert.Equal(t, map[string]int{"cx23/fsn1": 10}, byOffering(s.Bought("")))
		for _, message := range s.events("TriggeredScaleUp") {
			assert.NotContains(t, message, "work/")
		}

		s.deployAs("large", 1, cluster.Requesting("7500m"))
		s.deployAs("arm", 1, selecting(corev1.LabelArchStable, "arm64"))
		s.deployAs("volume", 1, selecting("csi.hetzner.cloud/location", "hel1"))
		s.await("all three placed", func() bool { return s.Placed("large")+s.Placed("arm")+s.Placed("volume") == 3 })
		assert.Equal(t, map[string]int{"cx23/fsn1": 10, "cx43/fsn1": 1, "cax11/fsn1": 1, "cx23/hel1": 1}, byOffering(s.Bought("")))
	})
}

// Only a hand-written `serve` can lack the expander.
func TestWithoutTheExpanderAPoolOffersOnlyItsBestOffering(t *testing.T) {
	t.Parallel()
	t.Run("grpc", func(t *testing.T) {
		autoscaler := cluster.Autoscaler{Path: binaryFromEnv(t, "E2E_AUTOSCALER"), Provider: providerBinary(t)}
		runScenario(t, cluster.Config{Pools: manyFallbacks, Flags: []string{"--expander=random"}}, autoscaler, func(t *testing.T, s scene) {
			s.deployAs("large", 1, cluster.Requesting("7500m"))
			s.place("work", 3)
			assert.Equal(t, map[string]int{"cx23/fsn1": 3}, byOffering(s.Bought("")))
			assert.Contains(t, s.providerStatus(), "does not use the provider's expander")

			s.Cloud.SetStock("cx23", "fsn1", 0)
			s.place("work", 4)
			assert.Positive(t, byOffering(s.Bought(""))["cx43/fsn1"], "the next offering stands in for one that is sold out")
		})
	})
}

func TestPodsAreSpreadOverZonesOfFallbacks(t *testing.T) {
	allWays(t, cluster.Config{Pools: manyFallbacks}, func(t *testing.T, s scene) {
		s.placeAs("spread", 6, cluster.SpreadOverZones)
		assert.Equal(t, map[string]int{"cx23/fsn1": 2, "cx23/hel1": 2, "cx23/nbg1": 2}, byOffering(s.Bought("")))
	})
}

func TestStreamOfPodsDelaysNoFallback(t *testing.T) {
	allWays(t, cluster.Config{Pools: manyFallbacks}, func(t *testing.T, s scene) {
		var asked time.Time
		for pods := 1; byOffering(s.Bought(""))["cx43/fsn1"] == 0; pods++ {
			if s.deploy("work", pods); pods == 5 {
				asked = time.Now()
				s.deployAs("large", 1, cluster.Requesting("7500m"))
			}
			require.Less(t, pods, 5+60/3, "a minute has passed")
			time.Sleep(3 * time.Second)
		}
		t.Logf("the fallback was bought after %.0f s", time.Since(asked).Seconds())
	})
}

func TestListsSpreadServersAndFindTheCheapestTotal(t *testing.T) {
	lists := func(types, locations []string) cluster.Keys {
		return cluster.Keys{"serverType": nil, "location": nil, "serverTypes": types, "locations": locations}
	}
	allWays(t, cluster.Config{Pools: []cluster.Pool{
		{Name: "spread", InFile: true, More: lists([]string{"cx23"}, []string{"fsn1", "nbg1", "hel1"})},
		{Name: "mixed", InFile: true, More: lists([]string{"cx33", "cx23"}, []string{"fsn1"})},
	}}, func(t *testing.T, s scene) {
		s.deploy("spread", 9)
		s.place("mixed", 1)
		assert.Equal(t, map[string]int{"cx23/fsn1": 1}, byOffering(s.Bought("mixed")))
		s.place("mixed", 12)
		assert.GreaterOrEqual(t, byOffering(s.Bought("mixed"))["cx33/fsn1"], 3)
		t.Log(byOffering(s.Bought("mixed")))
		assert.Equal(t, map[string]int{"cx23/fsn1": 3, "cx23/nbg1": 3, "cx23/hel1": 3}, byOffering(s.Bought("spread")))
	})
}

func TestPodsLeaveAPoolAtItsReadyTimeout(t *testing.T) {
	allWays(t, cluster.Config{
		Pools:  []cluster.Pool{{Name: "broken", InFile: true, ReadyTimeout: "90s", More: cluster.Keys{"minSize": 10}}, {Name: "sound"}},
		Ranked: true, NeverJoins: "broken", Flags: []string{"--max-node-provision-time=3m"},
	}, func(t *testing.T, s scene) {
		began := time.Now()
		s.placeAs(cluster.AnyPool, 10, func(*corev1.PodTemplateSpec) {})
		assert.Less(t, time.Since(began), 180*time.Second)
		s.await("the first pool's servers have gone", func() bool { return len(s.Servers("broken")) == 0 })
		assert.Len(t, s.Bought("broken"), 10)
	})
}

func TestRestartOfTheAutoscalerBuysNothingTwice(t *testing.T) {
	cfg := cluster.Config{Pools: []cluster.Pool{{Name: "a"}, {Name: "b"}}, JoinDelay: 45 * time.Second, Flags: []string{"--expander=random"}}
	allWays(t, cfg, func(t *testing.T, s scene) {
		s.deploy(cluster.AnyPool, 10)
		s.await("10 servers", func() bool { return len(s.Bought("")) == 10 })
		time.Sleep(3 * time.Second)
		s.KillAutoscaler()
		s.place(cluster.AnyPool, 10)
		assert.Len(t, s.Bought(""), 10)
	})
}
