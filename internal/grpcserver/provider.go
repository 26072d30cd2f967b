package grpcserver

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

func (s *service) Refresh(ctx context.Context, _ *emptypb.Empty) (*emptypb.Empty, error) {
	if err := s.provider.Refresh(ctx); err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	return &emptypb.Empty{}, nil
}

// Cleanup means only that one client is leaving. The next needs the same state.
func (s *service) Cleanup(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (s *service) NodeGroups(context.Context, *emptypb.Empty) (*pb.NodeGroupsResponse, error) {
	response := &pb.NodeGroupsResponse{}
	for _, group := range s.provider.NodeGroups() {
		response.NodeGroups = append(response.NodeGroups, groupToWire(group))
	}
	return response, nil
}

func (s *service) NodeGroupForNode(_ context.Context, req *pb.NodeGroupForNodeRequest) (*pb.NodeGroupForNodeResponse, error) {
	if req.GetNode() == nil {
		return nil, errNoNode
	}
	group := s.provider.NodeGroupForNode(nodeFromWire(req.GetNode()))
	if group == nil {
		return &pb.NodeGroupForNodeResponse{NodeGroup: &pb.NodeGroup{}}, nil
	}
	return &pb.NodeGroupForNodeResponse{NodeGroup: groupToWire(group)}, nil
}

func (s *service) GPULabel(context.Context, *emptypb.Empty) (*pb.GPULabelResponse, error) {
	return &pb.GPULabelResponse{Label: hetzner.GPULabel}, nil
}

func (s *service) GetAvailableGPUTypes(context.Context, *emptypb.Empty) (*pb.GPUTypesResponse, error) {
	return &pb.GPUTypesResponse{}, nil
}
