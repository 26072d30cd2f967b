package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

// BenchmarkServeMemory reports the resident memory of the real binary with 1,000
// servers in 50 pools. One iteration is an autoscaler loop and a scrape, with no
// pause. Run it with -benchtime=90s to include a second listing.
func BenchmarkServeMemory(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "hcloud-autoscaler")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(b, err, string(output))
	for _, source := range []nodeSource{noKubernetes, streamed, listed} {
		b.Run(string(source), func(b *testing.B) { measureMemory(b, binary, source) })
	}
}

func measureMemory(b *testing.B, binary string, source nodeSource) {
	const pools, poolSize = 50, 20
	cloud := sim.New(sim.Options{})
	args := []string{"serve", "--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0"}
	var nodes []*pb.Node
	for i := range pools {
		pool := fmt.Sprintf("pool%d", i)
		args = append(args, "--nodes=0:100:cx23:fsn1:"+pool)
		for range poolSize {
			server, err := cloud.AddServer(sim.ServerSpec{Labels: map[string]string{model.PoolLabel: pool}})
			require.NoError(b, err)
			nodes = append(nodes, &pb.Node{Name: server.Name, ProviderId: fmt.Sprintf("hcloud://%d", server.ID), Labels: server.Labels})
		}
	}
	kubeconfig, nodesSent := serveNodes(b, source, nodes)
	if source != noKubernetes {
		args = append(args, "--kubeconfig="+kubeconfig)
	}
	serve := startProcess(b, serveCloud(b, cloud), binary, args...)
	client, httpAddress := serve.client(insecure.NewCredentials()), serve.httpAddress()

	for b.Loop() {
		require.Equal(b, pools*poolSize, autoscalerLoop(b, client, nodes))
		scrape(b, "http://"+httpAddress+"/metrics")
		scrape(b, "http://"+httpAddress+"/status")
	}
	if source != noKubernetes {
		require.Eventually(b, nodesSent, patience, tick)
	}

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", serve.Process.Pid))
	require.NoError(b, err)
	for _, field := range []string{"VmHWM", "VmRSS", "RssAnon"} {
		kib, err := strconv.Atoi(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(string(status))[1])
		require.NoError(b, err)
		b.ReportMetric(float64(kib)/1024, field+"-MiB")
	}
}

// autoscalerLoop makes the calls of one quiet loop and returns the number of instances.
func autoscalerLoop(b *testing.B, client pb.CloudProviderClient, nodes []*pb.Node) (instances int) {
	ctx := b.Context()
	_, err := client.Refresh(ctx, &emptypb.Empty{})
	require.NoError(b, err)
	groups, err := client.NodeGroups(ctx, &emptypb.Empty{})
	require.NoError(b, err)
	for _, group := range groups.GetNodeGroups() {
		request := &pb.GroupRequest{Id: group.GetId()}
		_, err = client.NodeGroupTargetSize(ctx, request)
		require.NoError(b, err)
		_, err = client.NodeGroupTemplateNodeInfo(ctx, request)
		require.NoError(b, err)
		listed, err := client.NodeGroupNodes(ctx, request)
		require.NoError(b, err)
		instances += len(listed.GetInstances())
	}
	for _, node := range nodes {
		found, err := client.NodeGroupForNode(ctx, &pb.NodeGroupForNodeRequest{Node: node})
		require.NoError(b, err)
		_, err = client.NodeGroupGetOptions(ctx, &pb.OptionsRequest{Id: found.GetNodeGroup().GetId()})
		require.ErrorContains(b, err, "Unimplemented")
	}
	return instances
}

func scrape(b *testing.B, url string) {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil)
	require.NoError(b, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(b, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	require.NoError(b, err)
	require.Equal(b, http.StatusOK, response.StatusCode)
}
