package realnode

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
)

// startInNamespaces puts a program into the cgroup first, so that this is the root of its cgroup namespace.
// Go makes every mount private when it unshares them, so none that follows reaches the host.
func startInNamespaces(group cgroup, spec process.Spec) (*process.Process, error) {
	dir, err := os.Open(string(group))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	spec.Attributes = &syscall.SysProcAttr{
		UseCgroupFD:  true,
		CgroupFD:     int(dir.Fd()),
		Cloneflags:   unix.CLONE_NEWPID,
		Unshareflags: unix.CLONE_NEWCGROUP | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		Pdeathsig:    unix.SIGKILL,
	}
	return process.Start(spec)
}

type mount struct {
	source, target, kind string
	flags                uintptr
	options              string
}

func bind(source, target string) mount {
	return mount{source: source, target: target, flags: unix.MS_BIND}
}

// readOnly changes one mount. Without MS_BIND it would change the file system, for the host too.
func readOnly(target string) mount {
	return mount{target: target, flags: unix.MS_REMOUNT | unix.MS_BIND | unix.MS_RDONLY}
}

func fresh(kind, target, options string) mount {
	return mount{source: kind, target: target, kind: kind, options: options}
}

func mountsOf(s settings) []mount {
	mounts := []mount{
		fresh("proc", "/proc", ""),
		fresh("sysfs", "/sys", ""), readOnly("/sys"),
		fresh("cgroup2", "/sys/fs/cgroup", ""),
		// Only the sysctls of the network belong to a namespace.
		bind("/proc/sys", "/proc/sys"), bind("/proc/sys/net", "/proc/sys/net"), readOnly("/proc/sys"),
	}
	for path := range kernelDefaults {
		mounts = append(mounts, bind(s.path(filepath.Base(path)), path), readOnly(path))
	}
	return append(mounts,
		bind(s.path(meminfoFile), "/proc/meminfo"),
		fresh("tmpfs", "/var/lib", fmt.Sprint("size=", s.Disk)), fresh("tmpfs", "/run", ""), fresh("tmpfs", "/var/log", ""),
		readOnly("/"),
		// containerd needs shared mounts. They were private, so they are shared only within the node.
		mount{target: "/", flags: unix.MS_REC | unix.MS_SHARED},
	)
}

// isolate gives a node its own view of the machine, in which a kubelet cannot change the host.
func isolate(s settings) error {
	// The host's cgroups are mounted below /sys, and would stay in the table that the kubelet reads.
	if err := unix.Unmount("/sys", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("unmount /sys: %w", err)
	}
	for _, m := range mountsOf(s) {
		if err := unix.Mount(m.source, m.target, m.kind, m.flags, m.options); err != nil {
			return fmt.Errorf("mount %s: %w", m.target, err)
		}
	}
	if err := unix.Sethostname([]byte(s.Name)); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	return requireReadOnly(slices.AppendSeq([]string{"/", "/sys", "/proc/sys/kernel", "/proc/sys/vm"}, maps.Keys(kernelDefaults)))
}

func requireReadOnly(paths []string) error {
	for _, path := range paths {
		var fs unix.Statfs_t
		if err := unix.Statfs(path, &fs); err != nil {
			return fmt.Errorf("check that %s is read-only: %w", path, err)
		}
		if fs.Flags&unix.ST_RDONLY == 0 {
			return fmt.Errorf("%s is writable, so a kubelet could change the host", path)
		}
	}
	return nil
}
