package realnode

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
)

// toolsVariable names a folder with containerd, ctr, the runc shim, runc, a static busybox and the CNI plugins.
const toolsVariable = "E2E_NODE_TOOLS"

// probe uses, in namespaces of its own, each kind of mount and link that a node needs.
const probe = `set -e
mount -t proc proc /proc
mount -t sysfs sysfs /run
mount -t cgroup2 cgroup2 /run
ip link add name probe type bridge
ip link add type veth
: </dev/kmsg`

// Missing returns an error that says why this machine cannot run a node, or nil.
func Missing() error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("a real kubelet needs root on Linux")
	}
	tools, _, err := findPrograms()
	if err != nil {
		return err
	}
	if err := probeKernel(tools); err != nil {
		return fmt.Errorf("the kernel does not allow a node in namespaces of its own: %w", err)
	}
	return nil
}

func findPrograms() (tools, kubelet string, err error) {
	if tools = os.Getenv(toolsVariable); !filepath.IsAbs(tools) {
		return "", "", fmt.Errorf("%s is not the full path of a folder with containerd (install_tools in .ci/tools.sh sets it)", toolsVariable)
	}
	if _, err := exec.LookPath(filepath.Join(tools, "containerd")); err != nil {
		return "", "", fmt.Errorf("%s: %w", toolsVariable, err)
	}
	kubelet, err = exec.LookPath("kubelet")
	return tools, kubelet, err
}

func probeKernel(tools string) (err error) {
	log, err := os.CreateTemp("", "e2e-node-probe-")
	if err != nil {
		return err
	}
	defer os.Remove(log.Name())
	defer log.Close()
	group, err := newCgroup()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, group.remove()) }()
	shell, err := startInNamespaces(group, process.Spec{Path: filepath.Join(tools, "busybox"), Args: []string{"sh", "-c", probe}, Log: log.Name()})
	if err != nil {
		return err
	}
	if shell.ExitCode() != 0 {
		return errors.New(strings.TrimSpace(shell.Output()))
	}
	return nil
}
