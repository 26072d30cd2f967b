package grpcserver

import (
	"context"
	"crypto/sha256"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

// maxExpanderRequest bounds our memory, since every option repeats its pods. After
// a refusal the autoscaler goes on without the expander.
const maxExpanderRequest = 16 << 20

// NewExpander returns a gRPC server for the autoscaler's --expander=grpc.
func NewExpander(provider *hetzner.CloudProvider, opts ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append([]grpc.ServerOption{grpc.MaxRecvMsgSize(maxExpanderRequest)}, opts...)...)
	pb.RegisterExpanderServer(server, expander{provider: provider})
	return server
}

type expander struct {
	pb.UnimplementedExpanderServer
	provider *hetzner.CloudProvider
}

func (e expander) BestOptions(_ context.Context, req *pb.ExpansionOptions) (*pb.ExpansionOptions, error) {
	decoded := map[[sha256.Size]byte]*corev1.Pod{}
	var options []hetzner.ExpansionOption
	for _, wire := range req.GetOptions() {
		option, pods := hetzner.ExpansionOption{Group: wire.GetGroupId(), Nodes: int(wire.GetNodeCount())}, wire.GetPods()
		if len(pods) == 0 {
			pods = wire.GetLegacyPods()
		}
		for _, encoded := range pods {
			key := sha256.Sum256(encoded)
			if decoded[key] == nil {
				decoded[key] = &corev1.Pod{}
				if err := decoded[key].Unmarshal(encoded); err != nil {
					return nil, status.Errorf(codes.InvalidArgument, "decode a pod of option %q: %v", option.Group, err)
				}
			}
			option.Pods = append(option.Pods, decoded[key])
		}
		options = append(options, option)
	}
	response := &pb.ExpansionOptions{}
	for _, id := range e.provider.BestOptions(options) {
		response.Options = append(response.Options, &pb.ExpansionOption{GroupId: id})
	}
	return response, nil
}
