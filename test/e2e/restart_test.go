//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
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
