// Package realnode runs a real kubelet with containerd, in namespaces of its own.
//
// A node has the host's cores and enforces no limit on resources. Its network
// reaches only the API server, and its only image is Image.
package realnode

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
)

// settingsVariable holds the settings of a node's first process, which is this program started again.
const settingsVariable = "E2E_NODE_SETTINGS"

// Spec describes a node.
type Spec struct {
	Name string
	// Memory and Disk are in bytes.
	Memory, Disk int64
	// Flags are added to the kubelet's.
	Flags []string
	// APIServer is the loopback address that Kubeconfig names.
	APIServer, Kubeconfig string
	// Log is the file for the output of all its programs.
	Log string
}

type settings struct {
	Spec
	// Dir holds the files that writeFiles has made, and the socket to the API server.
	Dir string
	// Tools is the folder that toolsVariable names, and Kubelet a path.
	Tools, Kubelet string
}

func (s settings) path(name string) string { return filepath.Join(s.Dir, name) }

// Node is a node that was started.
type Node struct {
	dir    string
	cgroup cgroup
	socket net.Listener
	first  *process.Process
}

// KubeletFlags returns the words that follow `kubelet` on a line of user data, which it does not run.
func KubeletFlags(userData string) ([]string, error) {
	for line := range strings.Lines(userData) {
		if flags, found := strings.CutPrefix(line, "kubelet "); found {
			return strings.Fields(flags), nil
		}
	}
	return nil, errors.New("no line of the user data starts with `kubelet`")
}

// Start boots a node, and does not wait for it to register. The caller must call Halt.
func Start(spec Spec) (*Node, error) {
	n := &Node{}
	if err := n.start(settings{Spec: spec}); err != nil {
		return nil, errors.Join(fmt.Errorf("start node %s: %w", spec.Name, err), n.Halt())
	}
	return n, nil
}

func (n *Node) start(s settings) (err error) {
	if s.Tools, s.Kubelet, err = findPrograms(); err != nil {
		return err
	}
	// A test's own folder can be too long for the path of a socket.
	if n.dir, err = os.MkdirTemp("", "e2e-node-"); err != nil {
		return err
	}
	s.Dir = n.dir
	if err := writeFiles(s); err != nil {
		return err
	}
	if n.socket, err = relay(address{"unix", s.path(socketFile)}, address{"tcp", s.APIServer}); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if n.cgroup, err = newCgroup(); err != nil {
		return err
	}
	n.first, err = startInNamespaces(n.cgroup, process.Spec{
		Path: self, Log: s.Log,
		Env: []string{settingsVariable + "=" + string(encoded), "PATH=" + s.Tools + ":/usr/bin:/bin", "TMPDIR=/run"},
	})
	return err
}

// Halt ends the node as a loss of power would, and removes all but its log. It may be called again.
func (n *Node) Halt() error {
	if n.first != nil {
		// The kernel ends the namespace's other processes, and its mounts go with the last of them.
		n.first.Kill()
	}
	if n.socket != nil {
		_ = n.socket.Close()
	}
	return errors.Join(n.cgroup.remove(), os.RemoveAll(n.dir))
}

// Stopped reports whether the node has ended, by Halt or because one of its services has.
func (n *Node) Stopped() bool { return n.first.Exited() }

// Cgroup returns the folder of the cgroup that holds all of the node's processes.
func (n *Node) Cgroup() string { return string(n.cgroup) }

// Processes returns the command lines of the node's processes, by their id on the host.
func (n *Node) Processes() map[string]string {
	commands := map[string]string{}
	for _, dir := range n.cgroup.tree() {
		// A process or a cgroup may end at any time, and is then left out.
		ids, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
		for id := range strings.FieldsSeq(string(ids)) {
			if command, err := os.ReadFile(filepath.Join("/proc", id, "cmdline")); err == nil {
				commands[id] = strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " "))
			}
		}
	}
	return commands
}

// Tail returns the last lines of the node's log.
func (n *Node) Tail(lines int) string { return n.first.Tail(lines) }
