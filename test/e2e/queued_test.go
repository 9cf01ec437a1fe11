//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

// impatient are flags under which a run fails soon if its wait is mistaken for a problem.
var impatient = []string{"--grace", "all=2s"}

// awaitQueued waits until the run has been Queued for a reason for longer than the graces of [impatient].
func awaitQueued(t *testing.T, r *harness.Run, reason run.Reason, says ...string) {
	t.Helper()
	r.UntilReason(reason)
	since := time.Now()
	status := r.Until("a long wait", func(run.Status) bool { return time.Since(since) > 4*time.Second })
	require.Equal(t, run.Queued, status.Phase, harness.JSON(status))
	t.Logf("%s: %s (%s)", status.Reason, status.Message, status.Hint)
	assert.Equal(t, reason, status.Reason)
	assert.Zero(t, status.FailsAt)
	for _, fact := range says {
		assert.Contains(t, status.Message, fact)
	}
}

// applyQuota makes the ResourceQuota "budget", and waits until its usage is known.
func applyQuota(e *harness.Env, hard string) {
	e.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: budget}, spec: {hard: {" + hard + "}}}")
	e.Kubectl("wait", "resourcequota/budget", "--for=jsonpath={.status.used}", "--timeout", harness.Patience.String())
}

func suspendedJob() *harness.JobBuilder {
	return harness.Job("j").Spec(func(s *batchv1.JobSpec) { s.Suspend = new(true) })
}

func resume(e *harness.Env, job string) {
	e.Kubectl("patch", "job", job, "-p", `{"spec": {"suspend": false}}`)
}

func TestSuspendedJobWaits(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	r := e.Submit(suspendedJob().YAML(), impatient...)

	awaitQueued(t, r, run.ReasonSuspended, r.WorkflowID)
	resume(e, r.WorkflowID)

	r.Ends(harness.Succeeds)
}

func TestGatedPodWaits(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	job := harness.Job("gated").Pod(func(p *corev1.PodSpec) {
		p.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/approval"}}
	})
	r := e.Submit(job.YAML(), impatient...)

	awaitQueued(t, r, run.ReasonSchedulingGated, "example.com/approval")
	liftGate(e, r.AwaitPod(corev1.PodPending).Name)

	r.Ends(harness.Succeeds)
}

func TestJobWaitsWhileAnotherHasTheRoom(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		quota    string
		resource corev1.ResourceName
		amount   string
		reason   run.Reason
		says     string
	}{
		"the quota for pods is used up": {"limits.memory: 100Mi", corev1.ResourceMemory, "64Mi", run.ReasonWaitingForQuota, "budget"},
		"the quota for Jobs is used up": {"count/jobs.batch: 1", corev1.ResourceMemory, "64Mi", run.ReasonWaitingForQuota, "budget"},
		"the node's GPUs are taken":     {"pods: 10", "sandbox/gpu", "5", run.ReasonWaitingForCapacity, "sandbox/gpu"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if tc.reason == run.ReasonWaitingForCapacity {
				harness.NeedsSandbox(t, "GPUs")
			}
			e := harness.New(t)
			e.StartWorker()
			applyQuota(e, tc.quota)
			first := e.Submit(harness.Job("first").Held(harness.Hold).Limit(tc.resource, tc.amount).YAML())
			first.UntilPhase(run.Running)

			second := e.Submit(harness.Job("second").Limit(tc.resource, tc.amount).YAML(), impatient...)
			awaitQueued(t, second, tc.reason, tc.says)
			first.Release()

			assert.Len(t, second.Ends(harness.Succeeds).Attempts, 1)
		})
	}
}

func TestJobThatTheQuotaCanNeverHoldFails(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	applyQuota(e, "limits.memory: 100Mi")

	large := e.Submit(harness.Job("large").Limit(corev1.ResourceMemory, "1Gi").YAML(), impatient...)
	unlimited := e.Submit(harness.Job("unlimited").YAML(), impatient...)

	large.Ends(harness.Outcome{Reason: run.ReasonPodCreateDenied, Says: []string{"budget", "1Gi", "100Mi"}})
	unlimited.Ends(harness.Outcome{Reason: run.ReasonPodCreateDenied, Says: []string{"budget", "limits.memory"}})
}
