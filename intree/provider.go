//go:build hetzner

package intree

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/autoscaler/cluster-autoscaler/cloudprovider"
	caerrors "k8s.io/autoscaler/cluster-autoscaler/utils/errors"
	"k8s.io/autoscaler/cluster-autoscaler/utils/gpu"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// refreshTimeout bounds the wait for a listing, since the autoscaler sets no deadline.
const refreshTimeout = 3 * time.Second

type provider struct {
	cloud   *hetzner.CloudProvider
	limiter *cloudprovider.ResourceLimiter
}

func (p provider) Name() string { return cloudprovider.HetznerProviderName }

func (p provider) Refresh() error {
	ctx, cancel := context.WithTimeout(context.Background(), refreshTimeout)
	defer cancel()
	return p.cloud.Refresh(ctx)
}

func (p provider) Cleanup() error {
	p.cloud.Cleanup()
	return nil
}

func (p provider) NodeGroups() []cloudprovider.NodeGroup {
	var groups []cloudprovider.NodeGroup
	for _, group := range p.cloud.NodeGroups() {
		groups = append(groups, nodeGroup{group})
	}
	return groups
}

func (p provider) NodeGroupForNode(node *corev1.Node) (cloudprovider.NodeGroup, error) {
	if group := p.cloud.NodeGroupForNode(node); group != nil {
		return nodeGroup{group}, nil
	}
	return nil, nil
}

func (p provider) HasInstance(node *corev1.Node) (bool, error) {
	if exists, known := p.cloud.HasInstance(node); known {
		return exists, nil
	}
	return true, cloudprovider.ErrNotImplemented
}

func (p provider) Pricing() (cloudprovider.PricingModel, caerrors.AutoscalerError) {
	return p.cloud, nil
}

func (p provider) GetResourceLimiter() (*cloudprovider.ResourceLimiter, error) {
	return p.limiter, nil
}

func (p provider) GPULabel() string { return hetzner.GPULabel }

func (p provider) GetAvailableGPUTypes() map[string]struct{} { return nil }

func (p provider) GetNodeGpuConfig(node *corev1.Node) *cloudprovider.GpuConfig {
	return gpu.GetNodeGPUFromCloudProvider(p, node)
}

func (p provider) GetAvailableMachineTypes() ([]string, error) {
	return nil, cloudprovider.ErrNotImplemented
}

func (p provider) NewNodeGroup(string, map[string]string, map[string]string, []corev1.Taint, map[string]resource.Quantity) (cloudprovider.NodeGroup, error) {
	return nil, cloudprovider.ErrNotImplemented
}
