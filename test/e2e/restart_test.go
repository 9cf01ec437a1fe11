//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestKilledWorkerMissesNothing(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker()
	noTTL := func(s *batchv1.JobSpec) { s.TTLSecondsAfterFinished = new(int32(0)) }
	good := e.Submit(harness.Job("good").Held(harness.Hold, "echo all done").Spec(noTTL).YAML())
	bad := e.Submit(harness.Job("bad").Held(harness.Hold, "echo disk full", "exit 3").Spec(noTTL).YAML())
	good.UntilPhase(run.Running)
	bad.UntilPhase(run.Running)

	w.Kill()
	good.Release()
	bad.Release()
	e.AwaitJob(good.WorkflowID, batchv1.JobComplete)
	e.AwaitJob(bad.WorkflowID, batchv1.JobFailed)
	w.Restart()

	good.Ends(harness.Outcome{Reason: run.ReasonCompleted, Logs: "all done"})
	bad.Ends(harness.Outcome{Reason: run.ReasonExitError, ExitCode: 3, Logs: "disk full"})
	assert.ElementsMatch(t, []string{good.WorkflowID, bad.WorkflowID}, e.Created("jobs"))
}

func TestStoppedWorkerLeavesTheJobToAnother(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker()
	r := e.Submit(harness.Job("steady").Held(harness.Hold).YAML())
	r.UntilPhase(run.Running)
	pod := r.AwaitPod(corev1.PodRunning)

	w.Stop().OK()

	assert.Nil(t, e.Job(r.WorkflowID).DeletionTimestamp)
	assert.Equal(t, pod.UID, r.AwaitPod(corev1.PodRunning).UID)
	alone := r.Status()
	assert.Equal(t, run.Running, alone.Phase)
	assert.True(t, alone.Stale)

	e.StartWorker()
	r.Release()
	r.Ends(harness.Succeeds)
}

// lengthenHistory has the run continue as new at its next change. Signals that mean nothing are
// the cheapest events, and cheaper still with no worker to take them one by one.
func lengthenHistory(t *testing.T, e *harness.Env, w *harness.Worker, r *harness.Run) {
	t.Helper()
	w.Stop()
	require.NoError(t, flood(t, e, r.WorkflowID, 1000))
	w.Restart()
}

func TestRunKeepsItsJobWhenItsHistoryIsRenewed(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker(quickReaper...)
	r := e.Submit(harness.Job("patient").Held(harness.Hold).Spec(func(s *batchv1.JobSpec) { s.Suspend = new(true) }).YAML())
	before := r.UntilPhase(run.Queued)

	lengthenHistory(t, e, w, r)
	resume(e, r.WorkflowID)
	r.UntilPhase(run.Running)
	w.AwaitRounds(2)
	r.Release()

	status := r.Ends(harness.Succeeds)
	assert.Less(t, r.Describe().GetHistoryLength(), int64(200))
	assert.Equal(t, before.Owner, status.Owner)
	assert.Subset(t, status.Timeline, before.Timeline)
	assert.Len(t, e.Created("jobs"), 1)
}
