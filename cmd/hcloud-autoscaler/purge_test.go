package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	blueUID  = "11111111-5a7d-4c1e-9d3a-2f8e7b6a5c4d"
	greenUID = "22222222-5a7d-4c1e-9d3a-2f8e7b6a5c4d"
)

type poolServer struct{ name, cluster, uid string }

// runInProject runs a command on a project whose servers are all in the pool web.
func runInProject(t *testing.T, servers []poolServer, args string, env ...string) (output string, exit int, left []string) {
	t.Helper()
	cloud := sim.New(sim.Options{})
	for _, s := range servers {
		labels := map[string]string{model.PoolLabel: "web", model.ClusterLabel: s.cluster, model.ClusterUIDLabel: s.uid}
		_, err := cloud.AddServer(sim.ServerSpec{Name: s.name, Labels: labels})
		require.NoError(t, err)
	}
	server := httptest.NewServer(cloud)
	defer server.Close()
	cmd := exec.CommandContext(t.Context(), "hcloud-autoscaler", strings.Fields(args)...)
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0", "HOME=" + t.TempDir(), "HCLOUD_ENDPOINT=" + server.URL + "/v1", "HCLOUD_TOKEN=" + sim.Token}
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	require.NotNil(t, cmd.ProcessState, err)
	for _, s := range cloud.Servers() {
		left = append(left, s.Name)
	}
	return string(out), cmd.ProcessState.ExitCode(), left
}

// runAtOnce overlaps more cases than t.Parallel would, since each waits 16 seconds for a delete.
func runAtOnce(t *testing.T, cases *sync.WaitGroup, name string, test func(*testing.T)) {
	t.Helper()
	cases.Go(func() { t.Run(name, test) })
}

// serveKubernetes stands in for an API server, and returns its kubeconfig.
func serveKubernetes(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL), 0o600))
	return kubeconfig
}

func TestPurgeDeletesNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	prod, old := poolServer{"a", "prod", ""}, poolServer{"old", "", ""}
	blue, green := poolServer{"blue", "prod", blueUID}, poolServer{"green", "prod", greenUID}
	for name, tc := range map[string]struct {
		servers []poolServer
		args    string
		exit    int
		says    string
	}{
		"mistyped cluster":                 {[]poolServer{prod}, "--cluster prdo", 1, `cluster "prdo"; did you mean "prod"`},
		"mistyped beside --unlabelled":     {[]poolServer{prod, old}, "--cluster prdo --pool web --unlabelled", 1, `did you mean "prod"`},
		"mistyped pool":                    {[]poolServer{prod}, "--cluster prod --pool wbe", 1, `pool "wbe"; did you mean "web"`},
		"no identity on the servers":       {[]poolServer{old}, "--cluster prod", 1, "--pool web --unlabelled"},
		"no identity, second run":          {[]poolServer{old}, "--cluster prod --ignore-not-found", 1, "--pool web --unlabelled"},
		"second run":                       {nil, "--cluster prod --ignore-not-found", 0, "Nothing to delete"},
		"second run with a neighbour":      {[]poolServer{old}, "--cluster prod --ignore-not-found --keep-unlabelled", 0, "Nothing to delete"},
		"no cluster can be told":           {[]poolServer{prod}, "--ignore-not-found", 1, "--cluster"},
		"a UID that no server has yet":     {[]poolServer{prod}, "--ignore-not-found --cluster " + blueUID, 1, `"prod"`},
		"two clusters share the name":      {[]poolServer{blue, green}, "--cluster prod", 1, "(?s)--cluster " + blueUID + ".*--cluster " + greenUID},
		"renamed":                          {[]poolServer{blue, {"before", "shop", blueUID}}, "--cluster prod", 1, `"shop".*--cluster ` + blueUID},
		"an unset variable":                {[]poolServer{green}, "--cluster prod --kubeconfig=", 2, "--kubeconfig is empty"},
		"a kubeconfig that cannot be read": {[]poolServer{green}, "--cluster prod --kubeconfig=missing", 1, "--kubeconfig: "},
		"a server could be either's":       {[]poolServer{blue, green, prod}, "--cluster " + blueUID, 1, "--pool web --unlabelled"},
	} {
		t.Run(name, func(t *testing.T) {
			output, exit, left := runInProject(t, tc.servers, "purge --yes "+tc.args)
			assert.Equal(t, tc.exit, exit, output)
			assert.Regexp(t, tc.says, output)
			assert.NotContains(t, output, "None is left")
			assert.Len(t, left, len(tc.servers))
		})
	}
}

func TestPurgeByUIDFailsWhileAnUnlabelledServerIsLeft(t *testing.T) {
	t.Parallel()
	servers := []poolServer{{"blue", "prod", blueUID}, {"unnamed", blueUID, ""}, {"green", "prod", greenUID}, {"old", "", ""}}
	output, exit, left := runInProject(t, servers, "purge --yes --cluster "+blueUID)
	assert.Equal(t, 1, exit, output)
	assert.Contains(t, output, "--pool web --unlabelled")
	assert.NotContains(t, output, "None is left")
	assert.Equal(t, []string{"green", "old"}, left)
}

func TestPurgeKeepsToTheClusterOfItsKubeconfig(t *testing.T) {
	t.Parallel()
	kubeconfig := serveKubernetes(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind":"NamespaceList","apiVersion":"v1","items":[{"metadata":{"name":"kube-system","uid":%q}}]}`, blueUID)
	}))
	var cases sync.WaitGroup
	defer cases.Wait()
	blue, green, noUID := poolServer{"blue", "prod", blueUID}, poolServer{"green", "prod", greenUID}, poolServer{"no-uid", "prod", ""}
	for name, tc := range map[string]struct {
		servers    []poolServer
		args       string
		exit       int
		says, left string
	}{
		"only the namesake has servers": {[]poolServer{green}, "", 1, "carries the UID " + blueUID, "green"},
		"second run":                    {[]poolServer{green}, "--ignore-not-found", 0, "Nothing to delete", "green"},
		"both have servers":             {[]poolServer{blue, green}, "", 0, "None is left", "green"},
		"no namesake":                   {[]poolServer{blue, noUID}, "", 0, "None is left", ""},
		"a server could be either's":    {[]poolServer{green, noUID}, "", 1, "--pool web --unlabelled", "green no-uid"},
		"that server is claimed":        {[]poolServer{green, noUID}, "--pool web --unlabelled --ignore-not-found", 0, "None is left", "green"},
		"another cluster's UID":         {[]poolServer{green, {"unnamed", greenUID, ""}}, "--cluster " + greenUID, 1, "carries the UID " + blueUID, "green unnamed"},
		"all have an earlier name":      {[]poolServer{{"before", "shop", blueUID}}, "--ignore-not-found", 1, "--cluster " + blueUID, "before"},
	} {
		runAtOnce(t, &cases, name, func(t *testing.T) {
			output, exit, left := runInProject(t, tc.servers, "purge --yes --kubeconfig "+kubeconfig+" "+tc.args, "HCLOUD_CLUSTER_NAME=prod")
			assert.Equal(t, tc.exit, exit, output)
			assert.Contains(t, output, tc.says)
			assert.Equal(t, tc.left, strings.Join(left, " "))
		})
	}
}

func TestPurgeAcceptsItsOwnAdvice(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	defer cases.Wait()
	unlabelled := []poolServer{{"old", "", ""}, {"staging", "staging", ""}}
	renamed := []poolServer{{"before", "shop", blueUID}, {"after", "prod", blueUID}}
	for name, tc := range map[string]struct {
		servers      []poolServer
		advice, left string
	}{
		"unlabelled beside another cluster": {unlabelled, `purge with (.*) if so`, "staging"},
		"renamed":                           {renamed, `purge with (.*) if the cluster was renamed`, ""},
		"cloned":                            {renamed, `add (.*) if that is a clone`, "before"},
	} {
		runAtOnce(t, &cases, name, func(t *testing.T) {
			const purge = "purge --yes --cluster prod "
			output, _, _ := runInProject(t, tc.servers, purge)
			advice := regexp.MustCompile(tc.advice).FindStringSubmatch(output)
			require.NotNil(t, advice, output)
			output, exit, left := runInProject(t, tc.servers, purge+advice[1])
			assert.Equal(t, exitOK, exit, output)
			assert.Equal(t, tc.left, strings.Join(left, " "))
		})
	}
}

func TestServersShowsClustersOfOneNameApart(t *testing.T) {
	t.Parallel()
	servers := []poolServer{{"blue", "prod", blueUID}, {"green", "prod", greenUID}}
	output, _, _ := runInProject(t, servers, "servers --cluster prod")
	assert.Regexp(t, `blue +prod \(`+blueUID+`\).*\ngreen +prod \(`+greenUID, output)
	output, _, _ = runInProject(t, servers, "servers --cluster "+blueUID)
	assert.Regexp(t, `(?s)\nblue .*\n1 server.*cluster prod \(`+greenUID+`\) +1`, output)
}
