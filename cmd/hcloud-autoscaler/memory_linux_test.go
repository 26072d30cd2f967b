package main

import (
	"context"
	"errors"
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
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

// everyFeature has each server judged by its paid hour, a cap, a schedule and the causes for a replacement.
const everyFeature = `
imagesForArch: {amd64: ubuntu-24.04}
maxMonthlyCost: 1000000
defaults:
  cloudInitTemplate: "#!/bin/sh\njoin --node-labels=@@labels@@\n"
  serverTypes: [cx23, cx33]
  locations: [fsn1, nbg1, hel1]
  placementGroups: auto
  replace: {outdated: true, maxAge: 30d}
  schedule: [{days: Mon-Fri, from: "07:00", to: "19:00", timeZone: Europe/Berlin, minSize: 3}]
`

// BenchmarkServeMemory reports the resident memory of the real binary, with servers
// in 50 pools. One iteration is an autoscaler loop and the scrapes, with no pause.
func BenchmarkServeMemory(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "hcloud-autoscaler")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(b, err, string(output))
	for _, source := range []nodeSource{noKubernetes, streamed, listed} {
		b.Run("servers=1000/"+string(source), func(b *testing.B) { measureMemory(b, binary, source, 1000, 1) })
	}
	for _, scrapers := range []int{1, 20} {
		b.Run(fmt.Sprint("servers=10000/scrapers=", scrapers), func(b *testing.B) { measureMemory(b, binary, streamed, 10000, scrapers) })
	}
}

func measureMemory(b *testing.B, binary string, source nodeSource, servers, scrapers int) {
	const pools = 50
	cloud := sim.New(sim.Options{})
	args := []string{"serve", "--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0", "--hcloud-cluster-name=ours", "--hcloud-cluster-config=" + everyFeature}
	var nodes []*pb.Node
	for i := range pools {
		pool := fmt.Sprintf("pool%d", i)
		args = append(args, "--nodes=0:1000:cx23:fsn1:"+pool)
		for range servers / pools {
			server, err := cloud.AddServer(sim.ServerSpec{Labels: map[string]string{model.PoolLabel: pool, model.ClusterLabel: "ours"}})
			require.NoError(b, err)
			nodes = append(nodes, &pb.Node{Name: server.Name, ProviderId: fmt.Sprintf("hcloud://%d", server.ID), Labels: server.Labels})
		}
	}
	kubeconfig, nodesSent := serveNodes(b, source, nodes)
	if source != noKubernetes {
		args = append(args, "--kubeconfig="+kubeconfig)
	}
	serve := startProcess(b, serveCloud(b, cloud), binary, args...)
	defer func() {
		if b.Failed() {
			b.Log(serve.printed())
		}
	}()
	client, httpAddress := serve.client(insecure.NewCredentials()), serve.httpAddress()
	require.Eventually(b, func() bool { // The first listing can outlast a call.
		_, err := client.Refresh(b.Context(), &emptypb.Empty{})
		return err == nil
	}, patience, tick)

	for b.Loop() {
		require.Equal(b, servers, autoscalerLoop(b, client, nodes))
		var scrapes errgroup.Group
		for range scrapers {
			scrapes.Go(func() error {
				return errors.Join(scrape(b.Context(), "http://"+httpAddress+"/metrics"), scrape(b.Context(), "http://"+httpAddress+"/status"))
			})
		}
		require.NoError(b, scrapes.Wait())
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
		_, _ = client.NodeGroupGetOptions(ctx, &pb.OptionsRequest{Id: found.GetNodeGroup().GetId()}) // Having none is an error.
	}
	return instances
}

func scrape(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
