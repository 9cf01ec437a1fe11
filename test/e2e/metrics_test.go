//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestMetricsCountRuns(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker()
	awaitActive := func(want float64) {
		e.Eventually("the gauge of active runs", func() error {
			if got := w.Metric("runtender_active_runs", `kind="Job"`); got != want {
				return fmt.Errorf("it is %g, not %g", got, want)
			}
			return nil
		})
	}

	good := e.Submit(harness.Job("good").Held(harness.Hold).YAML())
	good.UntilPhase(run.Running)
	awaitActive(1)
	good.Release()
	bad := e.Submit(harness.Job("bad").Script("exit 3").YAML())
	good.Wait()
	bad.Wait()

	awaitActive(0)
	assert.InDelta(t, 2, w.Metric("runtender_runs_total"), 0)
	assert.InDelta(t, 1, w.Metric("runtender_runs_total", `kind="Job"`, `phase="Succeeded"`, `reason="Completed"`), 0)
	assert.InDelta(t, 1, w.Metric("runtender_runs_total", `kind="Job"`, `phase="Failed"`, `reason="ExitError"`), 0)
	assert.InDelta(t, 1, w.Metric("runtender_teardowns_total", `state="Deleted"`), 0)
	assert.InDelta(t, 1, w.Metric("runtender_teardowns_total", `state="Retained"`), 0)
	assert.InDelta(t, 2, w.Metric("runtender_start_duration_seconds_count", `kind="Job"`), 0)
	assert.InDelta(t, 2, w.Metric("runtender_run_duration_seconds_count", `kind="Job"`), 0)
	assert.Positive(t, w.Metric("runtender_run_duration_seconds_sum", `kind="Job"`))
}
