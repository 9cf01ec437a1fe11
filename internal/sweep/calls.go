package sweep

import (
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/wire"
)

const (
	retryPause = 5 * time.Second
	// maxEvents is twice a run's, since each new execution copies the input.
	maxEvents = 2000
)

var (
	concludeOptions = workflow.ActivityOptions{
		Summary:             "record the outcome",
		StartToCloseTimeout: 15 * time.Minute,
		HeartbeatTimeout:    25 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: time.Second, MaximumAttempts: 5},
	}
	guardOptions = workflow.ChildWorkflowOptions{
		ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
		StaticSummary:     "cancel the items if the sweep is terminated",
	}
	recordOptions = workflow.ChildWorkflowOptions{
		ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_ABANDON,
		StaticSummary:     "store the record when the store is back",
	}
)

// call gives a step a few tries, after which the sweep attends to its signals again.
func call(ctx workflow.Context, step, summary string, in, out any) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: wire.StartItemsTimeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: time.Second, MaximumAttempts: 5},
	})
	return workflow.ExecuteActivity(ctx, step, in).Get(ctx, out)
}

// inline tries a step that changes nothing inside the workflow task. Its input is not written to the history.
func inline(ctx workflow.Context, step, summary string, in, out any) error {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	return workflow.ExecuteLocalActivity(ctx, step, in).Get(ctx, out)
}

// startChild waits until Temporal has started a workflow, which it may not do once this execution has closed.
func startChild(ctx workflow.Context, options workflow.ChildWorkflowOptions, workflowType string, in any) {
	ctx = workflow.WithChildOptions(ctx, options)
	_ = workflow.ExecuteChildWorkflow(ctx, workflowType, in).GetChildWorkflowExecution().Get(ctx, nil) // it fails if one with its ID came before
}

func historyIsLong(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetContinueAsNewSuggested() || info.GetCurrentHistoryLength() > maxEvents
}

// rootCause drops the SDK's wrapping from an activity's error.
func rootCause(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	return err.Error()
}
