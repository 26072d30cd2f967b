package realnode

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

const (
	socketFile     = "apiserver.sock"
	kubeletFile    = "kubelet.yaml"
	containerdFile = "containerd.toml"
	networkFile    = "bridge.conflist"
	imageFile      = "image.tar"
	meminfoFile    = "meminfo"
)

// kernelDefaults are the sysctls of the whole machine that a kubelet sets, with the values that it wants.
var kernelDefaults = map[string]string{
	"/proc/sys/vm/overcommit_memory":      "1",
	"/proc/sys/vm/panic_on_oom":           "0",
	"/proc/sys/kernel/panic":              "10",
	"/proc/sys/kernel/panic_on_oops":      "1",
	"/proc/sys/kernel/keys/root_maxkeys":  "1000000",
	"/proc/sys/kernel/keys/root_maxbytes": "25000000",
}

// With protectKernelDefaults, a kubelet exits where it would otherwise set a sysctl.
const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
protectKernelDefaults: true
cgroupsPerQOS: false
enforceNodeAllocatable: []
makeIPTablesUtilChains: false
oomScoreAdj: 0
failSwapOn: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
`

// The native snapshotter needs no overlay file system, and costs nothing with so small an image.
const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
containerd.snapshotter = "native"
cni.bin_dir = %q
cni.conf_dir = %q
`

const networkConfig = `{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "bridge", "ipMasq": false, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}
]}`

var memoryLines = regexp.MustCompile(`(?m)^(MemTotal|MemFree|MemAvailable):.*$`)

// Sysctls returns this machine's values of the sysctls that a kubelet sets, to show that no node has changed them.
func Sysctls() (map[string]string, error) {
	values := map[string]string{}
	for path := range kernelDefaults {
		value, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		values[path] = string(value)
	}
	return values, nil
}

func writeFiles(s settings) error {
	image, err := imageArchive(filepath.Join(s.Tools, "busybox"))
	if err != nil {
		return err
	}
	meminfo, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return err
	}
	files := map[string][]byte{
		kubeletFile:    []byte(kubeletConfig),
		containerdFile: fmt.Appendf(nil, containerdConfig, Image, s.Tools, s.Dir),
		networkFile:    []byte(networkConfig),
		imageFile:      image,
		meminfoFile:    memoryLines.ReplaceAll(meminfo, fmt.Appendf(nil, "$1: %d kB", s.Memory>>10)),
	}
	for path, value := range kernelDefaults {
		files[filepath.Base(path)] = []byte(value + "\n")
	}
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(s.path(name), content, 0o600))
	}
	return err
}
