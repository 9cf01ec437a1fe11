//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"

	"github.com/runtender/runtender/test/harness"
)

// terminal is a command on a pseudo-terminal of 24 rows and 80 columns.
type terminal struct {
	*harness.Process
	e *harness.Env
	// keyboard is the side that a person has, and tty the command's.
	keyboard, tty *os.File

	mu    sync.Mutex
	shown strings.Builder
}

func onTerminal(t *testing.T, e *harness.Env, args ...string) *terminal {
	t.Helper()
	keyboard, tty, err := pty.Open()
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = tty.Close()
		_ = keyboard.Close()
	})
	require.NoError(t, pty.Setsize(keyboard, &pty.Winsize{Rows: 24, Cols: 80}))
	cmd := e.Command(harness.Binary, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Pdeathsig: syscall.SIGKILL}
	screen := &terminal{Process: e.Spawn(cmd), e: e, keyboard: keyboard, tty: tty}
	go func() { _, _ = io.Copy(screen, keyboard) }() // it ends with an error when the terminal closes
	return screen
}

func (s *terminal) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown.Write(p)
}

// await returns all that has been shown, once that has a text.
func (s *terminal) await(text string) (shown string) {
	s.e.Eventually(fmt.Sprintf("%q on the terminal", text), func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if shown = s.shown.String(); !strings.Contains(shown, text) {
			return fmt.Errorf("it has %q", shown)
		}
		return nil
	})
	return shown
}

func (s *terminal) press(t *testing.T, keys string) {
	t.Helper()
	_, err := s.keyboard.WriteString(keys)
	require.NoError(t, err)
}

func TestATerminalGetsColorsAndBarsButNothingHarmful(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	const (
		script   = `printf '\033[31mred\033[0m\n1%%\r\033[K2%%\n\033]0;title\007\033]52;c;aGk=\007\033[2A\033[8mhidden\n'; exit 1`
		harmless = "\x1b[31mred\x1b[0m\r\n"
		bar      = "1%\r\x1b[K2%\r\n"
		spelled  = `\x1b]0;title\a\x1b]52;c;aGk=\a\x1b[2A` + "\x1b[8mhidden\r\n"
		restored = "\x1b[0m\x1b[?25h"
	)
	for _, args := range [][]string{
		{"run", "--name=colors", "--image", harness.Busybox, "--", "sh", "-c", script}, {"logs", "colors"}, {"status", "colors"},
	} {
		screen := onTerminal(t, e, args...)
		screen.Wait()

		shown := screen.await(restored)
		assert.Contains(t, shown, spelled, args[0])
		assert.Less(t, strings.Index(shown, spelled), strings.LastIndex(shown, restored), args[0])
		assert.Contains(t, shown, harmless, args[0])
		assert.Contains(t, shown, bar, args[0])
		assert.NotContains(t, shown, "\x1b]", args[0])
		awaitListed(t, e, 1)
	}
	assert.Contains(t, e.CLI("logs", "colors").OK().Stdout, "\x1b]0;title\a", "a pipe gets the exact bytes")
}

func TestExecHandsOverTheTerminalAndGivesItBack(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	r := e.Submit(harness.Job("idle").Script(harness.Forever).YAML())
	awaitExec(e, r.ID, "--", "true")
	const script = `trap 'echo caught; exit 7' INT; until [ "$(stty size)" = "24 80" ]; do sleep 0.1; done; echo ready; read word; echo "got $word"
until [ "$(stty size)" = "30 100" ]; do sleep 0.1; done; echo resized; while :; do sleep 0.1; done`

	screen := onTerminal(t, e, "exec", r.ID, "-it", "--", "sh", "-c", script)
	screen.await("ready")
	raw, err := term.GetState(int(screen.tty.Fd()))
	require.NoError(t, err)
	screen.press(t, "hello\r")
	screen.await("got hello")
	require.NoError(t, pty.Setsize(screen.keyboard, &pty.Winsize{Rows: 30, Cols: 100}))
	screen.await("resized")
	screen.press(t, "\x03")

	screen.await("caught")
	screen.Wait().Exits(7)
	after, err := term.GetState(int(screen.tty.Fd()))
	require.NoError(t, err)
	assert.NotEqual(t, raw, after)
}
