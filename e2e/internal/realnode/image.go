package realnode

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
)

// Image holds only /busybox, and sleeps unless it is given a command. It is also every pod's sandbox.
const Image = "localhost/busybox:e2e"

// imageArchive returns Image in the form that `docker save` writes.
func imageArchive(busybox string) ([]byte, error) {
	program, err := os.ReadFile(busybox)
	if err != nil {
		return nil, err
	}
	layer, err := archive(map[string][]byte{"busybox": program})
	if err != nil {
		return nil, err
	}
	const config = `{"os": "linux", "architecture": %q, "config": {"Cmd": ["/busybox", "sleep", "1d"]}, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`
	return archive(map[string][]byte{
		"layer.tar":     layer,
		"config.json":   fmt.Appendf(nil, config, runtime.GOARCH, sha256.Sum256(layer)),
		"manifest.json": fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, Image),
	})
}

func archive(files map[string][]byte) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for name, content := range files {
		if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}); err != nil {
			return nil, err
		}
		if _, err := w.Write(content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
