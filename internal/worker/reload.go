package worker

import (
	"crypto/sha256"
	"io"
	"os"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

const reloadInterval = 5 * time.Second

type digest [sha256.Size]byte

// files starts with nothing applied, since a file may have changed since it was loaded.
type files struct{ seen, applied digest }

// digestOf compares contents, because Kubernetes swaps a mounted file through a
// link above it, which file events and times do not reliably show.
func digestOf(paths []string) digest {
	hash, buffer := sha256.New(), make([]byte, 4<<10)
	for _, path := range paths {
		if file, err := os.Open(path); err == nil {
			_, _ = io.CopyBuffer(hash, io.LimitReader(file, document.MaxBytes+1), buffer) // The loader reports what is wrong.
			_ = file.Close()
		}
		hash.Write([]byte{0})
	}
	return digest(hash.Sum(nil))
}

// reloadConfig acts once the files have changed and then kept still for a round.
func (w *Workers) reloadConfig() (time.Duration, error) {
	previous := w.files.seen
	if w.files.seen = digestOf(w.Files); w.files.seen != previous || w.files.seen == w.files.applied {
		return reloadInterval, nil
	}
	next := w.Load()
	if digestOf(w.Files) != previous {
		return reloadInterval, nil // It changed while it was being read.
	}
	w.files.applied = previous
	if !slices.Equal(next.Files, w.Files) && config.Fatal(next) == nil { // The settings name other secrets now.
		w.Files = next.Files
	}

	last, problem := ask(w, (*fleet.View).Config), ""
	cfg, err := config.Reload(last, next)
	if err != nil {
		problem = err.Error()
	}
	if cfg.Text != last.Text {
		w.catalog.Forget()
	}
	w.Client.SetToken(cfg.Token)
	w.update(func(f *fleet.Fleet, now time.Time) { f.Reloaded(cfg, problem, now) })
	return reloadInterval, nil
}
