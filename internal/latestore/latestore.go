// Package latestore holds the workflow that stores a record which the store did not take when its run ended.
// It is a workflow of its own so that the run can close, and nobody who waits for the run waits for the store.
package latestore

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/runstatus"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Workflow is of type [wire.RecordWorkflow].
func Workflow(ctx workflow.Context, status run.Status) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:                "store the record",
		StartToCloseTimeout:    time.Minute,
		ScheduleToCloseTimeout: runstatus.RecordPatience,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 30 * time.Second},
	})
	return workflow.ExecuteActivity(ctx, wire.StoreRecord, status).Get(ctx, nil)
}
