package grpcserver

import (
	"cmp"
	"math"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

var errNoNode = status.Error(codes.InvalidArgument, "the request has no node")

var wireStates = map[hetzner.InstanceState]pb.InstanceState{
	hetzner.InstanceRunning:  pb.InstanceState_INSTANCE_STATE_RUNNING,
	hetzner.InstanceCreating: pb.InstanceState_INSTANCE_STATE_CREATING,
	hetzner.InstanceDeleting: pb.InstanceState_INSTANCE_STATE_DELETING,
}

func nodeFromWire(node *pb.Node) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.GetName(), Labels: node.GetLabels(), Annotations: node.GetAnnotations()},
		Spec:       corev1.NodeSpec{ProviderID: node.GetProviderId()},
	}
}

func groupToWire(group *hetzner.NodeGroup) *pb.NodeGroup {
	return &pb.NodeGroup{
		Id:      group.ID(),
		MinSize: sizeToWire(group.MinSize()),
		MaxSize: sizeToWire(group.MaxSize()),
		Debug:   textToWire(group.Debug()),
	}
}

func instanceToWire(instance hetzner.Instance) *pb.Instance {
	wire := &pb.InstanceStatus{State: wireStates[instance.State]}
	if err := instance.Error; err != nil {
		class := pb.ErrorClass_ERROR_CLASS_OTHER
		if err.OutOfResources {
			class = pb.ErrorClass_ERROR_CLASS_OUT_OF_RESOURCES
		}
		wire.Error = &pb.InstanceError{Class: class, Code: err.Code, Message: textToWire(err.Message)}
	}
	return &pb.Instance{Id: instance.ID, Status: wire}
}

// sizeToWire saturates, so that a huge maximum does not turn negative.
func sizeToWire(size int) int32 {
	return int32(min(size, math.MaxInt32)) //nolint:gosec // Sizes are never negative.
}

// textToWire repairs text that would make protobuf refuse the whole reply.
func textToWire(text string) string {
	return strings.ToValidUTF8(text, "\uFFFD")
}

func optionsFromWire(o *pb.Options) hetzner.AutoscalingOptions {
	either := func(current *durationpb.Duration, legacy *pb.LegacyDuration) time.Duration {
		return cmp.Or(current.AsDuration(), time.Duration(legacy.GetNanoseconds()))
	}
	return hetzner.AutoscalingOptions{
		ScaleDownUtilizationThreshold:    o.GetUtilizationThreshold(),
		ScaleDownGpuUtilizationThreshold: o.GetGpuUtilizationThreshold(),
		ScaleDownUnneededTime:            either(o.GetUnneededTime(), o.GetLegacyUnneededTime()),
		ScaleDownUnreadyTime:             either(o.GetUnreadyTime(), o.GetLegacyUnreadyTime()),
		MaxNodeProvisionTime:             either(o.GetProvisionTime(), o.GetLegacyProvisionTime()),
	}
}

// optionsToWire echoes what a pool cannot set, since an answer replaces all defaults.
func optionsToWire(o hetzner.AutoscalingOptions, defaults *pb.Options) *pb.Options {
	legacy := func(d time.Duration) *pb.LegacyDuration { return &pb.LegacyDuration{Nanoseconds: int64(d)} }
	return &pb.Options{
		UtilizationThreshold: o.ScaleDownUtilizationThreshold, GpuUtilizationThreshold: o.ScaleDownGpuUtilizationThreshold,
		UnneededTime: durationpb.New(o.ScaleDownUnneededTime), LegacyUnneededTime: legacy(o.ScaleDownUnneededTime),
		UnreadyTime: durationpb.New(o.ScaleDownUnreadyTime), LegacyUnreadyTime: legacy(o.ScaleDownUnreadyTime),
		ProvisionTime: durationpb.New(o.MaxNodeProvisionTime), LegacyProvisionTime: legacy(o.MaxNodeProvisionTime),
		ZeroOrMaxScaling: defaults.GetZeroOrMaxScaling(), IgnoreDaemonSetsUtilization: defaults.GetIgnoreDaemonSetsUtilization(),
	}
}
