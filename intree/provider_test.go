package intree

import (
	"testing"
	"time"

	"sigs.k8s.io/cluster-autoscaler/pkg/cloudprovider"
	"sigs.k8s.io/cluster-autoscaler/pkg/config"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// The autoscaler compares both answers by identity.
func TestNodeOfNoPoolIsLeftToTheAutoscaler(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		p := provider{cloud: w.Provider}
		group, err := p.NodeGroupForNode(w.T.Context(), harness.ControlPlane)
		w.NoError(err)
		w.Equal(cloudprovider.NodeGroup(nil), group)
		_, err = p.HasInstance(w.T.Context(), harness.ControlPlane)
		w.Equal(cloudprovider.ErrNotImplemented, err)
	}, web)
}

func TestPoolOptionsKeepTheOtherDefaults(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "  keepPaidHour: false\n  autoscalingOptions: {maxNodeProvisionTime: 7m}\n")
		w.Start()
		w.NoError(provider{cloud: w.Provider}.Refresh(w.T.Context()))
		defaults := config.NodeGroupAutoscalingOptions{
			ScaleDownUtilizationThreshold: 0.5, ScaleDownGpuUtilizationThreshold: 0.4, ScaleDownUnneededTime: 10 * time.Minute,
			ScaleDownUnreadyTime: 20 * time.Minute, MaxNodeStartupTime: 15 * time.Minute, IgnoreDaemonSetsUtilization: true,
		}
		options, err := nodeGroup{w.Group("web")}.GetOptions(w.T.Context(), defaults)
		w.NoError(err)
		defaults.MaxNodeProvisionTime = 7 * time.Minute
		w.Equal(defaults, *options)
	}, web)
}
