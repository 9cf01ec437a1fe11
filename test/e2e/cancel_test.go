//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestCancelEndsTheRunAndItsPods(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	input := harness.JSON(map[string]any{"manifest": harness.Job("long").Script("echo working", harness.Forever).Object()})

	for name, tc := range map[string]struct {
		cancel func(e *harness.Env, workflowID string)
		says   []string
	}{
		"the command line": {cancel: func(e *harness.Env, id string) { e.CLI("cancel", id).OK() }},
		"Temporal's own cancellation": {cancel: func(e *harness.Env, id string) {
			e.TemporalCLI("workflow", "cancel", "-w", id)
		}},
		"the signal with no payload": {cancel: func(e *harness.Env, id string) {
			e.TemporalCLI("workflow", "signal", "--name", "cancel", "-w", id)
		}},
		"the signal with a reason": {says: []string{"wrong data set"}, cancel: func(e *harness.Env, id string) {
			e.TemporalCLI("workflow", "signal", "--name", "cancel", "-w", id, "--input", `{"reason": "wrong data set"}`)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, id := e.For(t), e.Queue+" Any ID/"+name
			e.TemporalCLI("workflow", "start", "--type", run.WorkflowType, "--task-queue", e.Queue, "-w", id, "--input", input)
			r := e.Find(id)
			r.UntilPhase(run.Running)

			tc.cancel(e, id)

			r.Ends(harness.Outcome{Reason: run.ReasonCanceled, Says: tc.says, Logs: "working"})
		})
	}
}

func TestCancelLeavesAFinishedWorkloadItsOutcome(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker()
	r := e.Submit(harness.Job("quick").Held(harness.Hold).YAML())
	r.UntilPhase(run.Running)
	w.Stop()
	r.Release()
	e.AwaitJob(r.WorkflowID, batchv1.JobComplete)

	e.CLI("cancel", r.WorkflowID, "--wait=false").OK()
	w.Restart()

	r.Ends(harness.Succeeds)
}

func TestCancelBeforeAnyWorkerLeavesNothing(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	r := e.Submit(harness.Job("early").Script(harness.Forever).YAML())

	e.CLI("cancel", r.WorkflowID, "--wait=false").OK()
	e.StartWorker()

	assert.Equal(t, run.Canceled, r.Wait().Phase)
	r.RequireGone()
}
