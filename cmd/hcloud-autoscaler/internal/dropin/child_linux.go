package dropin

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

// signalExitBase is what shells and container runtimes add to a fatal signal's
// number. Raising the signal again would not work for process 1.
const signalExitBase = 128

var forwardedSignals = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
}

type child struct {
	path      string
	args, env []string
	files     []*os.File
}

// supervise runs the child to its end and returns its exit status. If ctx ends
// first, the child is killed and the context's cause returned.
func supervise(ctx context.Context, c child) (int, error) {
	cmd := exec.CommandContext(ctx, c.path, c.args...) //nolint:gosec // Running it is the job.
	cmd.Env, cmd.ExtraFiles = c.env, c.files
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	// The kernel sends that signal when the thread that forked ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// The handlers stay after the child's end, so that a second signal cannot
	// replace its exit status while the provider stops.
	signals := make(chan os.Signal, len(forwardedSignals))
	signal.Notify(signals, forwardedSignals...)
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("start the stock autoscaler: %w", err)
	}
	go func() {
		for {
			select {
			case received := <-signals:
				_ = cmd.Process.Signal(received) // Fails only when the child has ended.
			case <-ctx.Done():
				return
			}
		}
	}()

	err := cmd.Wait()
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if cmd.ProcessState == nil {
		return 0, fmt.Errorf("wait for the stock autoscaler: %w", err)
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalExitBase + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
