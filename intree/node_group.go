package intree

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-autoscaler/pkg/cloudprovider"
	"sigs.k8s.io/cluster-autoscaler/pkg/config"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/framework"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

type nodeGroup struct{ group *hetzner.NodeGroup }

func (g nodeGroup) Id() string { return g.group.ID() } //nolint:revive // The interface spells it so.

func (g nodeGroup) Debug(context.Context) string { return g.group.Debug() }

func (g nodeGroup) MinSize(context.Context) int { return g.group.MinSize() }

func (g nodeGroup) MaxSize(context.Context) int { return g.group.MaxSize() }

func (g nodeGroup) TargetSize(context.Context) (int, error) { return g.group.TargetSize(), nil }

func (g nodeGroup) IncreaseSize(ctx context.Context, delta int) error {
	return g.group.IncreaseSize(ctx, delta)
}

func (g nodeGroup) DecreaseTargetSize(_ context.Context, delta int) error {
	return g.group.DecreaseTargetSize(delta)
}

func (g nodeGroup) DeleteNodes(_ context.Context, nodes []*corev1.Node) error {
	return g.group.DeleteNodes(nodes)
}

func (g nodeGroup) ForceDeleteNodes(ctx context.Context, nodes []*corev1.Node) error {
	return g.DeleteNodes(ctx, nodes)
}

func (g nodeGroup) Nodes(context.Context) ([]cloudprovider.Instance, error) {
	var instances []cloudprovider.Instance
	for _, instance := range g.group.Nodes() {
		// Both sides number the states alike.
		status := &cloudprovider.InstanceStatus{State: cloudprovider.InstanceState(instance.State)}
		if err := instance.Error; err != nil {
			class := cloudprovider.OtherErrorClass
			if err.OutOfResources {
				class = cloudprovider.OutOfResourcesErrorClass
			}
			status.ErrorInfo = &cloudprovider.InstanceErrorInfo{ErrorClass: class, ErrorCode: err.Code, ErrorMessage: err.Message}
		}
		instances = append(instances, cloudprovider.Instance{Id: instance.ID, Status: status})
	}
	return instances, nil
}

func (g nodeGroup) TemplateNodeInfo(context.Context) (*framework.NodeInfo, error) {
	node, err := g.group.TemplateNode()
	if err != nil {
		return nil, err
	}
	return framework.NewNodeInfo(node, nil), nil
}

// GetOptions returns a copy of the defaults, because the answer replaces all of them.
func (g nodeGroup) GetOptions(_ context.Context, options config.NodeGroupAutoscalingOptions) (*config.NodeGroupAutoscalingOptions, error) {
	own := g.group.Options(hetzner.AutoscalingOptions{
		ScaleDownUtilizationThreshold:    options.ScaleDownUtilizationThreshold,
		ScaleDownGpuUtilizationThreshold: options.ScaleDownGpuUtilizationThreshold,
		ScaleDownUnneededTime:            options.ScaleDownUnneededTime,
		ScaleDownUnreadyTime:             options.ScaleDownUnreadyTime,
		MaxNodeProvisionTime:             options.MaxNodeProvisionTime,
	})
	options.ScaleDownUtilizationThreshold = own.ScaleDownUtilizationThreshold
	options.ScaleDownGpuUtilizationThreshold = own.ScaleDownGpuUtilizationThreshold
	options.ScaleDownUnneededTime = own.ScaleDownUnneededTime
	options.ScaleDownUnreadyTime = own.ScaleDownUnreadyTime
	options.MaxNodeProvisionTime = own.MaxNodeProvisionTime
	return &options, nil
}

func (g nodeGroup) Exist(context.Context) bool { return true }

func (g nodeGroup) Autoprovisioned(context.Context) bool { return false }

func (g nodeGroup) AtomicIncreaseSize(context.Context, int) error {
	return cloudprovider.ErrNotImplemented
}

func (g nodeGroup) Create(context.Context) (cloudprovider.NodeGroup, error) {
	return nil, cloudprovider.ErrNotImplemented
}

func (g nodeGroup) Delete(context.Context) error { return cloudprovider.ErrNotImplemented }
