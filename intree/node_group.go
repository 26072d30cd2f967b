//go:build hetzner

package intree

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/autoscaler/cluster-autoscaler/cloudprovider"
	"k8s.io/autoscaler/cluster-autoscaler/config"
	"k8s.io/autoscaler/cluster-autoscaler/simulator/framework"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// nodeGroup embeds the methods whose signatures already fit.
type nodeGroup struct{ *hetzner.NodeGroup }

func (g nodeGroup) Id() string { return g.ID() }

func (g nodeGroup) TargetSize() (int, error) { return g.NodeGroup.TargetSize(), nil }

func (g nodeGroup) IncreaseSize(delta int) error {
	return g.NodeGroup.IncreaseSize(context.Background(), delta)
}

func (g nodeGroup) ForceDeleteNodes(nodes []*corev1.Node) error { return g.DeleteNodes(nodes) }

func (g nodeGroup) Nodes() ([]cloudprovider.Instance, error) {
	var instances []cloudprovider.Instance
	for _, instance := range g.NodeGroup.Nodes() {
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

func (g nodeGroup) TemplateNodeInfo() (*framework.NodeInfo, error) {
	node, err := g.TemplateNode()
	if err != nil {
		return nil, err
	}
	return framework.NewNodeInfo(node, nil), nil
}

// GetOptions returns a copy of the defaults, because the answer replaces all of them.
func (g nodeGroup) GetOptions(options config.NodeGroupAutoscalingOptions) (*config.NodeGroupAutoscalingOptions, error) {
	own := g.Options(hetzner.AutoscalingOptions{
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

func (g nodeGroup) Exist() bool { return true }

func (g nodeGroup) Autoprovisioned() bool { return false }

func (g nodeGroup) AtomicIncreaseSize(int) error { return cloudprovider.ErrNotImplemented }

func (g nodeGroup) Create() (cloudprovider.NodeGroup, error) {
	return nil, cloudprovider.ErrNotImplemented
}

func (g nodeGroup) Delete() error { return cloudprovider.ErrNotImplemented }
