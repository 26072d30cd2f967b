package test

import (
	"testing"
	"time"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestOptionsOverrideOnlyWhatThePoolSets(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "  keepPaidHour: false\nnodeConfigs: {a: {autoscalingOptions: {scaleDownUnneededTime: 55m, scaleDownUtilizationThreshold: 0}}}")
		w.Start()
		defaults := hetzner.AutoscalingOptions{ScaleDownUtilizationThreshold: 0.5, ScaleDownUnneededTime: time.Minute, MaxNodeProvisionTime: time.Hour}
		w.Equal(hetzner.AutoscalingOptions{ScaleDownUnneededTime: 55 * time.Minute, MaxNodeProvisionTime: time.Hour}, w.Group("a").Options(defaults))
		w.Equal(defaults, w.Group("b").Options(defaults))
	}, twoPools...)
}
