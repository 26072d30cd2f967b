package grpcserver

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

func (s *service) PricingNodePrice(_ context.Context, req *pb.NodePriceRequest) (*pb.PriceResponse, error) {
	if req.GetNode() == nil {
		return nil, errNoNode
	}
	start, end := period(req)
	price, err := s.provider.NodePrice(nodeFromWire(req.GetNode()), start, end)
	return &pb.PriceResponse{Price: price}, err
}

func (s *service) PricingPodPrice(_ context.Context, req *pb.PodPriceRequest) (*pb.PriceResponse, error) {
	encoded := req.GetPod()
	if len(encoded) == 0 {
		encoded = req.GetLegacyPod()
	}
	if len(encoded) == 0 {
		return nil, status.Error(codes.InvalidArgument, "the request has no pod")
	}
	var pod corev1.Pod
	if err := pod.Unmarshal(encoded); err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "decode the pod: %v", err)
	}
	start, end := period(req)
	price, err := s.provider.PodPrice(&pod, start, end)
	return &pb.PriceResponse{Price: price}, err
}

type priceRequest interface {
	GetStart() *timestamppb.Timestamp
	GetEnd() *timestamppb.Timestamp
	GetLegacyStart() *timestamppb.Timestamp
	GetLegacyEnd() *timestamppb.Timestamp
}

// period takes a request that lacks a time to mean one hour, which is all that
// the autoscaler ever asks about.
func period(req priceRequest) (time.Time, time.Time) {
	start, end := cmp.Or(req.GetStart(), req.GetLegacyStart()), cmp.Or(req.GetEnd(), req.GetLegacyEnd())
	if start == nil || end == nil {
		now := time.Now()
		return now, now.Add(time.Hour)
	}
	return start.AsTime(), end.AsTime()
}
