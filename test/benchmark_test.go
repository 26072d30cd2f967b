package test

import (
	"fmt"
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// atEachSize runs a benchmark on 100, 1,000 and 10,000 joined servers in 50 pools.
func atEachSize(b *testing.B, bench func(b *testing.B, w *harness.World, nodes []*corev1.Node)) {
	const pools = 50
	for _, servers := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint("servers=", servers), func(b *testing.B) {
			w := harness.NewWorld(b, sim.Options{RateLimit: sim.NoRateLimit})
			for i := range pools {
				w.Flags = append(w.Flags, fmt.Sprintf("0:1000:cx23:fsn1:pool%d", i))
			}
			var nodes []*corev1.Node
			for i := range servers {
				nodes = append(nodes, harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool(fmt.Sprint("pool", i%pools))})))
			}
			w.Start()
			for _, node := range nodes {
				w.NotNil(w.Provider.NodeGroupForNode(node))
			}
			b.ReportAllocs()
			bench(b, w, nodes)
		})
	}
}

func BenchmarkNodeGroupForNode(b *testing.B) {
	atEachSize(b, func(b *testing.B, w *harness.World, nodes []*corev1.Node) {
		for i := 0; b.Loop(); i++ {
			w.Provider.NodeGroupForNode(nodes[i%len(nodes)])
		}
	})
}

func BenchmarkTargetSize(b *testing.B) {
	atEachSize(b, func(b *testing.B, w *harness.World, _ []*corev1.Node) {
		g := w.Group("pool0")
		for b.Loop() {
			g.TargetSize()
		}
	})
}

// BenchmarkLoop makes the reads of one of the autoscaler's loops.
func BenchmarkLoop(b *testing.B) {
	atEachSize(b, func(b *testing.B, w *harness.World, nodes []*corev1.Node) {
		for b.Loop() {
			w.NoError(w.Provider.Refresh(b.Context()))
			for _, g := range w.Provider.NodeGroups() {
				g.MinSize()
				g.MaxSize()
				g.TargetSize()
				g.Nodes()
			}
			for _, node := range nodes {
				w.Provider.NodeGroupForNode(node)
				w.Provider.HasInstance(node)
			}
		}
	})
}

// BenchmarkManyOfferings makes the calls of an idle loop over gRPC, with 10 pools of 18 offerings and 1,000 nodes.
func BenchmarkManyOfferings(b *testing.B) {
	const pools, servers = 10, 1000
	w := harness.NewWorld(b, sim.Options{RateLimit: sim.NoRateLimit})
	text := harness.BaseConfig + "  maxSize: 500\n  minSize: 1\n  serverTypes: [cx23, cx33, cx43, cx53, cpx32, cpx42]\n  locations: [fsn1, nbg1, hel1]\nnodeConfigs:\n"
	for i := range pools {
		text += fmt.Sprintf("  pool%d: {}\n", i)
	}
	w.Configure(text)
	var nodes []*pb.Node
	for i := range servers {
		s := w.AddServer(sim.ServerSpec{Labels: harness.InPool(fmt.Sprint("pool", i%pools)), Location: locations[i%3%2]})
		nodes = append(nodes, &pb.Node{Name: s.Name, ProviderId: harness.ProviderID(s.ID)})
	}
	w.Start()
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	w.NoError(err)
	server := grpcserver.New(w.Provider)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	connection, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	w.NoError(err)
	defer connection.Close()

	client, ctx := pb.NewCloudProviderClient(connection), b.Context()
	for b.Loop() {
		_, err := client.Refresh(ctx, &emptypb.Empty{})
		w.NoError(err)
		groups, err := client.NodeGroups(ctx, &emptypb.Empty{})
		w.NoError(err)
		w.Len(groups.GetNodeGroups(), 180)
		for _, g := range groups.GetNodeGroups() {
			_, err = client.NodeGroupTemplateNodeInfo(ctx, &pb.GroupRequest{Id: g.GetId()})
			for range 5 {
				w.NoError(err)
				_, err = client.NodeGroupTargetSize(ctx, &pb.GroupRequest{Id: g.GetId()})
			}
		}
		for _, node := range nodes {
			reply, err := client.NodeGroupForNode(ctx, &pb.NodeGroupForNodeRequest{Node: node})
			w.NoError(err)
			for range 3 {
				_, _ = client.NodeGroupGetOptions(ctx, &pb.OptionsRequest{Id: reply.GetNodeGroup().GetId()}) // Having none is an error.
			}
		}
	}
}
