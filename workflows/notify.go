package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/notification"
	"github.com/runtender/runtender/internal/runstatus"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// announce tells of an event of an open run.
func (r *execution) announce(ctx workflow.Context, event run.Event) {
	r.notify(ctx, notification.Of(runstatus.WithUsageAt(r.status.Status(), now(ctx)), event))
}

// notify hands each notification to a workflow that outlives this one, and does not wait.
func (r *execution) notify(ctx workflow.Context, all []wire.Notification) {
	for _, n := range all {
		child := workflow.WithChildOptions(ctx, notification.ChildOptions(n))
		r.notifiers = append(r.notifiers, workflow.ExecuteChildWorkflow(child, wire.NotifyWorkflow, n).GetChildWorkflowExecution())
	}
}

// awaitNotifiers waits until Temporal has started those workflows, which it may not do once this execution has closed.
func (r *execution) awaitNotifiers(ctx workflow.Context) {
	for _, started := range r.notifiers {
		_ = started.Get(ctx, nil) // after a reset, it may have been started before
	}
	r.notifiers = nil
}
