//go:build e2e

package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
)

// CLI runs runtender to its end.
func (e *Env) CLI(args ...string) Result {
	e.t.Helper()
	return e.Spawn(e.Command(e.binary, args...)).Wait()
}

// Kubectl runs kubectl as the administrator, in the namespace, and returns its output. It must succeed.
func (e *Env) Kubectl(args ...string) string {
	e.t.Helper()
	return e.Spawn(e.Command("kubectl", args...)).Wait().OK().Stdout
}

// TemporalCLI runs Temporal's command line and returns its output. It must succeed.
func (e *Env) TemporalCLI(args ...string) string {
	e.t.Helper()
	return e.Spawn(e.Command("temporal", args...)).Wait().OK().Stdout
}

// Apply creates or changes the objects in a manifest, as the administrator.
func (e *Env) Apply(manifest string) {
	e.t.Helper()
	e.Kubectl("apply", "--server-side", "--validate=false", "-f", e.File("objects.yaml", manifest))
}

// ApplyForTest is [Env.Apply] for objects outside the namespace: it deletes them when the test ends.
func (e *Env) ApplyForTest(manifest string) {
	e.t.Helper()
	path := e.File("objects.yaml", manifest)
	e.t.Cleanup(func() { e.Kubectl("delete", "--wait=false", "--ignore-not-found", "-f", path) })
	e.Apply(manifest)
}

// Command returns a command with the Env's variables that runs at the top of the checkout.
// Change it as you like, then pass it to [Env.Spawn].
func (e *Env) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...) // Spawn ends it, after the test's context
	cmd.Env, cmd.Dir = e.With().Vars, Root
	return cmd
}

// Process is a running command. It is killed when its test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr buffer
	done           chan struct{}
}

// Spawn starts a command, and collects whichever of its outputs is not set.
func (e *Env) Spawn(cmd *exec.Cmd) *Process {
	e.t.Helper()
	p := &Process{t: e.t, cmd: cmd, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	if cmd.SysProcAttr == nil {
		// A test binary that times out runs no cleanup.
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	}
	cmd.WaitDelay = 10 * time.Second
	require.NoError(e.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the exit code says it all
		close(p.done)
	}()
	e.t.Cleanup(p.Kill)
	return p
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the process has printed to standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends a signal and does not wait.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Kill sends SIGKILL, unless the process has ended, and waits for its end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Stop sends SIGTERM and waits for the process to end.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.Kill()
		p.t.Fatalf("waited %s for the end of %s", Patience, p.result())
	}
	return p.result()
}

func (p *Process) result() Result {
	line := filepath.Base(p.cmd.Path) + " " + strings.Join(p.cmd.Args[1:], " ")
	return Result{t: p.t, line: line, Stdout: p.Stdout(), Stderr: p.Stderr(), Code: p.cmd.ProcessState.ExitCode()}
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	// Code is the exit code, or -1 after a signal.
	Code int

	t    testing.TB
	line string
}

// Exits requires an exit code.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit code %d from %s", code, r)
	}
	return r
}

// OK requires success.
func (r Result) OK() Result {
	r.t.Helper()
	return r.Exits(0)
}

// Status decodes the output of a command that was given -o json.
func (r Result) Status() run.Status {
	r.t.Helper()
	var status run.Status
	require.NoError(r.t, json.Unmarshal([]byte(r.Stdout), &status), "no status from %s", r)
	return status
}

func (r Result) String() string {
	return fmt.Sprintf("%s\nexit code: %d\nstdout:\n%s\nstderr:\n%s", r.line, r.Code, lastLines(r.Stdout, 60), lastLines(r.Stderr, 60))
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	lines = lines[max(0, len(lines)-n):]
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.600s", line)
	}
	return strings.Join(lines, "\n")
}

// buffer can be read while a process writes to it.
type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

// Sandbox runs one of the sandbox's own commands, such as "freeze node-2". It must succeed.
func (e *Env) Sandbox(args ...string) {
	e.t.Helper()
	e.Spawn(exec.CommandContext(context.Background(), Sandbox, args...)).Wait().OK() // which a cleanup may call
}
