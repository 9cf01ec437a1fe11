package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/runtender/runtender/internal/watch"
	"github.com/runtender/runtender/internal/wire"
)

// await returns at once and leaves the activity open. This replica answers it when there is news.
func (a *activities) await(ctx context.Context, in wire.AwaitInput) (wire.AwaitResult, error) {
	info := activity.GetInfo(ctx)
	task := watch.Task{WorkflowID: info.WorkflowExecution.ID, Token: info.TaskToken, StartedAt: info.StartedTime}
	if info.HeartbeatTimeout > 0 {
		return a.awaitWithHeartbeats(ctx, task, in)
	}
	if !a.Watches.Start(task, func(ctx context.Context) (any, error) { return a.Tracker.Await(ctx, in, func(wire.Report) {}) }) {
		return wire.AwaitResult{}, watch.HandOver()
	}
	return wire.AwaitResult{}, activity.ErrResultPending
}
