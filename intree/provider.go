package intree

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/cluster-autoscaler/pkg/cloudprovider"
	caerrors "sigs.k8s.io/cluster-autoscaler/pkg/utils/errors"
	"sigs.k8s.io/cluster-autoscaler/pkg/utils/gpu"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// ProviderName is the value of --cloud-provider.
const ProviderName = "hetzner"

// refreshTimeout bounds the wait for a listing, since the autoscaler sets no deadline.
const refreshTimeout = 3 * time.Second

type provider struct {
	cloud   *hetzner.CloudProvider
	limiter *cloudprovider.ResourceLimiter
}

func (p provider) Name() string { return ProviderName }

func (p provider) Refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	return p.cloud.Refresh(ctx)
}

func (p provider) Cleanup(context.Context) error {
	p.cloud.Cleanup()
	return nil
}

func (p provider) NodeGroups(context.Context) []cloudprovider.NodeGroup {
	var groups []cloudprovider.NodeGroup
	for _, group := range p.cloud.NodeGroups() {
		groups = append(groups, nodeGroup{group})
	}
	return groups
}

func (p provider) NodeGroupForNode(_ context.Context, node *corev1.Node) (cloudprovider.NodeGroup, error) {
	if group := p.cloud.NodeGroupForNode(node); group != nil {
		return nodeGroup{group}, nil
	}
	return nil, nil
}

func (p provider) HasInstance(_ context.Context, node *corev1.Node) (bool, error) {
	if exists, known := p.cloud.HasInstance(node); known {
		return exists, nil
	}
	return true, cloudprovider.ErrNotImplemented
}

func (p provider) Pricing(context.Context) (cloudprovider.PricingModel, caerrors.AutoscalerError) {
	return prices{p.cloud}, nil
}

func (p provider) GetResourceLimiter(context.Context) (*cloudprovider.ResourceLimiter, error) {
	return p.limiter, nil
}

func (p provider) GPULabel(context.Context) string { return hetzner.GPULabel }

func (p provider) GetAvailableGPUTypes(context.Context) map[string]struct{} { return nil }

func (p provider) GetNodeGpuConfig(ctx context.Context, node *corev1.Node) *cloudprovider.GpuConfig {
	return gpu.GetNodeGPUFromCloudProvider(ctx, p, node)
}

func (p provider) GetAvailableMachineTypes(context.Context) ([]string, error) {
	return nil, cloudprovider.ErrNotImplemented
}

func (p provider) NewNodeGroup(context.Context, string, map[string]string, map[string]string, []corev1.Taint, map[string]resource.Quantity) (cloudprovider.NodeGroup, error) {
	return nil, cloudprovider.ErrNotImplemented
}

type prices struct{ cloud *hetzner.CloudProvider }

func (p prices) NodePrice(_ context.Context, node *corev1.Node, start, end time.Time) (float64, error) {
	return p.cloud.NodePrice(node, start, end)
}

func (p prices) PodPrice(_ context.Context, pod *corev1.Pod, start, end time.Time) (float64, error) {
	return p.cloud.PodPrice(pod, start, end)
}
