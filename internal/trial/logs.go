package trial

import (
	"context"
	"net/netip"
	"os/exec"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// readLogs names the units under which kubeadm, k3s and RKE2 run the kubelet.
	readLogs = "tail -v -n 40 /var/log/cloud-init-output.log; echo; echo The kubelet:; journalctl --no-pager -n 40 -u kubelet -u k3s-agent -u rke2-agent"
	sshTime  = time.Minute
)

// sshOptions accept any host key and store none: the server is new, and its address may have been another's.
var sshOptions = []string{"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"}

// address is the one by which the server is best reached from outside.
func (t *Trial) address() netip.Addr {
	switch {
	case t.server.IPv4.IsValid():
		return t.server.IPv4
	case t.server.IPv6.IsValid():
		return t.server.IPv6.Next() // Hetzner names the network, and gives the server its first address.
	}
	return t.server.PrivateIP
}

func (t *Trial) hasLogs() bool { return t.server.Status == model.Running && !t.simulated }

func (t *Trial) sshTarget() string { return "root@" + t.address().String() }

func (t *Trial) sshCommand() string {
	return "ssh " + strings.Join(sshOptions, " ") + " " + t.sshTarget() + " '" + readLogs + "'"
}

// showLogs prints the end of the logs of cloud-init and the kubelet, or the command that reads them.
func (t *Trial) showLogs(ctx context.Context) {
	t.say("")
	if !t.SSH {
		t.say("With --ssh, the trial shows the server's logs. This reads them from a server that --keep has left:")
		t.say("  %s", t.sshCommand())
		return
	}
	ctx, cancel := context.WithTimeout(ctx, sshTime)
	defer cancel()
	args := append([]string{"-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "LogLevel=ERROR"}, sshOptions...)
	ssh := exec.CommandContext(ctx, "ssh", append(args, t.sshTarget(), readLogs)...) //nolint:gosec // The target is a parsed address.
	ssh.WaitDelay = time.Second                                                      // A ProxyCommand may hold the pipe open.
	output, err := ssh.CombinedOutput()
	t.say("The end of the server's logs. Likely secrets are hidden, but read it before you share it:")
	for line := range strings.Lines(t.hideSecrets(string(output))) {
		t.say("  | %s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", " "))
	}
	if err != nil {
		t.say("ssh has failed (%v). It needs a key of the pool's in your agent or ssh config, and a way to port 22:", err)
		t.say("  %s", t.sshCommand())
	}
}
