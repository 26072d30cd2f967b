package realnode

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"
)

// A node's first process is the program that called Start, and it branches off here, before its main.
func init() {
	if encoded := os.Getenv(settingsVariable); encoded != "" && os.Getpid() == 1 {
		fmt.Fprintln(os.Stderr, "the node has stopped:", boot(encoded))
		os.Exit(1)
	}
}

// boot runs a node until something fails.
func boot(encoded string) error {
	var s settings
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		return err
	}
	if err := isolate(s); err != nil {
		return err
	}
	if err := command("busybox", "ip", "link", "set", "lo", "up").Run(); err != nil {
		return fmt.Errorf("bring up loopback: %w", err)
	}
	if _, err := relay(address{"tcp", s.APIServer}, address{"unix", s.path(socketFile)}); err != nil {
		return err
	}
	containerd := command("containerd", "--config="+s.path(containerdFile))
	if err := containerd.Start(); err != nil {
		return err
	}
	if err := importImage(s); err != nil {
		return err
	}
	kubelet := command(s.Kubelet, append([]string{"--config=" + s.path(kubeletFile), "--kubeconfig=" + s.Kubeconfig}, s.Flags...)...)
	if err := kubelet.Start(); err != nil {
		return err
	}
	return reapUntilExit(containerd, kubelet)
}

func command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...) //nolint:gosec,noctx // These are the node's own programs, and they end with it.
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

// importImage tries until containerd answers.
func importImage(s settings) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		err := command("ctr", "--namespace=k8s.io", "images", "import", "--snapshotter=native", s.path(imageFile)).Run()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("import the image: %w", err)
		}
	}
}

// reapUntilExit collects the orphans that fall to a first process, until one of the services ends.
func reapUntilExit(services ...*exec.Cmd) error {
	for {
		id, err := unix.Wait4(-1, nil, 0, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		for _, service := range services {
			if service.Process.Pid == id {
				return fmt.Errorf("%s has exited", service.Path)
			}
		}
	}
}
