package e2e_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/controlplane"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// installation is what an installer puts into the autoscaler's container.
type installation struct {
	args, env       []string
	image, userData string
}

// projectIDs are the resources of a cluster named shop.
type projectIDs struct{ network, firewall, sshKey, snapshot int64 }

const installerUserData = "#cloud-config\nruncmd: [/etc/init-0.sh]\n"

func hetznerK3s(projectIDs) installation {
	return installation{
		args: []string{
			"--cloud-provider=hetzner", "--enforce-node-group-min-size", "--nodes=1:5:CX23:FSN1:shop-work",
			"--scan-interval=10s", "--scale-down-delay-after-add=10m", "--scale-down-delay-after-delete=10s",
			"--scale-down-delay-after-failure=3m", "--max-node-provision-time=15m",
		},
		env:      []string{"HCLOUD_FIREWALL=shop", "HCLOUD_SSH_KEY=shop", "HCLOUD_NETWORK=shop", "HCLOUD_PUBLIC_IPV4=true", "HCLOUD_PUBLIC_IPV6=true"},
		image:    "ubuntu-24.04",
		userData: installerUserData,
	}
}

func kubeHetzner(ids projectIDs) installation {
	return installation{
		args: []string{
			"--v=4", "--logtostderr=true", "--stderrthreshold=INFO", "--cloud-provider=hetzner",
			"--leader-elect-resource-name=cluster-autoscaler", "--status-config-map-name=cluster-autoscaler-status",
			"--nodes=0:5:cx23:fsn1:shop-work",
		},
		env: []string{
			"HCLOUD_CLOUD_INIT=", fmt.Sprint("HCLOUD_SSH_KEY=", ids.sshKey), fmt.Sprint("HCLOUD_IMAGE=", ids.snapshot),
			fmt.Sprint("HCLOUD_NETWORK=", ids.network), fmt.Sprint("HCLOUD_FIREWALL=", ids.firewall),
			"HCLOUD_PUBLIC_IPV4=true", "HCLOUD_PUBLIC_IPV6=true", "HCLOUD_SERVER_CREATION_TIMEOUT=15",
		},
		image:    fmt.Sprint(ids.snapshot),
		userData: base64.StdEncoding.EncodeToString([]byte(installerUserData)),
	}
}

func TestDropInUnderAnInstallersCommand(t *testing.T) {
	t.Parallel()
	for name, install := range map[string]func(projectIDs) installation{"hetzner-k3s": hetznerK3s, "kube-hetzner": kubeHetzner} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := dropInDir(t)
			c, err := cluster.Start(t.Context(), t.TempDir(), cluster.Config{})
			require.NoError(t, err)
			t.Cleanup(c.Stop)
			ids := projectIDs{firewall: c.Cloud.AddFirewall("shop"), sshKey: c.Cloud.AddSSHKey("shop"), snapshot: c.Cloud.AddImage(sim.Image{})}
			ids.network, err = c.Cloud.AddNetwork(sim.Network{Name: "shop"})
			require.NoError(t, err)
			installed := install(ids)
			dropIn := startDropIn(t, c, dir, installed)

			s := scene{Cluster: c, t: t}
			s.await("the first loop", func() bool { return dropIn.Exited() || c.AutoscalerStatus() != "" })
			require.False(t, dropIn.Exited())
			s.place(cluster.AnyPool, 3)

			require.Len(t, c.Bought("shop-work"), 3)
			for _, server := range c.Servers("shop-work") {
				assert.Equal(t, installed.userData, server.UserData)
				assert.Equal(t, []int64{ids.firewall}, server.Firewalls)
				assert.Equal(t, []int64{ids.sshKey}, server.SSHKeys)
				require.Len(t, server.Networks, 1)
				assert.Equal(t, ids.network, server.Networks[0].Network)
			}
			dropIn.Stop()
			assert.Zero(t, dropIn.ExitCode())
			assert.Len(t, c.Servers("shop-work"), 3, "a stop deletes nothing")
			assert.NotContains(t, dropIn.Output(), "without access to Kubernetes")
			assert.NotContains(t, dropIn.Output(), sim.Token)
		})
	}
}

// dropInDir lays the two binaries out as in the drop-in image, or skips the test.
func dropInDir(t *testing.T) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("there is no drop-in binary for " + runtime.GOOS)
	}
	stock, err := exec.LookPath(binaryFromEnv(t, "E2E_AUTOSCALER"))
	require.NoError(t, err)
	stock, err = filepath.Abs(stock)
	require.NoError(t, err)
	if err := controlplane.Missing(); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	require.NoError(t, os.Symlink(providerBinary(t), filepath.Join(dir, "cluster-autoscaler")))
	require.NoError(t, os.Symlink(stock, filepath.Join(dir, "cluster-autoscaler.stock")))
	return dir
}

// startDropIn adds only what a pod would supply: the way to the API server and
// to Hetzner, and ports of its own.
func startDropIn(t *testing.T, c *cluster.Cluster, dir string, installed installation) *process.Process {
	t.Helper()
	config := filepath.Join(dir, "config.json")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil,
		`{"imagesForArch":{"arm64":%[1]q,"amd64":%[1]q},"nodeConfigs":{"shop-work":{"cloudInit":%[2]q,"labels":{},"taints":[]}}}`,
		installed.image, installed.userData), 0o600))
	dropIn, err := process.Start(process.Spec{
		Path: "./cluster-autoscaler",
		Dir:  dir,
		Log:  filepath.Join(dir, "log"),
		Args: slices.Concat(installed.args, []string{"--kubeconfig=" + c.Kubeconfig, "--address=" + process.FreeAddress().String()}),
		Env: slices.Concat(installed.env, []string{
			"HCLOUD_TOKEN=" + sim.Token, "HCLOUD_CLUSTER_CONFIG_FILE=" + config,
			"HCLOUD_ENDPOINT=" + c.Endpoint, "HCLOUD_AUTOSCALER_HTTP_LISTEN=127.0.0.1:0",
		}),
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		dropIn.Kill()
		if t.Failed() {
			t.Log(c.Describe(), dropIn.Tail(60))
		}
	})
	return dropIn
}
