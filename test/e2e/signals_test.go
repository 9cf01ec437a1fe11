//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
	"github.com/runtender/runtender/test/harness"
)

// flood sends a run signals that mean nothing to it, and stops at the first that Temporal refuses.
func flood(t *testing.T, e *harness.Env, workflowID string, count int) error {
	t.Helper()
	for range count {
		if err := e.Temporal.SignalWorkflow(t.Context(), workflowID, "", "noise", nil); err != nil {
			return err
		}
	}
	return nil
}

func TestOutageOfSignalsLeavesTheHistoryShortAndTheHandleGood(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	spec := run.Spec{Manifest: run.Manifest(harness.Job("noisy").Script(harness.Forever).YAML())}
	handle, err := starter.New(e.Temporal, starter.Options{TaskQueue: e.Queue}).Start(t.Context(), spec, starter.StartOptions{})
	require.NoError(t, err)
	r := e.RunOf(handle.Snapshot())
	first := r.UntilPhase(run.Running).Owner

	require.NoError(t, flood(t, e, r.WorkflowID, 1200))

	r.Until("a new execution", func(run.Status) bool { return r.Describe().GetExecution().GetRunId() != first })
	forget(t, e, r.WorkflowID, first) // as retention does in a long run
	require.NoError(t, handle.Cancel(t.Context(), "enough"))
	status, err := handle.Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "enough", status.Message)
	r.RequireGone()
}

func TestOutageOfSignalsPastTemporalsLimitCannotKeepACancelOut(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker()
	r := e.Submit(harness.Job("noisy").Script(harness.Forever).YAML())
	r.UntilPhase(run.Running)
	w.Stop()
	require.ErrorContains(t, flood(t, e, r.WorkflowID, 10_001), "limit")

	canceling := e.Spawn(e.Command(harness.Binary, "cancel", r.WorkflowID))
	r.Until("the cancel", func(run.Status) bool {
		require.False(t, canceling.Exited(), canceling.Stderr())
		described, err := e.Temporal.DescribeWorkflow(t.Context(), r.WorkflowID, "")
		return err == nil && described.RawResponse.GetWorkflowExtendedInfo().GetCancelRequested()
	})
	w.Restart()

	r.Ends(harness.Outcome{Reason: run.ReasonCanceled})
}

func TestOutageOfSignalsDoesNotEndACronSchedule(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker()
	spec := run.Spec{Manifest: run.Manifest(suspendedJob().Held(harness.Hold).YAML())}
	r := e.Start(spec, func(o *client.StartWorkflowOptions) { o.CronSchedule = "@every 2s" })
	workload := r.UntilPhase(run.Queued).Workload
	lengthenHistory(t, e, w, r)
	resume(e, workload)
	r.UntilPhase(run.Running)

	r.Release()

	e.Eventually("the schedule's next run", func() error {
		if created := e.Created("jobs"); len(created) < 2 {
			return fmt.Errorf("created: %v", created)
		}
		return nil
	})
}
