package main

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/selfsigned"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func startDropIn(t *testing.T, env []string, args ...string) process {
	t.Helper()
	env = append(append(serveCloud(t, sim.New(sim.Options{})), "HCLOUD_AUTOSCALER_HTTP_LISTEN=127.0.0.1:0"), env...)
	return startProcess(t, env, "cluster-autoscaler", append([]string{"--cloud-provider=hetzner", "--nodes=0:3:cx23:fsn1:web", "--address=127.0.0.1:0"}, args...)...)
}

// stockPID waits until the stand-in has reached the provider.
func (p process) stockPID() int {
	p.await(`(?m)^waiting$`)
	pid, err := strconv.Atoi(p.await(`pid: (\d+)`))
	require.NoError(p.t, err)
	return pid
}

func TestDropInRunsTheStockBinaryAgainstItself(t *testing.T) {
	t.Parallel()
	p := startDropIn(t, []string{"STOCK_EXIT=7", "POD_NAMESPACE=ca"},
		"--expander", "least-waste", "--nodes", "0:1:CAX11:FSN1:arm", "--cloud-config=/old", "--user-agent=two words", "--kubeconfig=/missing")
	assert.Equal(t, 7, p.exitCode())
	out := p.printed()
	assert.Contains(t, out, "args: --cloud-provider=externalgrpc|--cloud-config=/proc/self/fd/3|--address=127.0.0.1:0|--expander|least-waste|--user-agent=two words|--kubeconfig=/missing|")
	assert.Contains(t, out, "|--expander=grpc,least-waste|--grpc-expander-url=127.0.0.1:")
	assert.Contains(t, out, "group: web\n")
	assert.Contains(t, out, "group: arm\n")
	assert.Contains(t, out, "grpc_timeout: 15s\n")
	assert.Regexp(t, `without access to Kubernetes.*/missing`, out)
	assert.Contains(t, out, "env: POD_NAMESPACE\n")
	assert.NotContains(t, out, "env: HCLOUD_")
}

func TestDropInRaisesTheTimeoutWhenBlocking(t *testing.T) {
	t.Parallel()
	p := startDropIn(t, []string{"STOCK_EXIT=0", "HCLOUD_SCALE_UP_MODE=blocking", "HCLOUD_SERVER_CREATION_TIMEOUT=15"})
	assert.Equal(t, 0, p.exitCode())
	assert.Contains(t, p.printed(), "grpc_timeout: 17m0s\n")
}

func TestDropInPassesSignalsOnAndStopsLast(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		p := startDropIn(t, nil)
		p.stockPID()
		require.NoError(t, p.Process.Signal(signal))
		assert.Equal(t, 40+int(signal), p.exitCode(), p.printed())
	}
}

func TestDropInEndsWhenTheStockBinaryIsKilled(t *testing.T) {
	t.Parallel()
	p := startDropIn(t, nil)
	require.NoError(t, syscall.Kill(p.stockPID(), syscall.SIGKILL))
	assert.Equal(t, 128+9, p.exitCode())
}

func TestTheStockBinaryEndsWhenTheDropInIsKilled(t *testing.T) {
	t.Parallel()
	p := startDropIn(t, nil)
	pid := p.stockPID()
	require.NoError(t, p.Process.Kill())
	require.Eventually(t, func() bool {
		// An orphan stays a zombie where process 1 reaps nothing.
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z ")
	}, patience, tick)
}

func TestDropInAnswersOnlyItsChild(t *testing.T) {
	t.Parallel()
	p := startDropIn(t, nil)
	p.stockPID()
	assert.Regexp(t, `^127\.0\.0\.1:`, p.grpcAddress())
	other, err := selfsigned.New("cluster-autoscaler")
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(other.Cert, other.Key)
	require.NoError(t, err)
	for name, creds := range map[string]credentials.TransportCredentials{
		"plaintext":           insecure.NewCredentials(),
		"no certificate":      credentials.NewTLS(&tls.Config{InsecureSkipVerify: true}),
		"another certificate": credentials.NewTLS(&tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{pair}}),
	} {
		_, err := p.client(creds).NodeGroups(t.Context(), &emptypb.Empty{})
		require.Error(t, err, name)
	}
}

func TestDropInWaitsOutABusyHTTPPort(t *testing.T) {
	t.Parallel()
	holder, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer holder.Close()
	p := startDropIn(t, []string{"HCLOUD_AUTOSCALER_HTTP_LISTEN=" + holder.Addr().String()})
	p.stockPID()
	p.await("until the port is free")

	require.NoError(t, holder.Close())
	status := startProcess(t, nil, "cluster-autoscaler", "status", "--address", p.httpAddress())
	assert.Equal(t, exitOK, status.exitCode())
	assert.Contains(t, status.printed(), "Pool web")
}

func TestDropInLeavesTheAutoscalerItsPort(t *testing.T) {
	t.Parallel()
	p := startDropIn(t, []string{"STOCK_EXIT=0", "HCLOUD_AUTOSCALER_HTTP_LISTEN=127.0.0.1:8085"}, "--address=127.0.0.1:8085")
	assert.Equal(t, 0, p.exitCode())
	assert.Contains(t, p.printed(), "the port is the autoscaler's")
	assert.NotContains(t, p.printed(), "Serving HTTP")
}

func TestDropInLooksForTheStockBinaryBesideItself(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	link := filepath.Join(t.TempDir(), "cluster-autoscaler")
	require.NoError(t, os.Symlink(self, link))
	// TestMain strips the directory from argv[0].
	path := []string{"PATH=" + filepath.Dir(link)}
	alone := startProcess(t, path, link, "--help")
	assert.Equal(t, exitFailure, alone.exitCode())
	assert.Contains(t, alone.printed(), "must be in the same directory as this program, under the name cluster-autoscaler.stock")

	stock, err := exec.LookPath("cluster-autoscaler.stock")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(stock, link+".stock"))
	paired := startProcess(t, path, link, "--help")
	assert.Equal(t, exitOK, paired.exitCode())
	assert.Contains(t, paired.printed(), fmt.Sprintf("pid: %d\nargs: --help\n", paired.Process.Pid))
}
