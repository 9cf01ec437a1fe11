//go:build e2e

package e2e

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

var record = flag.Bool("record", false, "write the histories in workflows/testdata")

// recording is the setting of one path through the workflow.
type recording struct {
	*harness.Env
	t      *testing.T
	worker *harness.Worker
}

func (c recording) start(job *harness.JobBuilder, spec run.Spec) *harness.Run {
	spec.Manifest = run.Manifest(job.YAML())
	return c.Start(spec)
}

func (c recording) signal(r *harness.Run, name string) {
	require.NoError(c.t, c.Temporal.SignalWorkflow(c.t.Context(), r.WorkflowID, "", name, nil))
}

func (c recording) awaitEvent(r *harness.Run, kind enumspb.EventType) {
	r.Until(kind.String(), func(run.Status) bool {
		return slices.ContainsFunc(r.History().GetEvents(), func(e *historypb.HistoryEvent) bool { return e.GetEventType() == kind })
	})
}

// useUpJobQuota leaves no room for a Job until the one named "j" is deleted.
func (c recording) useUpJobQuota() {
	applyQuota(c.Env, "count/jobs.batch: 1")
	c.Apply(suspendedJob().YAML())
}

func seconds(n int) *run.Duration { return new(run.Duration(n) * run.Duration(time.Second)) }

func suspendedJob() *harness.JobBuilder {
	return harness.Job("j").Spec(func(s *batchv1.JobSpec) { s.Suspend = new(true) })
}

// workflowPaths has one run for each way through the workflow, by the name of its history.
var workflowPaths = map[string]struct {
	ends  run.Reason
	store bool
	drive func(recording) *harness.Run
}{
	"succeeded": {ends: run.ReasonCompleted, drive: func(c recording) *harness.Run {
		return c.start(harness.Job("j").Script("echo hello", "sleep 4"), run.Spec{})
	}},
	"succeeded-with-a-store": {ends: run.ReasonCompleted, store: true, drive: func(c recording) *harness.Run {
		return c.start(harness.Job("j").Script("echo hello"), run.Spec{})
	}},
	"failed-and-kept": {ends: run.ReasonExitError, drive: func(c recording) *harness.Run {
		return c.start(harness.Job("j").Script("exit 3"), run.Spec{})
	}},
	"invalid-input": {ends: run.ReasonInvalidSpec, drive: func(c recording) *harness.Run {
		return c.start(harness.Job("j"), run.Spec{Cleanup: "sometimes"})
	}},
	"rejected": {ends: run.ReasonRejected, drive: func(c recording) *harness.Run {
		return c.start(harness.Job("j"), run.Spec{Namespace: "not-served"})
	}},
	"could-not-start": {ends: run.ReasonConfigError, drive: func(c recording) *harness.Run {
		return c.start(harness.Job("j").Main(missingSecret), run.Spec{Grace: map[run.Reason]run.Duration{run.AllReasons: *seconds(10)}})
	}},
	"ray-could-not-start": {ends: run.ReasonClusterNotFound, drive: func(c recording) *harness.Run {
		return c.Start(run.Spec{Manifest: run.Manifest(harness.RayJob("j").Borrow("absent").YAML()), Grace: map[run.Reason]run.Duration{run.AllReasons: 0}})
	}},
	"retried-with-more-memory": {ends: run.ReasonCompleted, drive: func(c recording) *harness.Run {
		return c.Start(run.Spec{Manifest: run.Manifest(c.Example("out-of-memory.yaml")), Retry: run.Retry{Max: 1, Backoff: seconds(1), MemoryFactor: 4}})
	}},
	"retry-barred-by-what-is-left": {ends: run.ReasonDeadlineExceeded, drive: func(c recording) *harness.Run {
		return c.start(harness.Job("j").Script(harness.Forever), run.Spec{
			Cleanup: run.CleanupNever, Timeouts: run.Timeouts{Run: seconds(1)},
			Retry: run.Retry{Max: 1, On: []run.Reason{run.ReasonDeadlineExceeded}},
		})
	}},
	"submitted-again-for-quota": {ends: run.ReasonCompleted, drive: func(c recording) *harness.Run {
		c.useUpJobQuota()
		r := c.start(harness.Job("j"), run.Spec{})
		r.UntilReason(run.ReasonWaitingForQuota)
		c.Kubectl("delete", "job", "j")
		return r
	}},
	"out-of-time-to-submit": {ends: run.ReasonQueueTimeout, drive: func(c recording) *harness.Run {
		c.useUpJobQuota()
		return c.start(harness.Job("j"), run.Spec{Timeouts: run.Timeouts{Queue: seconds(2)}})
	}},
	"canceled-before-submit": {ends: run.ReasonCanceled, drive: func(c recording) *harness.Run {
		c.useUpJobQuota()
		r := c.start(harness.Job("j"), run.Spec{})
		r.UntilReason(run.ReasonWaitingForQuota)
		c.signal(r, run.SignalCancel)
		return r
	}},
	"canceled-by-signal": {ends: run.ReasonCanceled, drive: func(c recording) *harness.Run {
		r := c.start(harness.Job("j").Script(harness.Forever), run.Spec{})
		r.UntilPhase(run.Running)
		c.signal(r, run.SignalCancel)
		return r
	}},
	"canceled-by-temporal": {ends: run.ReasonCanceled, drive: func(c recording) *harness.Run {
		r := c.start(suspendedJob(), run.Spec{})
		r.UntilPhase(run.Queued)
		require.NoError(c.t, c.Temporal.CancelWorkflow(c.t.Context(), r.WorkflowID, ""))
		return r
	}},
	"canceled-between-attempts": {ends: run.ReasonCanceled, drive: func(c recording) *harness.Run {
		r := c.start(harness.Job("j").Script("exit 3"), run.Spec{Retry: run.Retry{Max: 1, Backoff: seconds(3600)}})
		c.awaitEvent(r, enumspb.EVENT_TYPE_TIMER_STARTED)
		c.signal(r, run.SignalCancel)
		return r
	}},
	"worker-killed": {ends: run.ReasonCompleted, drive: func(c recording) *harness.Run {
		r := c.start(harness.Job("j").Held(harness.Hold), run.Spec{})
		r.UntilPhase(run.Running)
		c.worker.Restart()
		r.Release()
		return r
	}},
	"teardown-too-slow-for-a-local-activity": {ends: run.ReasonCompleted, drive: func(c recording) *harness.Run {
		r := c.start(harness.Job("j").Held(harness.Hold), run.Spec{})
		pod := r.AwaitPod(corev1.PodRunning).Name
		c.Kubectl("patch", "pod", pod, "-p", `{"metadata": {"finalizers": ["example.com/hold"]}}`)
		r.Release()
		r.UntilPhase(run.Succeeded) // the memo is written when the ordinary activity is scheduled
		c.Kubectl("patch", "pod", pod, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
		return r
	}},
	"continued-as-new": {ends: run.ReasonCompleted, drive: func(c recording) *harness.Run {
		r := c.start(suspendedJob(), run.Spec{})
		workload := r.UntilPhase(run.Queued).Workload
		lengthenHistory(c.t, c.Env, c.worker, r)
		c.Kubectl("patch", "job", workload, "-p", `{"spec": {"suspend": false}}`)
		return r
	}},
}

func TestRecordHistories(t *testing.T) {
	if !*record {
		t.Skip("this writes workflows/testdata, and runs only with -record")
	}
	for name, path := range workflowPaths {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, store := harness.New(t), t.TempDir()
			if path.store {
				e = e.With("RUNTENDER_STORE=file://" + store)
			}
			r := path.drive(recording{Env: e, t: t, worker: e.StartWorker()})
			status := r.Wait()
			require.Equal(t, path.ends, status.Reason, status.Message)

			history := r.History()
			if earlier := history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId(); earlier != "" {
				writeHistory(t, name+"-before", r.HistoryOf(earlier), store)
			}
			writeHistory(t, name, history, store)
		})
	}
}
