package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Process is a running program whose output goes to a file.
type Process struct {
	// Log is the path of the program's output.
	Log string
	PID int

	done     chan struct{}
	exitCode int // set before done is closed
}

// signal reaches the program's whole process group.
func (p *Process) signal(signal syscall.Signal) error { return syscall.Kill(-p.PID, signal) }

// Stop sends SIGTERM or SIGKILL, unless the program has ended, and returns its exit code.
func (p *Process) Stop(ctx context.Context, signal syscall.Signal) (int, error) {
	if p.Running() {
		if err := p.signal(signal); err != nil {
			return 0, err
		}
	}
	return p.Wait(ctx)
}

// Freeze stops the program in its tracks, as a paused VM or a starved cgroup would.
func (p *Process) Freeze() error { return p.signal(syscall.SIGSTOP) }

// Thaw lets a frozen program carry on.
func (p *Process) Thaw() error { return p.signal(syscall.SIGCONT) }

// Wait returns the program's exit code once it has ended.
func (p *Process) Wait(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	select {
	case <-p.done:
		return p.exitCode, nil
	case <-ctx.Done():
		return 0, fmt.Errorf("waiting for the program behind %s to end: %w", filepath.Base(p.Log), ctx.Err())
	}
}

// Running reports whether the program has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// await waits for a check to pass, and gives up at once if the program ends.
func (p *Process) await(ctx context.Context, check Check) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-p.done:
			cancel(fmt.Errorf("the program behind %s exited with code %d", filepath.Base(p.Log), p.exitCode))
		case <-ctx.Done():
		}
	}()
	return Eventually(ctx, check)
}

// startProcess runs a program with only the given environment, so that it finds
// none of the user's credentials or proxies.
func startProcess(log, path string, args, env []string) (*Process, error) {
	script, err := tether(filepath.Dir(log), path)
	if err != nil {
		return nil, err
	}
	output, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := exec.Command("/bin/sh", append([]string{script}, args...)...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Dir(log)}, env...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	process := &Process{Log: log, PID: cmd.Process.Pid, done: make(chan struct{})}
	go func() {
		defer close(process.done)
		_ = cmd.Wait() // The exit code says all.
		process.exitCode = cmd.ProcessState.ExitCode()
	}()
	return process, nil
}

// tetherScript becomes the program, leaving a watcher that kills it if its
// parent dies. A test that times out runs no cleanup, and envtest has no way
// to ask the kernel for the same.
const tetherScript = `#!/bin/sh
(
  while kill -0 $$ && kill -0 $PPID; do sleep 1; done
  kill -0 $PPID || kill -9 $$
) >/dev/null 2>&1 &
exec '%s' "$@"
`

// tether writes a script into dir that runs the program no longer than this process lives.
func tether(dir, program string) (string, error) {
	path := filepath.Join(dir, filepath.Base(program)+".sh")
	script := fmt.Sprintf(tetherScript, strings.ReplaceAll(program, "'", `'\''`))
	return path, os.WriteFile(path, []byte(script), 0o700)
}

// tail returns the end of a log, for a failure message.
func tail(path string) string {
	const keep = 40
	log, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.SplitAfter(string(log), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "")
}
