package grpcserver_test

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/testr"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/emptypb"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const clusterConfig = `
imagesForArch: {amd64: ubuntu-24.04, arm64: ubuntu-24.04}
defaults:
  cloudInit: "#cloud-config\nruncmd: [date]"
nodeConfigs:
  web:
    labels: {role: web}
    autoscalingOptions: {scaleDownUnneededTime: 1m}
  arm: {}
`

var (
	empty = &emptypb.Empty{}
	web   = &pb.GroupRequest{Id: "web"}
)

// harness is a real gRPC client, the server, the provider and the simulator, in virtual time.
type harness struct {
	pb.CloudProviderClient
	t     *testing.T
	conn  *grpc.ClientConn
	cloud *sim.Cloud
}

type setup struct {
	quirks sim.Quirks
	mode   string
	server []grpc.ServerOption
}

func (s setup) run(t *testing.T, test func(t *testing.T, h harness)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		env := map[string]string{
			"HCLOUD_TOKEN": sim.Token, "HCLOUD_ENDPOINT": sim.Endpoint,
			"HCLOUD_CLUSTER_CONFIG": clusterConfig, "HCLOUD_SCALE_UP_MODE": s.mode,
		}
		config, err := hetzner.LoadClusterConfig([]string{"0:5:cx23:fsn1:web", "1:3:cax11:fsn1:arm"}, func(key string) string { return env[key] })
		require.NoError(t, err)
		cloud := sim.New(sim.Options{Quirks: s.quirks})
		provider, err := hetzner.New(config, hetzner.Options{Transport: cloud, Logger: testr.New(t)})
		require.NoError(t, err)
		defer provider.Cleanup()

		listener := bufconn.Listen(1 << 20)
		server := grpcserver.New(provider, s.server...)
		go func() { _ = server.Serve(listener) }()
		defer server.Stop()
		conn, err := grpc.NewClient("passthrough:///provider", grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
		require.NoError(t, err)
		defer conn.Close()
		test(t, harness{CloudProviderClient: pb.NewCloudProviderClient(conn), t: t, conn: conn, cloud: cloud})
	})
}

func (h harness) grow(delta int32) {
	h.t.Helper()
	_, err := h.NodeGroupIncreaseSize(h.t.Context(), &pb.ResizeRequest{Id: "web", Delta: delta})
	require.NoError(h.t, err)
}

// settle lets every launch and delete end, and starts a new loop.
func (h harness) settle() {
	h.t.Helper()
	time.Sleep(time.Minute)
	_, err := h.Refresh(h.t.Context(), empty)
	require.NoError(h.t, err)
}

func (h harness) instances() []*pb.Instance {
	h.t.Helper()
	response, err := h.NodeGroupNodes(h.t.Context(), web)
	require.NoError(h.t, err)
	return response.GetInstances()
}

func (h harness) target() int {
	h.t.Helper()
	response, err := h.NodeGroupTargetSize(h.t.Context(), web)
	require.NoError(h.t, err)
	return int(response.GetTargetSize())
}
