//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestKueueQuotaIsFreeWhileARunIsPaused(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	applyKueue(e)
	script := []string{`[ $RUNTENDER_ATTEMPT = 2 ] && exit`, "trap 'echo checkpoint saved; exit 143' TERM; echo ready; sleep 3600 & wait"}
	first := e.Submit(kueueJob("first").Script(script...).Pod(func(p *corev1.PodSpec) { p.TerminationGracePeriodSeconds = new(int64(60)) }).YAML())
	first.Until("its trap to be set", func(run.Status) bool { return strings.Contains(e.CLI("logs", first.ID).Stdout, "ready") })
	second := e.Submit(kueueJob("second").YAML())
	second.UntilReason(run.ReasonWaitingForQueue)

	e.CLI("pause", first.ID, "--reason", "the demo goes first").OK()

	second.Ends(harness.Succeeds)
	assert.Equal(t, "the demo goes first", first.Status().Message)
	assert.Contains(t, e.CLI("logs", first.ID).OK().Stdout, "checkpoint saved")
	e.CLI("resume", first.ID).OK()
	first.Ends(harness.Succeeds)
}

func TestSignalsThatWaitForAWorkerKeepTheirOrder(t *testing.T) {
	t.Parallel()
	harness.NeedsSandbox(t, "GPUs")
	e := harness.New(t)
	w := e.StartWorker()
	job := harness.Job("j").Script(harness.Forever).Limit("sandbox/gpu", "1").YAML()
	paused, spared := e.Submit(job), e.Submit(suspendedJob().YAML(), "--run-timeout=1h")
	paused.UntilPhase(run.Running)
	spared.UntilPhase(run.Queued)
	assert.Contains(t, e.CLI("status", paused.ID).OK().Stdout, "GPU hours")
	assert.Contains(t, e.CLI("list").OK().Stdout, "GPU-HOURS")

	w.Stop()
	for r, commands := range map[*harness.Run][]string{paused: {"resume", "pause"}, spared: {"pause", "resume"}} {
		for _, command := range commands {
			e.CLI(command, r.WorkflowID, "--wait=false").OK()
		}
	}
	w.Restart()

	paused.UntilReason(run.ReasonPaused)
	paused.RequireGone()
	assert.Contains(t, e.CLI("extend", paused.ID, "--by=1h").Exits(4).Stderr, "has no run timeout")
	extended := e.CLI("extend", spared.ID, "--by=30m", "-o", "json").OK().Status()
	assert.Equal(t, run.Duration(90*time.Minute), extended.RunTimeout)
	assert.Equal(t, run.ReasonSuspended, extended.Reason)
	assert.Len(t, extended.Attempts, 1)
}

func TestAnExtendedRunOutlivesItsFirstTimeout(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	r := e.Submit(suspendedJob().Script("sleep 4").YAML(), "--run-timeout=1s")
	workload := r.UntilPhase(run.Queued).Workload

	e.TemporalCLI("workflow", "signal", "-w", r.WorkflowID, "--name", "extend", "--input", `"1h"`)
	r.Until("the new timeout", func(s run.Status) bool { return s.RunTimeout > run.Duration(time.Hour) })
	resume(e, workload)

	r.Ends(harness.Succeeds)
}

func TestRerunResumesFromTheSameFolderAndNeverBesideAnOpenRun(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	applyClaim(t, e)
	e.StartWorker()
	job := harness.Job("j").Held(`echo x >>$RUNTENDER_RESULTS/runs; printf %d $(wc -l <$RUNTENDER_RESULTS/runs) >/dev/termination-log`, harness.Hold)
	first := e.Submit(job.YAML(), "--results=models:runs")
	rerun := func(of *harness.Run, flags ...string) *harness.Run {
		return e.RunOf(e.CLI(append([]string{"rerun", of.WorkflowID, "--detach", "-o", "json"}, flags...)...).OK().Status())
	}
	finish := func(r *harness.Run) string {
		r.Release()
		return r.Ends(harness.Succeeds).Output
	}
	assert.Contains(t, e.CLI("rerun", first.WorkflowID, "--resume").Exits(4).Stderr, "is still open")
	require.Equal(t, "1", finish(first))

	second := rerun(first, "--resume")
	awaitListed(t, e, 1, "--phase", "Running")
	assert.Contains(t, e.CLI("rerun", first.WorkflowID, "--resume").Exits(4).Stderr, second.WorkflowID+" is still open")
	assert.Equal(t, "2", finish(second))
	awaitListed(t, e, 2, "--phase", "Succeeded")

	third, afresh := rerun(second, "--resume"), rerun(second)
	assert.Equal(t, "3", finish(third))
	assert.Equal(t, "1", finish(afresh))
}

func TestNotificationsOfATerminatedRunAndOfAnUnknownTarget(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	receiver := e.StartReceiver()
	e.StartWorker(append(receiver.WorkerFlags(), quickReaper...)...)
	terminated := e.Submit(harness.Job("j").Script(harness.Forever).YAML(), "--notify=ops:failed")
	unknown := e.Submit(harness.Job("j").YAML(), "--notify=opps")
	terminated.UntilPhase(run.Running)

	e.TemporalCLI("workflow", "terminate", "-w", terminated.WorkflowID)

	terminated.AwaitGone()
	assert.Equal(t, run.ReasonTerminated, receiver.Await(terminated, run.EventFailed, 1)[0].Status.Reason)
	unknown.Ends(harness.Outcome{Reason: run.ReasonInvalidSpec, Says: []string{`no target "opps"`, "it has ops"}})
}
