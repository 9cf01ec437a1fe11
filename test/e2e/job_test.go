//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestJobShowsItsOutputAndLeavesNothing(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()

	first := e.CLI("run", "examples/hello.yaml").OK()
	second := e.CLI("run", "examples/hello.yaml").OK()

	jobs := e.Created("jobs")
	require.Len(t, jobs, 2)
	assert.NotEqual(t, jobs[0], jobs[1])
	assert.Equal(t, "hello from "+jobs[0]+"\n", first.Stdout)
	assert.Equal(t, "hello from "+jobs[1]+"\n", second.Stdout)
	assert.Empty(t, e.Kubectl("get", "jobs,pods", "-o", "name"))
}

func TestSucceededRunTellsItsStory(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	job := harness.Job("story").Held(
		`echo "$RUNTENDER_RUN_ID $RUNTENDER_WORKLOAD $RUNTENDER_ATTEMPT $COLOR"`, harness.Hold, "printf 42 >/dev/termination-log")

	r := e.Submit(job.YAML(), "--env", "COLOR=teal", "--label", "team=vision")
	r.UntilPhase(run.Running)
	running, created, pod := r.Status(), e.Job(r.WorkflowID), r.AwaitPod(corev1.PodRunning)
	r.Release()
	status := r.Ends(harness.Outcome{Reason: run.ReasonCompleted, Logs: r.ID + " " + r.WorkflowID + " 1 teal\n"})

	assert.Equal(t, run.Running, running.Phase)
	assert.Equal(t, run.TeardownPending, running.Teardown.State)
	labels := map[string]string{run.LabelName: "story", run.LabelRunID: r.ID, run.LabelAttempt: "1", "team": "vision"}
	assert.Subset(t, created.Labels, labels)
	assert.Subset(t, pod.Labels, labels)

	assert.Equal(t, "story-"+r.ID, status.Workload)
	assert.Equal(t, e.Namespace, status.Namespace)
	assert.Equal(t, "42", status.Output)
	assert.Equal(t, new(int32(0)), status.ExitCode)
	assert.Empty(t, status.Warnings)
	assert.Equal(t, "True", harness.Condition(status, run.ConditionValid))
	assert.Equal(t, "True", harness.Condition(status, run.ConditionStarted))
	assert.Subset(t, harness.Phases(status), []run.Phase{run.Pending, run.Running, run.Succeeded})
	require.Len(t, status.Attempts, 1)
	assert.EqualValues(t, created.UID, status.Attempts[0].UID)
	assert.WithinRange(t, status.Attempts[0].StartedAt, created.CreationTimestamp.Time, status.Attempts[0].FinishedAt)
	assert.Contains(t, e.Kubectl("get", "events", "--field-selector", "source=runtender,reason=Completed"), status.Workload)
}

func TestFailedJobIsKeptAndBlocksNothing(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	failing := harness.Job("train").Script("echo loss is NaN", "exit 3").
		Spec(func(s *batchv1.JobSpec) { s.TTLSecondsAfterFinished = new(int32(3600)) })

	r := e.RunOf(e.CLI("run", e.File("train.yaml", failing.YAML()), "-o", "json").Exits(1).Status())
	status := r.Ends(harness.Outcome{
		Reason: run.ReasonExitError, ExitCode: 3, Says: []string{"main", "3"}, Logs: "loss is NaN", Teardown: run.TeardownRetained,
	})

	assert.WithinDuration(t, time.Now().Add(time.Hour), status.Teardown.RetainUntil, harness.Patience)
	ttl := e.Job(status.Workload).Spec.TTLSecondsAfterFinished
	require.NotNil(t, ttl)
	assert.InDelta(t, 3600, *ttl, harness.Patience.Seconds())

	var failure *temporal.ApplicationError
	require.ErrorAs(t, e.Temporal.GetWorkflow(t.Context(), r.WorkflowID, "").Get(t.Context(), nil), &failure)
	assert.EqualValues(t, run.ReasonExitError, failure.Type())
	assert.True(t, failure.NonRetryable())

	e.Submit(harness.Job("train").YAML()).Ends(harness.Succeeds)
	assert.Contains(t, r.Left(), "jobs/"+status.Workload)
}

func TestKeyMakesOneRun(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	job := harness.Job("nightly").Held(harness.Hold).YAML()

	r := e.Submit(job, "--key", "monday")
	assert.Equal(t, r.ID, e.Submit(job, "--key", "monday").ID, "while it is open")
	r.Release()
	r.Ends(harness.Succeeds)
	again := e.CLI("run", e.File("same.yaml", job), "--key", "monday", "-o", "json").OK().Status()
	other := e.CLI("run", e.File("other.yaml", harness.Job("nightly").YAML()), "--key", "monday").Exits(4)

	assert.Equal(t, r.ID, again.ID, "after it has closed")
	assert.Equal(t, run.Succeeded, again.Phase)
	assert.Contains(t, other.Stderr, r.WorkflowID)
	assert.Equal(t, []string{r.WorkflowID}, e.Created("jobs"))
}

func TestFinishedRunReadsWithNoWorker(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker()
	r := e.Submit(harness.Job("done").Script("echo goodbye").YAML())
	before := r.Ends(harness.Outcome{Reason: run.ReasonCompleted, Logs: "goodbye"})

	w.Kill()

	assert.Equal(t, before, r.Status())
	assert.False(t, before.Stale)
}
