// Package process runs the programs of a test cluster, each with a log file.
package process

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const gracePeriod = 10 * time.Second

// Spec says what to run.
type Spec struct {
	Path string
	Args []string
	// Env is the whole environment. Nothing is inherited, so a token or a
	// kubeconfig of the developer's cannot reach the program.
	Env []string
	// Dir is the working directory.
	Dir string
	// Log is the file to which both output streams are appended.
	Log string
	// Attributes replace the default, which ends the program with its parent.
	Attributes *syscall.SysProcAttr
}

// Process is a program that was started.
type Process struct {
	spec Spec
	cmd  *exec.Cmd
	done chan struct{}
}

// Start starts a program. The caller must Stop or Kill it.
func Start(spec Spec) (*Process, error) {
	log, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(spec.Path, spec.Args...) //nolint:gosec,noctx // Running what the test names is the job, and Stop ends it.
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = append([]string{}, spec.Env...), spec.Dir, log, log
	cmd.SysProcAttr = cmp.Or(spec.Attributes, dieWithParent())
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{spec: spec, cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// Done is closed when the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// ExitCode waits for the end, and is -1 if a signal caused it.
func (p *Process) ExitCode() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM, and SIGKILL if that has not worked within ten seconds.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(gracePeriod):
		p.Kill()
	}
}

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Output returns the log so far.
func (p *Process) Output() string {
	text, _ := os.ReadFile(p.spec.Log)
	return string(text)
}

// Tail returns the last lines of the log.
func (p *Process) Tail(lines int) string {
	all := strings.SplitAfter(p.Output(), "\n")
	return strings.Join(all[max(0, len(all)-lines-1):], "")
}

// Await polls until ready returns nil. It gives up when ctx or the program ends.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(200 * time.Millisecond):
			continue
		case <-p.done:
			err = fmt.Errorf("exit code %d", p.ExitCode())
		case <-ctx.Done():
		}
		return fmt.Errorf("%s did not get ready: %w\n%s", filepath.Base(p.spec.Path), err, p.Tail(15))
	}
}
