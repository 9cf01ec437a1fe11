package workflows

import (
	"cmp"
	"errors"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Options say where a child run goes.
type Options struct {
	// TaskQueue is that of the runtender worker. Default: [run.DefaultTaskQueue].
	TaskQueue string
}

// Execute runs spec as a child of the calling workflow, and returns once it has ended and been
// torn down. The run is canceled, never terminated, when ctx is canceled or the caller closes.
//
// The error is nil only if the run succeeded. A run that failed or was canceled returns its status too.
func Execute(ctx workflow.Context, spec run.Spec, options Options) (run.Status, error) {
	child := workflow.ChildWorkflowOptions{
		TaskQueue:           cmp.Or(options.TaskQueue, run.DefaultTaskQueue),
		ParentClosePolicy:   enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
		WaitForCancellation: true,
		StaticSummary:       "runtender run",
	}
	var input any = spec
	if spec.Validate() == nil {
		input = wire.Compact(spec)
		child.Memo = map[string]any{wire.MemoChecked: true}
		child.StaticSummary = cmp.Or(spec.Name, child.StaticSummary) // a valid name has no Markdown in it
	}
	ctx = workflow.WithChildOptions(ctx, child)
	var status run.Status
	err := workflow.ExecuteChildWorkflow(ctx, run.WorkflowType, input).Get(ctx, &status)
	if err == nil {
		return status, nil
	}
	// A child that was terminated, or never started, has no status to give.
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		_ = failure.Details(&status)
	} else if canceled, ok := errors.AsType[*temporal.CanceledError](err); ok {
		_ = canceled.Details(&status)
	}
	return status, fmt.Errorf("run %s: %w", cmp.Or(status.Workload, spec.Name, "a workload"), err)
}
