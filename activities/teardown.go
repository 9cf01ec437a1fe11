package activities

import (
	"context"
	"strings"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// teardown brings an attempt's objects to the goal. It is an error only if this worker could not
// see it through; running out of the run's own timeout is the result Incomplete.
func (a *activities) teardown(ctx context.Context, in wire.TeardownInput) (wire.TeardownResult, error) {
	began, deadline := resume(ctx, in.Timeout)
	progress := func([]string) {}
	if in.NotAfter.IsZero() {
		beat := startPulse(ctx, "deleting", began)
		defer beat.stop()
		progress = func(remaining []string) { beat.say("waiting for "+strings.Join(remaining, ", ")+" to go", began) }
	}
	ctx, cancel := bound(ctx, in.Lease)
	defer cancel()
	ctx, stop := untilStopped(ctx)
	defer stop()
	work := ctx
	if !deadline.IsZero() {
		var expire context.CancelFunc
		work, expire = context.WithDeadline(ctx, deadline)
		defer expire()
	}

	done, err := a.Cluster.TearDown(work, in, progress)
	if done.State == run.TeardownIncomplete && ctx.Err() != nil {
		return wire.TeardownResult{}, handOver()
	}
	result := wire.TeardownResult{Teardown: done}
	if err != nil {
		result.Error = wire.Clip(err.Error())
	}
	a.Metrics.ToreDown(done.State)
	a.logFor(in.Ref).Info("torn down", "state", done.State, "remaining", done.Remaining)
	return result, nil
}
