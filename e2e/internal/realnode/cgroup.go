package realnode

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// cgroup is a folder in the v2 hierarchy, or empty for none.
type cgroup string

func newCgroup() (cgroup, error) {
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(mounts)) {
		if fields := strings.Fields(line); fields[2] == "cgroup2" {
			dir, err := os.MkdirTemp(fields[1], "e2e-node-")
			return cgroup(dir), err
		}
	}
	return "", errors.New("cgroup v2 is not mounted")
}

// tree returns the cgroup and those that runc has made below it, parents first.
func (c cgroup) tree() (dirs []string) {
	_ = filepath.WalkDir(string(c), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	return dirs
}

func (c cgroup) remove() (err error) {
	for _, dir := range slices.Backward(c.tree()) {
		err = errors.Join(err, os.Remove(dir))
	}
	return err
}
