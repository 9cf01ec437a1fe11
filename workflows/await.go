package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// await follows the workload until a verdict or a cancel. Its only error is the one that continues as new.
func (r *execution) await(ctx workflow.Context) error {
	a := &r.Attempt
	for a.hasWorkload() && !a.hasVerdict() && !r.canceled() {
		if r.historyIsLong(ctx) {
			return r.continueAsNew(ctx)
		}
		watching, stopWatching := workflow.WithCancel(ctx)
		change := r.start(watching, wire.Await, fmt.Sprintf("watch %s (%s)", a.Ref.Name, a.Report.Phase), r.awaitInput())
		r.waitForChange(ctx, change)
		if !change.IsReady() {
			stopWatching()
			continue
		}
		var result wire.AwaitResult
		if err := change.Get(ctx, &result); err != nil {
			r.sleep(ctx, time.Second, "wait to watch again") // someone failed the activity by hand
			continue
		}
		if r.skipTo(ctx, result.Instead) {
			if continueAsNew := r.submit(ctx); continueAsNew != nil {
				return continueAsNew
			}
			continue
		}
		r.update(ctx, result.Report)
		r.status.Captured(result.Evidence, a.Report.Container)
		a.needsTail = result.Evidence.NeedsTail
		a.needsStore = result.Evidence.NeedsStore
		if a.Report.Phase == run.Queued {
			r.makeRoom(ctx)
		}
	}
	return nil
}

// waitForChange also returns at a cancel, and when signals have made the history long.
// Temporal takes 10,000 signals for each execution, and would then refuse a cancel.
func (r *execution) waitForChange(ctx workflow.Context, change workflow.Future) {
	_ = workflow.Await(ctx, func() bool { return change.IsReady() || r.canceled() || r.historyIsLong(ctx) }) // nothing cancels this context
	if !change.IsReady() && !r.canceled() && !takesNewPath(ctx, escapesSignals) {
		r.waitUnlessCanceled(ctx, change)
	}
}

func (r *execution) awaitInput() wire.AwaitInput {
	return wire.AwaitInput{Ref: r.Attempt.Ref, Limits: limitsOf(r.spec), Last: r.Attempt.Report, WantsProgress: true}
}
