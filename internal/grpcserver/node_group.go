package grpcserver

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

func (s *service) group(id string) (*hetzner.NodeGroup, error) {
	if group := s.provider.NodeGroup(id); group != nil {
		return group, nil
	}
	return nil, status.Errorf(codes.NotFound, "node group %q is not configured", id)
}

func (s *service) NodeGroupTargetSize(_ context.Context, req *pb.GroupRequest) (*pb.TargetSizeResponse, error) {
	group, err := s.group(req.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.TargetSizeResponse{TargetSize: sizeToWire(group.TargetSize())}, nil
}

func (s *service) NodeGroupIncreaseSize(ctx context.Context, req *pb.ResizeRequest) (*emptypb.Empty, error) {
	group, err := s.group(req.GetId())
	if err != nil {
		return nil, err
	}
	return &emptypb.Empty{}, group.IncreaseSize(ctx, int(req.GetDelta()))
}

func (s *service) NodeGroupDecreaseTargetSize(_ context.Context, req *pb.ResizeRequest) (*emptypb.Empty, error) {
	group, err := s.group(req.GetId())
	if err != nil {
		return nil, err
	}
	return &emptypb.Empty{}, group.DecreaseTargetSize(int(req.GetDelta()))
}

func (s *service) NodeGroupDeleteNodes(_ context.Context, req *pb.DeleteNodesRequest) (*emptypb.Empty, error) {
	group, err := s.group(req.GetId())
	if err != nil {
		return nil, err
	}
	var nodes []*corev1.Node
	for _, node := range req.GetNodes() {
		nodes = append(nodes, nodeFromWire(node))
	}
	return &emptypb.Empty{}, group.DeleteNodes(nodes)
}

func (s *service) NodeGroupNodes(_ context.Context, req *pb.GroupRequest) (*pb.NodesResponse, error) {
	group, err := s.group(req.GetId())
	if err != nil {
		return nil, err
	}
	response := &pb.NodesResponse{}
	for _, instance := range group.Nodes() {
		response.Instances = append(response.Instances, instanceToWire(instance))
	}
	return response, nil
}

func (s *service) NodeGroupTemplateNodeInfo(_ context.Context, req *pb.GroupRequest) (*pb.TemplateResponse, error) {
	group, err := s.group(req.GetId())
	if err != nil {
		return nil, err
	}
	node, err := group.TemplateNode()
	if err != nil {
		return nil, err
	}
	encoded, err := node.Marshal()
	if err != nil {
		return nil, fmt.Errorf("encode the template of %q: %w", req.GetId(), err)
	}
	// A client crashes if the one field that it knows is absent.
	return &pb.TemplateResponse{LegacyNode: encoded, Node: encoded}, nil
}

// errNoOptions makes the client use its flags.
var errNoOptions = status.Error(codes.Unimplemented, "the group has no options of its own now")

func (s *service) NodeGroupGetOptions(_ context.Context, req *pb.OptionsRequest) (*pb.OptionsResponse, error) {
	group, defaults := s.provider.NodeGroup(req.GetId()), optionsFromWire(req.GetDefaults())
	if group == nil {
		return nil, errNoOptions
	}
	var own hetzner.AutoscalingOptions
	if req.GetDefaults().GetLegacyUnneededTime() != nil { // Up to 1.34.
		own = group.Options(defaults)
	} else {
		own, _ = group.ScaleDownOptions(defaults)
	}
	if own == defaults {
		return nil, errNoOptions
	}
	return &pb.OptionsResponse{Options: optionsToWire(own, req.GetDefaults())}, nil
}
