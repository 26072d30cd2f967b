package main

import (
	"encoding/json"
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// checkResult is the command's JSON, and also what a sample expects of it.
type checkResult struct {
	Exit     int
	Online   bool
	Pools    []map[string]any
	Findings []checkFinding
}

type checkFinding struct {
	Severity, Code, Pool, Message string
	Mentions                      []string
}

func runCheck(t *testing.T, dir string, env []string, args ...string) checkResult {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "hcloud-autoscaler", append([]string{"check", "--output=json"}, args...)...)
	cmd.Dir, cmd.Env = dir, append([]string{"GORACE=atexit_sleep_ms=0"}, env...)
	out, err := cmd.Output()
	var result checkResult
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		result.Exit = exit.ExitCode()
	} else {
		require.NoError(t, err)
	}
	require.NoError(t, json.Unmarshal(out, &result), "%s", out)
	return result
}

func fieldsOfFile(t *testing.T, path string) []string {
	t.Helper()
	data, err := os.ReadFile(path)
	if !errors.Is(err, os.ErrNotExist) {
		require.NoError(t, err)
	}
	return strings.Fields(string(data))
}

func decodeFile(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, into))
}

// The samples have the shapes that installers and people send. Their expected
// results are model-labelled, and allow further fields and warnings.
func TestCheckSamples(t *testing.T) {
	t.Parallel()
	expectations, err := filepath.Glob("testdata/check/*/expect.json")
	require.NoError(t, err)
	require.NotEmpty(t, expectations)
	for _, path := range expectations {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			var want checkResult
			var variables map[string]string
			decodeFile(t, path, &want)
			decodeFile(t, filepath.Join(dir, "env.json"), &variables)
			env, args := []string{}, []string{"--offline"}
			for name, value := range variables {
				env = append(env, name+"="+value)
			}
			for _, value := range fieldsOfFile(t, filepath.Join(dir, "nodes")) {
				args = append(args, "--nodes="+value)
			}

			got := runCheck(t, dir, env, args...)

			assert.Equal(t, want.Exit, got.Exit)
			for _, pool := range want.Pools {
				i := slices.IndexFunc(got.Pools, func(p map[string]any) bool { return p["name"] == pool["name"] })
				require.GreaterOrEqual(t, i, 0, "pool %s is missing: %+v", pool["name"], got.Findings)
				assert.Subset(t, got.Pools[i], pool)
			}
			rest := got.Findings
			for _, finding := range want.Findings {
				i := slices.IndexFunc(rest, finding.matches)
				require.GreaterOrEqual(t, i, 0, "%+v is not among %+v", finding, rest)
				rest = slices.Delete(rest, i, i+1)
			}
			for _, finding := range rest {
				assert.Equal(t, "warning", finding.Severity, finding.Message)
			}
		})
	}
}

func (want checkFinding) matches(got checkFinding) bool {
	return want.Severity == got.Severity && want.Code == got.Code && (want.Pool == "" || want.Pool == got.Pool) &&
		!slices.ContainsFunc(want.Mentions, func(s string) bool { return !strings.Contains(got.Message, s) })
}

const examplesDir = "../../examples/config"

func checkExample(t *testing.T, name string, env []string, args ...string) checkResult {
	t.Helper()
	dir := filepath.Join(examplesDir, name)
	return runCheck(t, dir, append(env, fieldsOfFile(t, filepath.Join(dir, "env"))...), append(args, fieldsOfFile(t, filepath.Join(dir, "flags"))...)...)
}

func TestCheckPassesEveryExample(t *testing.T) {
	t.Parallel()
	cloud := sim.New(sim.Options{})
	cloud.AddFirewall("example")
	cloud.AddSSHKey("example")
	server := httptest.NewServer(cloud)
	defer server.Close()

	entries, err := os.ReadDir(examplesDir)
	require.NoError(t, err)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() })
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			offline := checkExample(t, entry.Name(), nil, "--offline")
			online := checkExample(t, entry.Name(), []string{"HCLOUD_ENDPOINT=" + server.URL + "/v1", "HCLOUD_TOKEN=" + sim.Token})
			assert.True(t, online.Online)
			for _, result := range []checkResult{offline, online} {
				assert.Zero(t, result.Exit)
				assert.NotEmpty(t, result.Pools)
				assert.Empty(t, result.Findings)
			}
		})
	}
}

func TestLegacyExampleEqualsItsConversion(t *testing.T) {
	t.Parallel()
	legacy := checkExample(t, "legacy", nil, "--offline")
	assert.Equal(t, legacy, checkExample(t, "legacy-converted", nil, "--offline"))

	readable, err := os.ReadFile(filepath.Join(examplesDir, "legacy", "user-data.yaml"))
	require.NoError(t, err)
	plain := runCheck(t, ".", []string{"HCLOUD_CLOUD_INIT=" + string(readable)}, "--offline", "--nodes=0:1:cx23:fsn1:a")
	assert.Equal(t, plain.Pools[0]["userDataSHA256"], legacy.Pools[0]["userDataSHA256"], "env is out of step with user-data.yaml")
}
