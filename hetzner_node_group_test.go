package hetzner_test

import (
	"testing"
	"time"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

func TestOptionsOverrideOnlyWhatThePoolSets(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(baseConfig + "nodeConfigs: {a: {autoscalingOptions: {scaleDownUnneededTime: 55m, scaleDownUtilizationThreshold: 0}}}")
		w.start()
		defaults := hetzner.AutoscalingOptions{ScaleDownUtilizationThreshold: 0.5, ScaleDownUnneededTime: time.Minute, MaxNodeProvisionTime: time.Hour}
		w.Equal(hetzner.AutoscalingOptions{ScaleDownUnneededTime: 55 * time.Minute, MaxNodeProvisionTime: time.Hour}, w.group("a").Options(defaults))
		w.Equal(defaults, w.group("b").Options(defaults))
		w.Equal([]string{"a"}, w.provider.PoolsWithOptions())
	}, twoPools...)
}
