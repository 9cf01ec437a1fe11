//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func buildExample(t *testing.T, name string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), name)
	out, err := exec.CommandContext(t.Context(), "go", "build", "-C", harness.Root, "-ldflags=-s -w", "-o", program, "./examples/"+name).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return program
}

func TestStarterExample(t *testing.T) {
	t.Parallel()
	program := buildExample(t, "starter")
	e := harness.New(t)
	e.StartWorker()

	first := e.Spawn(e.Command(program, "-key", "k", "examples/hello.yaml")).Wait().OK()
	assert.Contains(t, first.Stdout, "hello from hello-")
	again := e.Spawn(e.Command(program, "-key", "k", "examples/hello.yaml")).Wait().OK()
	assert.Equal(t, first.Stdout, again.Stdout)
	other := e.Spawn(e.Command(program, "-key", "k", e.File("job.yaml", harness.Job("hello").YAML()))).Wait().Exits(1)
	assert.Contains(t, other.Stderr, "ran something else")
}

func TestPipelineExample(t *testing.T) {
	t.Parallel()
	program := buildExample(t, "pipeline")

	t.Run("the second step gets the output of the first", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		result := e.Spawn(e.Command(program, "-text", "one two three")).Wait().OK()
		assert.Equal(t, "the text has 3 words\n", result.Stdout)
		for _, step := range awaitListed(t, e, 2, "--phase", "Succeeded") {
			e.RunOf(step).RequireGone()
		}
	})

	t.Run("canceling the parent tears the step down", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		pipeline := e.Spawn(e.Command(program, "-pause", "3600"))
		step := e.RunOf(awaitListed(t, e, 1, "--phase", "Running")[0])
		pipeline.Signal(os.Interrupt)

		assert.Contains(t, pipeline.Wait().Exits(1).Stderr, "canceled")
		step.RequireGone()
		assert.Equal(t, run.Canceled, step.Status().Phase)
		assert.Len(t, awaitListed(t, e, 1), 1, "the second step never starts")
	})
}

func TestSweepExample(t *testing.T) {
	t.Parallel()
	program := buildExample(t, "sweep")
	e := harness.New(t)
	e.StartWorker()

	assert.Contains(t, e.Spawn(e.Command(program, "examples/sweep.yaml")).Wait().OK().Stdout, `LR=0.01 SEED=2: Succeeded "{\"loss\": 0.012}"`)
}
