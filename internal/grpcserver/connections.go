package grpcserver

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc/stats"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// connections tells the provider when its last client has gone. An autoscaler
// that loses its lease exits, and another replica takes over.
type connections struct {
	provider *hetzner.CloudProvider
	open     atomic.Int64
}

func (c *connections) HandleConn(_ context.Context, event stats.ConnStats) {
	switch event.(type) {
	case *stats.ConnBegin:
		c.open.Add(1)
	case *stats.ConnEnd:
		if c.open.Add(-1) == 0 {
			c.provider.Deactivate()
		}
	}
}

func (*connections) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }

func (*connections) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }

func (*connections) HandleRPC(context.Context, stats.RPCStats) {}
