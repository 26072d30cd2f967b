package serve

import (
	"context"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	"k8s.io/klog/v2/ktesting"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

const patience, tick = time.Minute, 20 * time.Millisecond

// running is Run with --simulate on free loopback ports.
type running struct {
	t                  *testing.T
	grpcAddr, httpAddr string
	logged             func() string
	stop               func() error
}

func start(t *testing.T, opts Options, env map[string]string) running {
	t.Helper()
	opts.Listen, opts.HTTPListen, opts.Simulate = "localhost:0", "127.0.0.1:0", true
	log := ktesting.NewLogger(ktesting.NopTL{}, ktesting.NewConfig(ktesting.BufferLogs(true)))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- Run(ctx, opts, func(key string) string { return env[key] }, log) }()
	r := running{t: t, logged: log.GetSink().(ktesting.Underlier).GetBuffer().String}
	r.stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	t.Cleanup(func() { assert.NoError(t, r.stop()) })
	r.grpcAddr, r.httpAddr = r.awaitLog(`Serving gRPC address="(\S+)"`)[1], r.awaitLog(`Serving HTTP address="(\S+)"`)[1]
	return r
}

func (r running) awaitLog(pattern string) []string {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(t *assert.CollectT) { assert.Regexp(t, pattern, r.logged()) }, patience, tick)
	return regexp.MustCompile(pattern).FindStringSubmatch(r.logged())
}

func (r running) client(creds credentials.TransportCredentials) pb.CloudProviderClient {
	r.t.Helper()
	conn, err := grpc.NewClient(r.grpcAddr, grpc.WithTransportCredentials(creds))
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	return pb.NewCloudProviderClient(conn)
}

func (r running) get(path string) string {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, "http://"+r.httpAddr+path, nil)
	require.NoError(r.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(r.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	require.Equal(r.t, http.StatusOK, response.StatusCode, path)
	return string(body)
}

// writeFile replaces a file at once, so that no reader sees half of it.
func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path+".new", []byte(content), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
	return path
}

func TestAStandbyIsReadyAndOnlyGRPCWakesIt(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, nil)
	assert.Equal(t, "ok\n", r.get("/healthz"))
	assert.Equal(t, "ok\n", r.get("/readyz"))
	assert.Regexp(t, `"active": ?false`, r.get("/status"))
	metrics := r.get("/metrics")
	assert.Contains(t, metrics, "\nhcloud_autoscaler_active 0\n")
	assert.Contains(t, metrics, "\ngo_goroutines ")
	assert.NotContains(t, metrics, "hcloud_api_requests_total")

	groups, err := r.client(insecure.NewCredentials()).NodeGroups(t.Context(), &emptypb.Empty{})
	require.NoError(t, err)
	assert.Len(t, groups.GetNodeGroups(), len(samplePools))
	assert.Regexp(t, `"active": ?true`, r.get("/status"))
	assert.Contains(t, r.get("/metrics"), "hcloud_api_requests_total")
}

func TestStopDoesNotWaitForABlockingScaleUp(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, map[string]string{"HCLOUD_SCALE_UP_MODE": "blocking"})
	client := r.client(insecure.NewCredentials())
	answered := make(chan error, 1)
	go func() {
		_, err := client.NodeGroupIncreaseSize(t.Context(), &pb.ResizeRequest{Id: "amd64", Delta: 1})
		answered <- err
	}()
	require.Eventually(t, func() bool { return strings.Contains(r.get("/status"), `"creating"`) }, patience, tick)

	require.NoError(t, r.stop())
	require.Error(t, <-answered, "the call was cut short, not left to succeed")
}

func TestSimulateProvidesWhatTheConfigNames(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, map[string]string{
		"HCLOUD_TOKEN_FILE": "/no/such/file", "HCLOUD_ENDPOINT": "not read",
		"HCLOUD_NETWORK": "4711", "HCLOUD_FIREWALL": "4712", "HCLOUD_SSH_KEY": "admin",
		"HCLOUD_CLUSTER_CONFIG": `
defaults: {maxSize: 1, serverType: cx23, location: fsn1, cloudInit: "#!/bin/sh"}
nodeConfigs:
  id: {imagesForArch: {amd64: "123456"}, subnetIPRange: 10.1.0.0/24}
  name: {imagesForArch: {amd64: rocky-9}, firewalls: [edge], placementGroup: spread}
  selector: {imagesForArch: {arm64: "os=talos,cluster=a"}, serverType: cax11}
`,
	})
	client := r.client(insecure.NewCredentials())
	for _, pool := range []string{"id", "name", "selector"} {
		_, err := client.NodeGroupIncreaseSize(t.Context(), &pb.ResizeRequest{Id: pool, Delta: 1})
		require.NoError(t, err, pool)
	}
	assert.Regexp(t, `"findings": ?\[\]`, r.get("/status"))
}
