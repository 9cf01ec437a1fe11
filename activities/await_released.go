package activities

import (
	"context"

	"github.com/runtender/runtender/internal/watch"
	"github.com/runtender/runtender/internal/wire"
)

// awaitWithHeartbeats serves an Await that a worker of the first release scheduled, with a heartbeat timeout.
func (a *activities) awaitWithHeartbeats(ctx context.Context, task watch.Task, in wire.AwaitInput) (wire.AwaitResult, error) {
	defer a.Watches.Note(task)()
	beat := startHeartbeat(ctx, headline(in.Last))
	defer beat.stop()
	ctx, cancel := untilStopped(ctx)
	defer cancel()
	result, err := a.Tracker.Await(ctx, in, func(report wire.Report) { beat.set(headline(report)) })
	if err != nil {
		return wire.AwaitResult{}, watch.HandOver()
	}
	return result, nil
}

func headline(report wire.Report) string {
	if report.Message == "" {
		return string(report.Phase)
	}
	return string(report.Phase) + ": " + report.Message
}
