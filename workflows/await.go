package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/wire"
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
		r.waitUnlessCanceled(ctx, change)
		if !change.IsReady() {
			stopWatching()
			return nil
		}
		var result wire.AwaitResult
		if err := change.Get(ctx, &result); err != nil {
			r.sleep(ctx, time.Second, "wait to watch again") // someone failed the activity by hand
			continue
		}
		r.update(ctx, result.Report)
		r.status.Captured(result.Evidence, a.Report.Container)
		a.needsTail = result.Evidence.NeedsTail
		a.needsStore = result.Evidence.NeedsStore
	}
	return nil
}

func (r *execution) awaitInput() wire.AwaitInput {
	return wire.AwaitInput{Ref: r.Attempt.Ref, Limits: limitsOf(r.spec), Last: r.Attempt.Report}
}
