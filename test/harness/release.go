//go:build e2e

package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
)

// noHistory is the exit code of hack/release in a clone that lacks the release's commit.
const noHistory = 3

var buildRelease = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(scratch, "release", "runtender")
	if out, err := exec.CommandContext(context.Background(), filepath.Join(Root, "hack", "release"), "build", binary).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the release: %w\n%s", err, out)
	}
	return binary, nil
})

// Released returns the same Env with the last release's binary for its commands and workers.
// It skips the test in a clone that has no history to build that from, except under CI=true.
func (e *Env) Released() *Env {
	e.t.Helper()
	binary, err := buildRelease()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noHistory {
		e.t.Skip(err)
	}
	require.NoError(e.t, err)
	old := e.With()
	old.binary = binary
	return old
}

// Newer returns the same Env with a binary that is today's but for one more field in the spec, "fromTheFuture".
func (e *Env) Newer() *Env {
	e.t.Helper()
	source := filepath.Join(Root, "run", "spec.go")
	today, err := os.ReadFile(source)
	require.NoError(e.t, err)
	const opening = "type Spec struct {\n"
	require.Contains(e.t, string(today), opening)
	changed := e.File("spec.go", strings.Replace(string(today), opening, opening+"FromTheFuture bool `json:\"fromTheFuture,omitempty\"`\n", 1))
	overlay := e.File("overlay.json", JSON(map[string]any{"Replace": map[string]string{source: changed}}))

	newer := e.With()
	newer.binary = filepath.Join(e.t.TempDir(), "runtender")
	out, err := exec.CommandContext(e.t.Context(), "go", "build", "-C", Root, "-overlay", overlay, "-ldflags=-s -w", "-o", newer.binary, "./cmd/runtender").CombinedOutput()
	require.NoError(e.t, err, "%s", out)
	return newer
}
