package cluster

import (
	"context"
	"os/exec"
)

// Command prepares a command of hcloud-autoscaler as a user would run it, with the provider's variables and the cluster's kubeconfig.
func (c *Cluster) Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...) //nolint:gosec // The test has built it.
	cmd.Env = append(c.providerEnv(), "KUBECONFIG="+c.Kubeconfig)
	return cmd
}
