//go:build e2e

package harness

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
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
