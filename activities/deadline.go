package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const (
	// margin ends an activity's requests before its timeout lets another attempt begin.
	margin = 5 * time.Second
	// lastChance is the least time that a worker gives a step that it has taken over.
	lastChance = 10 * time.Second
)

// whileExclusive ends ctx while this attempt still has the step to itself.
func whileExclusive(ctx context.Context, lease wire.Lease) (context.Context, context.CancelFunc) {
	if lease.Inline() {
		return context.WithDeadline(ctx, lease.NotAfter)
	}
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-margin))
	}
	return context.WithCancel(ctx)
}

// resume returns when a step first began, on any worker, and when its timeout is up; zero is never.
// The step must heartbeat a text and then that beginning.
func resume(ctx context.Context, timeout run.Duration) (began, deadline time.Time) {
	began = time.Now()
	var doing string
	takenOver := activity.HasHeartbeatDetails(ctx) && activity.GetHeartbeatDetails(ctx, &doing, &began) == nil
	if timeout <= 0 {
		return began, time.Time{}
	}
	left := time.Until(began.Add(time.Duration(timeout)))
	if takenOver {
		left = max(left, lastChance)
	}
	return began, time.Now().Add(left)
}

// untilStopped ends ctx when the worker stops, so that another takes over at once rather than
// after a heartbeat timeout.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	stop := activity.GetWorkerStopChannel(ctx)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
