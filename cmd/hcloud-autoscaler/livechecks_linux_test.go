package main

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func liveChecksOn(t *testing.T, cloud *sim.Cloud, args string) *exec.Cmd {
	t.Helper()
	server := httptest.NewServer(cloud)
	t.Cleanup(server.Close)
	cmd := exec.CommandContext(t.Context(), "hcloud-autoscaler", strings.Fields("live-checks "+args)...)
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0", "CI=true", "HCLOUD_ENDPOINT=" + server.URL + "/v1", "HCLOUD_TOKEN=" + sim.Token}
	return cmd
}

func TestLiveChecksSendNothingOnWrongUsage(t *testing.T) {
	t.Parallel()
	for args, message := range map[string]string{
		"":                         "up to 15 servers",
		"--spend=false":            "add --spend",
		"--spend --timeout=2h":     "at most 45m",
		"--spend --max-servers=-1": "negative",
		"--spend --clean-up":       "none of the others",
	} {
		cloud := sim.New(sim.Options{})
		cmd := liveChecksOn(t, cloud, args)
		out, _ := cmd.CombinedOutput()
		assert.Equal(t, exitUsage, cmd.ProcessState.ExitCode(), args)
		assert.Contains(t, string(out), message)
		assert.Empty(t, cloud.Requests(), args)
	}
}

// The guard is tested without a client, so that a fault in it reaches nobody.
func TestLiveChecksStayOnLoopbackInCI(t *testing.T) {
	t.Parallel()
	inCI := func(name string) string { return map[string]string{"CI": "true"}[name] }
	for _, endpoint := range []string{"", sim.Endpoint, "https://127.0.0.1.invalid/v1"} {
		require.Error(t, refuseInCI(inCI, endpoint), endpoint)
		require.NoError(t, refuseInCI(func(string) string { return "" }, endpoint), endpoint)
	}
	require.NoError(t, refuseInCI(inCI, "http://127.0.0.1:8080/v1"))
}

// Ctrl-C also ends a program such as tee, so the log's pipe closes with it.
func TestLiveChecksCleanUpAfterCtrlC(t *testing.T) {
	t.Parallel()
	cloud := sim.New(sim.Options{})
	cmd := liveChecksOn(t, cloud, "--spend")
	logReader, logWriter, err := os.Pipe()
	require.NoError(t, err)
	defer logWriter.Close()
	var report strings.Builder
	cmd.Stdout, cmd.Stderr = &report, logWriter
	require.NoError(t, cmd.Start())

	require.Eventually(t, func() bool { return len(cloud.Servers()) > 0 }, patience, tick)
	require.NoError(t, logReader.Close())
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Eventually(t, func() bool { return len(cloud.Deletions()) > 0 }, patience, tick)
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Error(t, cmd.Wait())

	assert.Equal(t, exitFailure, cmd.ProcessState.ExitCode())
	assert.Empty(t, cloud.Servers())
	assert.Contains(t, report.String(), "the run was interrupted")
	assert.Contains(t, report.String(), "Nothing is left in the project")
}
