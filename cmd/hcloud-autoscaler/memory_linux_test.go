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
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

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
	// workloads is nil for no access to Kubernetes.
	workloads *workloads
}

func usualLoad(servers, scrapers int, w *workloads) load {
	const pools = 50
	config := everyFeature + `  cloudInitTemplate: "#!/bin/sh\njoin --node-labels=@@labels@@\n"
  serverTypes: [cx23, cx33]
  locations: [fsn1, nbg1, hel1]
nodeConfigs:
`
	for i := range pools {
		config += fmt.Sprintf("  pool%d: {}\n", i)
	}
	return load{config, pools, servers, scrapers, w}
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
	return load{config.String(), pools, 10000, 20, &workloads{}}
}

// buildAsReleased is needed because the test binary is larger, and may have the race detector.
func buildAsReleased(t testing.TB) string {
	binary := filepath.Join(t.TempDir(), "hcloud-autoscaler")
	build := exec.CommandContext(t.Context(), "go", "build", "-tags=grpcnotrace", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(t, err, string(output))
	return binary
}

func chartLimitMiB(t *testing.T) float64 {
	file, err := os.ReadFile("../../charts/hcloud-autoscaler/values.yaml")
	require.NoError(t, err)
	var values struct {
		Provider struct{ Resources corev1.ResourceRequirements }
	}
	require.NoError(t, yaml.Unmarshal(file, &values))
	return values.Provider.Resources.Limits.Memory().AsApproximateFloat64() / (1 << 20)
}

func TestManyPodsFitTheChartsLimit(t *testing.T) {
	const pods, mostMiB = 30000, 128
	require.LessOrEqual(t, float64(mostMiB), chartLimitMiB(t))
	binary := buildAsReleased(t)
	for name, w := range map[string]workloads{
		"running":             {pods: pods, replicas: 10},
		"pending":             {pods: pods, replicas: 10, pending: true},
		"pending, all unlike": {pods: pods, replicas: 1, pending: true},
	} {
		t.Run(name, func(t *testing.T) {
			loops := 0
			peak := measureMemory(t, binary, usualLoad(1000, 1, &w), func() bool { loops++; return loops <= 5 })["VmHWM"]
			t.Logf("The peak is %.0f MiB", peak)
			require.Less(t, peak, float64(mostMiB))
		})
	}
}

// BenchmarkServeMemory reports the resident memory of the binary.
// One iteration is an autoscaler loop and the scrapes, with no pause.
func BenchmarkServeMemory(b *testing.B) {
	binary := buildAsReleased(b)
	run := func(name string, l load) {
		b.Run(name, func(b *testing.B) {
			for field, mib := range measureMemory(b, binary, l, b.Loop) {
				b.ReportMetric(mib, field+"-MiB")
			}
		})
	}
	run("servers=1000/no-kubernetes", usualLoad(1000, 1, nil))
	run("servers=1000/nodes", usualLoad(1000, 1, &workloads{}))
	for _, scrapers := range []int{1, 20} {
		run(fmt.Sprint("servers=10000/scrapers=", scrapers), usualLoad(10000, scrapers, &workloads{}))
	}
	run("largest", largestLoad())
}

// measureMemory runs autoscaler loops while loop says so, and returns fields of /proc/PID/status in MiB.
func measureMemory(t testing.TB, binary string, l load, loop func() bool) map[string]float64 {
	cloud, file := sim.New(sim.Options{}), filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(file, []byte(l.config), 0o600))
	args := []string{"serve", "--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0", "--hcloud-cluster-name=ours", "--hcloud-cluster-config-file=" + file}
	var nodes []*pb.Node
	for i := range l.pools {
		pool := fmt.Sprintf("pool%d", i)
		for range l.servers / l.pools {
			server, err := cloud.AddServer(sim.ServerSpec{Labels: map[string]string{model.PoolLabel: pool, model.ClusterLabel: "ours"}})
			require.NoError(t, err)
			nodes = append(nodes, &pb.Node{Name: server.Name, ProviderId: fmt.Sprintf("hcloud://%d", server.ID), Labels: server.Labels})
		}
	}
	var kubernetes apiServer
	if l.workloads != nil {
		kubernetes = newAPIServer(nodes, *l.workloads)
		args = append(args, "--kubeconfig="+serveKubernetes(t, kubernetes))
	}
	serve := startProcess(t, serveCloud(t, cloud), binary, args...)
	defer func() {
		if t.Failed() {
			t.Log(serve.printed())
		}
	}()
	client, httpAddress := serve.client(insecure.NewCredentials()), serve.httpAddress()
	require.Eventually(t, func() bool { // The calls keep the provider from going on standby.
		_, err := client.Refresh(t.Context(), &emptypb.Empty{})
		return err == nil && kubernetes.relisted()
	}, 3*patience, tick)

	for loop() {
		require.Equal(t, l.servers, autoscalerLoop(t, client, nodes))
		var scrapes errgroup.Group
		for range l.scrapers {
			scrapes.Go(func() error {
				return errors.Join(scrape(t.Context(), "http://"+httpAddress+"/metrics"), scrape(t.Context(), "http://"+httpAddress+"/status"))
			})
		}
		require.NoError(t, scrapes.Wait())
	}

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", serve.Process.Pid))
	require.NoError(t, err)
	mib := map[string]float64{}
	for _, field := range []string{"VmHWM", "VmRSS", "RssAnon"} {
		kib, err := strconv.Atoi(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(string(status))[1])
		require.NoError(t, err)
		mib[field] = float64(kib) / 1024
	}
	return mib
}

// autoscalerLoop makes the calls of one quiet loop and returns the number of instances.
func autoscalerLoop(t testing.TB, client pb.CloudProviderClient, nodes []*pb.Node) (instances int) {
	ctx := t.Context()
	_, err := client.Refresh(ctx, &emptypb.Empty{})
	require.NoError(t, err)
	groups, err := client.NodeGroups(ctx, &emptypb.Empty{})
	require.NoError(t, err)
	for _, group := range groups.GetNodeGroups() {
		request := &pb.GroupRequest{Id: group.GetId()}
		_, err = client.NodeGroupTargetSize(ctx, request)
		require.NoError(t, err)
		_, err = client.NodeGroupTemplateNodeInfo(ctx, request)
		require.NoError(t, err)
		listed, err := client.NodeGroupNodes(ctx, request)
		require.NoError(t, err)
		instances += len(listed.GetInstances())
	}
	for _, node := range nodes {
		found, err := client.NodeGroupForNode(ctx, &pb.NodeGroupForNodeRequest{Node: node})
		require.NoError(t, err)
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
