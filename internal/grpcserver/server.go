// Package grpcserver offers the provider over cluster-autoscaler's external gRPC
// protocol. It only translates: every decision is the root package's.
package grpcserver

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

// activationWait is shorter than the client's default time-out of 5 seconds, so
// that the client logs the cause and not its own deadline.
const activationWait = 3 * time.Second

// New returns a gRPC server that answers from provider. Stopping the server
// leaves the provider running.
func New(provider *hetzner.CloudProvider, opts ...grpc.ServerOption) *grpc.Server {
	svc := &service{provider: provider}
	server := grpc.NewServer(append([]grpc.ServerOption{grpc.ChainUnaryInterceptor(blameContext, svc.activate), grpc.StatsHandler(&connections{provider: provider})}, opts...)...)
	pb.RegisterCloudProviderServer(server, svc)
	return server
}

type service struct {
	pb.UnimplementedCloudProviderServer
	provider *hetzner.CloudProvider
}

// blameContext gives a call that failed after its context ended the context's code. The
// client's own timer races our reply, and the caller must see the same code whichever wins.
func blameContext(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	response, err := handle(ctx, req)
	if err != nil && ctx.Err() != nil {
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	return response, err
}

// activate holds every call back until the servers are listed. An answer from an
// empty view would make the autoscaler buy what it already has.
func (s *service) activate(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	// Each process of the autoscaler asks this once, before its first loop. A mere reconnect does not.
	if info.FullMethod == pb.CloudProvider_GPULabel_FullMethodName {
		s.provider.AutoscalerStarted()
	}
	wait, cancel := context.WithTimeout(ctx, activationWait)
	err := s.provider.Activate(wait)
	cancel()
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	return handle(ctx, req)
}
