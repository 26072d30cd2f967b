package hetzner

import (
	"crypto/sha256"
	"io"
	"os"
	"reflect"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
)

const (
	reloadInterval = 5 * time.Second
	// maxDigested is above the largest file that the loader accepts.
	maxDigested = 64 << 20
)

type digest [sha256.Size]byte

// digestOf compares contents, because Kubernetes swaps a mounted file through a
// link above it, which file events and times do not reliably show.
func digestOf(paths []string) digest {
	hash := sha256.New()
	for _, path := range paths {
		if file, err := os.Open(path); err == nil {
			_, _ = io.Copy(hash, io.LimitReader(file, maxDigested)) // The loader reports what is wrong.
			_ = file.Close()
		}
		hash.Write([]byte{0})
	}
	return digest(hash.Sum(nil))
}

// watchFiles reloads once the files have changed and then kept still for a
// round, since half of a YAML file can be valid.
func (m *manager) watchFiles(source config.Source, files []string) {
	// Nothing counts as applied at first: a file may have changed since it was loaded.
	var applied digest
	last := digestOf(files)
	for api.Sleep(m.ctx, reloadInterval) == nil {
		current := digestOf(files)
		if current == last && current != applied {
			applied = current
			m.reload(source)
		}
		last = current
	}
}

func (m *manager) reload(source config.Source) {
	cfg, err := load(source)
	defer m.lock()()
	if err != nil {
		m.reloadErr = err
		m.log.Error(err, "Cannot reload the configuration; keeping the last good one")
		return
	}
	mended := m.reloadErr != nil
	m.reloadErr = nil
	if !mended && reflect.DeepEqual(cfg, m.cfg) {
		return
	}
	if cfg.Token != m.cfg.Token {
		m.client.SetToken(cfg.Token)
		m.rests.token = rest{}
	}
	m.log.Info("Reloaded the configuration", "pools", len(cfg.Pools))
	m.catalog.Forget()
	m.configure(cfg)
	m.listAt, m.catalogAt = time.Time{}, time.Time{}
	m.nudge()
}
