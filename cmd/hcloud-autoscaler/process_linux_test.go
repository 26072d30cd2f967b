package main

import (
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// process is a program that runs beside the test.
type process struct {
	*exec.Cmd
	t      testing.TB
	output string
}

func startProcess(t testing.TB, env []string, program string, args ...string) process {
	t.Helper()
	p := process{Cmd: exec.CommandContext(t.Context(), program, args...), t: t, output: filepath.Join(t.TempDir(), "output")}
	output, err := os.Create(p.output)
	require.NoError(t, err)
	defer output.Close()
	p.Stdout, p.Stderr = output, output
	p.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), "GORACE=atexit_sleep_ms=0"}, env...)
	require.NoError(t, p.Start())
	t.Cleanup(func() { _ = p.Wait() })
	return p
}

func (p process) printed() string {
	text, err := os.ReadFile(p.output)
	require.NoError(p.t, err)
	return string(text)
}

// await waits for a pattern in the output and returns its last group.
func (p process) await(pattern string) string {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(t *assert.CollectT) { assert.Regexp(t, pattern, p.printed()) }, patience, tick)
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.printed())
	return match[len(match)-1]
}

func (p process) grpcAddress() string { return p.await(`"Serving gRPC" address="(\S+)"`) }

func (p process) httpAddress() string { return p.await(`"Serving HTTP" address="(\S+)"`) }

func (p process) client(creds credentials.TransportCredentials) pb.CloudProviderClient {
	p.t.Helper()
	conn, err := grpc.NewClient(p.grpcAddress(), grpc.WithTransportCredentials(creds))
	require.NoError(p.t, err)
	p.t.Cleanup(func() { _ = conn.Close() })
	return pb.NewCloudProviderClient(conn)
}

func (p process) exitCode() int {
	p.t.Helper()
	if err := p.Wait(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(p.t, err)
	}
	return p.ProcessState.ExitCode()
}

// serveCloud puts a simulator on loopback and returns the variables that lead to it.
func serveCloud(t testing.TB, cloud *sim.Cloud) []string {
	server := httptest.NewServer(cloud)
	t.Cleanup(server.Close)
	return []string{"HCLOUD_ENDPOINT=" + server.URL + "/v1", "HCLOUD_TOKEN=" + sim.Token, "HCLOUD_IMAGE=ubuntu-24.04", "HCLOUD_CLOUD_INIT=#!/bin/sh"}
}
