// Package latestore holds the workflows that write a record after its run has closed.
// They are workflows of their own so that nobody who waits for the run waits for the store.
package latestore

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/runstatus"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// headStart lets the reaper record its own delete, which it does unless its worker dies.
const headStart = 30 * time.Second

// Workflow is of type [wire.RecordWorkflow].
func Workflow(ctx workflow.Context, status run.Status) error {
	return workflow.ExecuteActivity(patiently(ctx), wire.StoreRecord, status).Get(ctx, nil)
}

// Deletion is of type [wire.DeletionWorkflow].
func Deletion(ctx workflow.Context, ref wire.Ref) error {
	if err := workflow.Sleep(ctx, headStart); err != nil {
		return err
	}
	return workflow.ExecuteActivity(patiently(ctx), wire.RecordDeletion, ref).Get(ctx, nil)
}

func patiently(ctx workflow.Context) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:                "store the record",
		StartToCloseTimeout:    time.Minute,
		ScheduleToCloseTimeout: runstatus.RecordPatience,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 30 * time.Second},
	})
}
