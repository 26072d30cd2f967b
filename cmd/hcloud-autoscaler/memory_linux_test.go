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
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// everyFeature has each server judged by its paid hour, a cap, a schedule and the causes for a replacement.
const everyFeature = `
imagesForArch: {amd64: ubuntu-24.04}
maxMonthlyCost: 1000000
defaults:
  maxSize: 1000
  placementGroups: auto
  replace: {outdated: true, maxAge: 30d}
  schedule: [{days: Mon-Fri, from: "07:00", to: "19:00", timeZone: Europe/Berlin, minSize: 3}]
`

// load is what the provider has to hold and to answer.
type load struct {
	config                   string
	pools, servers, scrapers int
	source                   nodeSource
}

func usualLoad(servers, scrapers int, source nodeSource) load {
	const pools = 50
	config := everyFeature + `  cloudInitTemplate: "#!/bin/sh\njoin --node-labels=@@labels@@\n"
  serverTypes: [cx23, cx33]
  locations: [fsn1, nbg1, hel1]
nodeConfigs:
`
	for i := range pools {
		config += fmt.Sprintf("  pool%d: {}\n", i)
	}
	return load{config, pools, servers, scrapers, source}
}

// largestLoad is close to every limit of the config at once.
func largestLoad() load {
	const pools = 1000
	var config strings.Builder
	config.WriteString(everyFeature + "  serverTypes: [cx23, cx33, cx43, cx53, cpx22]\n  locations: [fsn1, nbg1]\n")
	fmt.Fprintf(&config, "  cloudInitTemplate: %q\n  labels:\n", "#!/bin/sh\n"+strings.Repeat("echo @@pool@@ @@serverType@@\n", 20)+strings.Repeat("echo 0123456789\n", 1000))
	for i := range 48 {
		fmt.Fprintf(&config, "    k%016d: v%016d\n", i, i)
	}
	config.WriteString("nodeConfigs:\n")
	for pool := range pools {
		fmt.Fprintf(&config, "  pool%d:\n    serverLabels:\n", pool)
		for i := range 22 {
			fmt.Fprintf(&config, "      k%050d.example/%055d: v%056d\n", pool, i, pool)
		}
	}
	return load{config.String(), pools, 10000, 20, streamed}
}

// BenchmarkServeMemory reports the resident memory of the binary, built as for a release.
// One iteration is an autoscaler loop and the scrapes, with no pause.
func BenchmarkServeMemory(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "hcloud-autoscaler")
	build := exec.CommandContext(b.Context(), "go", "build", "-tags=grpcnotrace", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(b, err, string(output))
	for _, source := range []nodeSource{noKubernetes, streamed, listed} {
		b.Run("servers=1000/"+string(source), func(b *testing.B) { measureMemory(b, binary, usualLoad(1000, 1, source)) })
	}
	for _, scrapers := range []int{1, 20} {
		b.Run(fmt.Sprint("servers=10000/scrapers=", scrapers), func(b *testing.B) { measureMemory(b, binary, usualLoad(10000, scrapers, streamed)) })
	}
	b.Run("largest", func(b *testing.B) { measureMemory(b, binary, largestLoad()) })
}

func measureMemory(b *testing.B, binary string, l load) {
	cloud, file := sim.New(sim.Options{}), filepath.Join(b.TempDir(), "config.yaml")
	require.NoError(b, os.WriteFile(file, []byte(l.config), 0o600))
	args := []string{"serve", "--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0", "--hcloud-cluster-name=ours", "--hcloud-cluster-config-file=" + file}
	var nodes []*pb.Node
	for i := range l.pools {
		pool := fmt.Sprintf("pool%d", i)
		for range l.servers / l.pools {
			server, err := cloud.AddServer(sim.ServerSpec{Labels: map[string]string{model.PoolLabel: pool, model.ClusterLabel: "ours"}})
			require.NoError(b, err)
			nodes = append(nodes, &pb.Node{Name: server.Name, ProviderId: fmt.Sprintf("hcloud://%d", server.ID), Labels: server.Labels})
		}
	}
	kubeconfig, nodesSent := serveNodes(b, l.source, nodes)
	if l.source != noKubernetes {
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
		require.Equal(b, l.servers, autoscalerLoop(b, client, nodes))
		var scrapes errgroup.Group
		for range l.scrapers {
			scrapes.Go(func() error {
				return errors.Join(scrape(b.Context(), "http://"+httpAddress+"/metrics"), scrape(b.Context(), "http://"+httpAddress+"/status"))
			})
		}
		require.NoError(b, scrapes.Wait())
	}
	if l.source != noKubernetes {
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
