package grpcserver_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func nodeOf(server sim.Server) *pb.Node {
	return &pb.Node{Name: server.Name, ProviderId: fmt.Sprintf("hcloud://%d", server.ID)}
}

func TestScaleUpAndDown(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		h.grow(2)
		assert.Equal(t, 2, h.target())
		assert.Equal(t, pb.InstanceState_INSTANCE_STATE_CREATING, h.instances()[0].GetStatus().GetState())

		h.settle()
		servers := h.cloud.Servers()
		require.Len(t, servers, 2)
		assert.Equal(t, pb.InstanceState_INSTANCE_STATE_RUNNING, h.instances()[0].GetStatus().GetState())
		found, err := h.NodeGroupForNode(t.Context(), &pb.NodeGroupForNodeRequest{Node: nodeOf(servers[0])})
		require.NoError(t, err)
		assert.Equal(t, "web", found.GetNodeGroup().GetId())
		assert.EqualValues(t, 5, found.GetNodeGroup().GetMaxSize())

		_, err = h.NodeGroupDecreaseTargetSize(t.Context(), &pb.ResizeRequest{Id: "web", Delta: -2})
		require.NoError(t, err)
		assert.Equal(t, 2, h.target(), "a decrease never touches a server")

		_, err = h.NodeGroupDeleteNodes(t.Context(), &pb.DeleteNodesRequest{Id: "web", Nodes: []*pb.Node{nodeOf(servers[0])}})
		require.NoError(t, err)
		assert.Equal(t, 1, h.target())
		h.settle()
		require.Len(t, h.cloud.Servers(), 1)
		assert.Equal(t, servers[1].ID, h.cloud.Servers()[0].ID)
	})
}

func TestEveryCallWaitsForTheFirstListing(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		h.cloud.SetDown(true)
		require.Len(t, pb.CloudProvider_ServiceDesc.Methods, 15)
		for _, method := range pb.CloudProvider_ServiceDesc.Methods {
			start := time.Now()
			_, err := h.call(method.MethodName)
			assert.Equal(t, codes.Unavailable, status.Code(err), method.MethodName)
			require.ErrorContains(t, err, "connection refused", method.MethodName)
			assert.Less(t, time.Since(start), 5*time.Second, "the client's own deadline")
		}
		h.cloud.SetDown(false)
		h.settle()
	})
}

func TestASlowFirstListingIsAwaited(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		_, err := h.cloud.AddServer(sim.ServerSpec{Labels: map[string]string{"hcloud/node-group": "web", "hcloud-autoscaler/launch": "plain"}})
		require.NoError(t, err)
		h.cloud.Inject(sim.Fault{Route: sim.ListServers, Hang: 2 * time.Second})
		assert.Equal(t, 1, h.target())
	})
}

func TestUnknownGroup(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		for method, idField := range map[string]field{
			"NodeGroupTargetSize": text(1, "nope"), "NodeGroupNodes": text(1, "nope"), "NodeGroupTemplateNodeInfo": text(1, "nope"),
			"NodeGroupIncreaseSize": text(2, "nope"), "NodeGroupDecreaseTargetSize": text(2, "nope"), "NodeGroupDeleteNodes": text(2, "nope"),
		} {
			_, err := h.call(method, idField)
			assert.Equal(t, codes.NotFound, status.Code(err), method)
			assert.ErrorContains(t, err, `"nope"`, method)
		}
	})
}

func TestUnmanagedNodesAreNoError(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		for _, id := range []string{"", "hcloud://404", "hrobot://1", "k3s://node"} {
			found, err := h.NodeGroupForNode(t.Context(), &pb.NodeGroupForNodeRequest{Node: &pb.Node{Name: "node", ProviderId: id}})
			require.NoError(t, err, id)
			assert.Empty(t, found.GetNodeGroup().GetId(), id)
		}
	})
}

func TestMalformedRequests(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		for _, method := range []string{"NodeGroupForNode", "PricingNodePrice", "PricingPodPrice"} {
			_, err := h.call(method)
			assert.Equal(t, codes.InvalidArgument, status.Code(err), method)
		}
		_, err := h.call("PricingPodPrice", text(4, "\xff not a pod"))
		assert.Equal(t, codes.InvalidArgument, status.Code(err))
		for _, delta := range []int32{0, -1} {
			_, err = h.NodeGroupIncreaseSize(t.Context(), &pb.ResizeRequest{Id: "web", Delta: delta})
			require.Error(t, err)
		}
		assert.Empty(t, h.cloud.Created())
	})
}

func TestRefusalsReachTheClient(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		h.grow(1)
		h.settle()
		server := h.cloud.Servers()[0]
		h.cloud.SetProtected(server.ID, true)
		_, err := h.NodeGroupDeleteNodes(t.Context(), &pb.DeleteNodesRequest{Id: "web", Nodes: []*pb.Node{nodeOf(server)}})
		require.ErrorContains(t, err, "protected")

		h.cloud.SetStock("cax11", "fsn1", 0)
		_, err = h.NodeGroupIncreaseSize(t.Context(), &pb.ResizeRequest{Id: "arm", Delta: 1})
		require.ErrorContains(t, err, "resource_unavailable")
	})
}

func TestALaunchOutlivesItsClient(t *testing.T) {
	setup{mode: "blocking"}.run(t, func(t *testing.T, h harness) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err := h.NodeGroupIncreaseSize(ctx, &pb.ResizeRequest{Id: "web", Delta: 2})
		assert.Equal(t, codes.DeadlineExceeded, status.Code(err))
		_, err = h.Cleanup(t.Context(), empty)
		require.NoError(t, err)

		h.settle()
		h.grow(1)
		require.Len(t, h.instances(), 3)
		for _, instance := range h.instances() {
			assert.Equal(t, pb.InstanceState_INSTANCE_STATE_RUNNING, instance.GetStatus().GetState())
		}
	})
}

// The client's own timer would race the reply, so only the server's context has the deadline here.
func TestACallThatRanOutOfTimeSaysSo(t *testing.T) {
	deadline := grpc.InTapHandle(func(ctx context.Context, _ *tap.Info) (context.Context, error) {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		context.AfterFunc(ctx, cancel)
		return ctx, nil
	})
	for name, down := range map[string]bool{"during a launch": false, "before the first listing": true} {
		t.Run(name, func(t *testing.T) {
			setup{mode: "blocking", server: []grpc.ServerOption{deadline}}.run(t, func(t *testing.T, h harness) {
				h.cloud.SetDown(down)
				_, err := h.NodeGroupIncreaseSize(t.Context(), &pb.ResizeRequest{Id: "web", Delta: 2})
				assert.Equal(t, codes.DeadlineExceeded, status.Code(err), err)
			})
		})
	}
}
