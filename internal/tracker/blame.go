package tracker

import (
	"context"
	"time"

	"github.com/runtender/runtender/internal/blame"
	"github.com/runtender/runtender/internal/clip"
	"github.com/runtender/runtender/internal/logs"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

// culpritPatience is how long a verdict waits for the pod that is suspected to exit, and say why.
const culpritPatience = 20 * time.Second

// blameTheFirst moves a verdict from the pod that ended the workload to the one that failed first.
func (a *attempt) blameTheFirst(ctx context.Context) {
	verdict := a.report.Cause
	if a.report.Phase != run.Failed || !blame.Applies(verdict, a.seen.Reading.Peers) {
		return
	}
	for until := a.now().Add(culpritPatience); ; {
		endings := a.Logs.Endings(ctx, a.ref, logs.SourcesOf(a.seen, verdict.Container))
		found := blame.Find(blame.Case{Ref: a.ref, Verdict: verdict, Peers: a.seen.Reading.Peers, Logs: endings})
		a.report.Cause = found.Cause
		a.report.Message = clip.Text(found.Message)
		if !found.Pending || !a.now().Before(until) || ctx.Err() != nil {
			return
		}
		a.wait(ctx, a.view.Changed(), until)
		a.lookAtPods(ctx, verdict)
	}
}

// lookAtPods brings all but the verdict up to date. What the watches cannot say stays as it was.
func (a *attempt) lookAtPods(ctx context.Context, verdict wire.Cause) {
	seen, err := workload.Observe(ctx, a.view, a.ref, wire.Memory{Failures: a.seen.Reading.Failures})
	if err != nil || !blame.Applies(verdict, seen.Reading.Peers) {
		return
	}
	a.seen = seen
	a.report.Pods = seen.Reading.Pods
	if a.report.Progress.Total > 0 {
		a.report.Progress = seen.Reading.Progress
	}
}
