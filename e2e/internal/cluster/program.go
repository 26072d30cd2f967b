package cluster

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
)

// firstBackOff is the kubelet's wait before it restarts a container that keeps exiting.
const firstBackOff = 10 * time.Second

// program is a process that is started again whenever it ends.
type program struct {
	spec    process.Spec
	process atomic.Pointer[process.Process]
	killed  atomic.Bool
	exits   atomic.Int64
}

func (p *program) current() *process.Process { return p.process.Load() }

func (p *program) start() error {
	started, err := process.Start(p.spec)
	if err == nil {
		p.process.Store(started)
	}
	return err
}

func (p *program) kill() {
	p.killed.Store(true)
	p.current().Kill()
}

func (p *program) supervise(ctx context.Context) {
	for backOff := firstBackOff; ; {
		select {
		case <-ctx.Done():
			p.current().Kill()
			return
		case <-p.current().Done():
		}
		wait := time.Second
		if !p.killed.Swap(false) {
			p.exits.Add(1)
			wait, backOff = backOff, 2*backOff
		}
		if !Sleep(ctx, wait) {
			return
		}
		// A start that fails leaves the ended process in place, and so counts as another exit.
		_ = p.start()
	}
}
