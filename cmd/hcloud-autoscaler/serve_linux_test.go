package main

import (
	"encoding/json"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestServeStatusAndStop(t *testing.T) {
	t.Parallel()
	cloud := sim.New(sim.Options{})
	serve := startProcess(t, serveCloud(t, cloud), "hcloud-autoscaler", "serve", "-v=9",
		"--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0", "--nodes=0:3:cx23:fsn1:web")
	_, err := serve.client(insecure.NewCredentials()).NodeGroupIncreaseSize(t.Context(), &pb.ResizeRequest{Id: "web", Delta: 1})
	require.NoError(t, err)
	require.Eventually(t, func() bool { return len(cloud.Servers()) == 1 }, patience, tick)

	text := startProcess(t, nil, "hcloud-autoscaler", "status", "--address", serve.httpAddress())
	require.Equal(t, exitOK, text.exitCode())
	assert.Contains(t, text.printed(), "Pool web: Scaling")
	assert.Contains(t, text.printed(), cloud.Servers()[0].Name)

	document := startProcess(t, nil, "hcloud-autoscaler", "status", "--output=json", "--address", serve.httpAddress())
	require.Equal(t, exitOK, document.exitCode())
	var report status.Report
	require.NoError(t, json.Unmarshal([]byte(document.printed()), &report))
	assert.Equal(t, 1, report.Pools[0].TargetSize)

	busy := startProcess(t, nil, "hcloud-autoscaler", "serve", "--simulate", "--listen=127.0.0.1:0", "--http-listen", serve.httpAddress())
	assert.Equal(t, exitFailure, busy.exitCode())
	assert.Regexp(t, "--http-listen: .*address already in use", busy.printed())

	require.NoError(t, serve.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, exitOK, serve.exitCode())
	assert.Len(t, cloud.Servers(), 1, "a stop deletes nothing")
	assert.NotContains(t, serve.printed(), sim.Token)

	gone := startProcess(t, nil, "hcloud-autoscaler", "status", "--address", serve.httpAddress())
	assert.Equal(t, exitFailure, gone.exitCode())
	assert.Contains(t, gone.printed(), "no provider answers")
}
