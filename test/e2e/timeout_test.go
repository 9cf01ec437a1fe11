//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestTimeoutEndsTheRun(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()

	for name, tc := range map[string]struct {
		job  *harness.JobBuilder
		flag string
		want harness.Outcome
	}{
		"the Job stays suspended": {
			suspendedJob(),
			"--queue-timeout=3s", harness.Outcome{Reason: run.ReasonQueueTimeout, Says: []string{"3s", "suspended"}},
		},
		"no scheduler ever places the pod": {
			harness.Job("j").Pod(func(p *corev1.PodSpec) { p.SchedulerName = "nobody" }),
			"--start-timeout=3s", harness.Outcome{Reason: run.ReasonStartTimeout, Says: []string{"3s"}},
		},
		"the container runs too long": {
			harness.Job("j").Script("echo epoch 1", harness.Forever),
			"--run-timeout=3s", harness.Outcome{Reason: run.ReasonDeadlineExceeded, Says: []string{"3s"}, Logs: "epoch 1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			status := e.For(t).Submit(tc.job.YAML(), tc.flag).Ends(tc.want)

			// The cluster's timestamps drop the fraction of a second.
			assert.GreaterOrEqual(t, status.Attempts[0].FinishedAt.Sub(status.CreatedAt), 2*time.Second)
			assert.NotEmpty(t, status.Hint)
		})
	}
}

func TestRunningInitContainerIsProgress(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	job := harness.Job("download").Pod(func(p *corev1.PodSpec) {
		p.InitContainers = []corev1.Container{harness.Container("fetch", "echo 1 of 900 files; "+harness.Forever)}
	})
	r := e.Submit(job.YAML(), "--grace", "all=0")

	status := r.Until("word of the init container", func(s run.Status) bool { return strings.Contains(s.Message, "init container fetch") })

	assert.Equal(t, run.Starting, status.Phase)
	assert.Empty(t, status.Reason)
	e.CLI("cancel", r.WorkflowID).OK()
	r.Ends(harness.Outcome{Reason: run.ReasonCanceled, Logs: "1 of 900 files"})
}

func TestTimeoutThatPassesWithNoWorkerSparesAJobThatWasInTime(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker()
	const timeout = 10 * time.Second
	r := e.Submit(suspendedJob().YAML(), "--run-timeout", timeout.String())
	r.UntilPhase(run.Queued)

	w.Stop()
	resume(e, r.WorkflowID)
	e.AwaitJob(r.WorkflowID, batchv1.JobComplete)
	completed := time.Now()
	r.Until("the timeout to pass", func(run.Status) bool { return time.Since(completed) > timeout })
	w.Restart()

	r.Ends(harness.Succeeds)
}
