package reaper

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/runtender/runtender/internal/registry"
	"github.com/runtender/runtender/internal/runstatus"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

// lookBack is how long before a worker's start a run may have been terminated, and still get its record from it.
const lookBack = 24 * time.Hour

// backlog holds the terminated workflows whose records have yet to be checked.
type backlog struct {
	// searchedUntil is where the last search ended.
	searchedUntil time.Time
	executions    []registry.Execution
}

// recordTerminated writes the records that no object in the cluster will ask for: that of a run
// which was terminated while it had no workload, and that of one whose reaper died after its last delete.
func (r *Reaper) recordTerminated(ctx context.Context, traces []workload.Trace) error {
	// By then a run's objects have reached the watches, and most runs have been reaped.
	until := time.Now().Add(-visibilityLag)
	found, err := r.Temporal.TerminatedBetween(ctx, r.TaskQueue, cmp.Or(r.backlog.searchedUntil, until.Add(-lookBack)), until)
	if err != nil {
		return err
	}
	r.backlog = backlog{until, append(r.backlog.executions, found...)}
	for len(r.backlog.executions) > 0 {
		next := r.backlog.executions[0]
		r.backlog.executions = r.backlog.executions[1:]
		if err := r.recordIfOver(ctx, next, traces); err != nil {
			r.backlog.executions = append(r.backlog.executions, next) // last, so that it holds up no other
			return err
		}
	}
	return nil
}

func (r *Reaper) recordIfOver(ctx context.Context, execution registry.Execution, traces []workload.Trace) error {
	fate, err := r.Temporal.FateOfExecution(ctx, execution)
	if err != nil || fate.State != registry.Terminated || fate.Status.ID == "" {
		return err
	}
	status := runstatus.Terminated(fate.Status, fate.ClosedAt)
	status.WorkflowID = execution.WorkflowID
	if recorded, err := r.Closer.IsRecorded(ctx, status); err != nil || recorded {
		return err
	}
	left := slices.DeleteFunc(slices.Clone(traces), func(trace workload.Trace) bool { return trace.Ref.Owner != status.Owner })
	if attempt := len(status.Attempts); attempt > 0 { // the watches may be blind to its kind
		latest, err := refresh(ctx, r.Closer.Cluster.Live(), workload.Trace{Ref: wire.RefOf(status, attempt)})
		if err != nil {
			return err
		}
		if !latest.Orphaned {
			left = append(left, latest)
		}
	}
	teardown, over := teardownOf(status, left, time.Now())
	if !over {
		return nil
	}
	status.Teardown = teardown
	return r.Closer.Conclude(ctx, status)
}

// teardownOf reads a terminated run's teardown from the attempts that it has left.
// It is not over while the latest needs a visit, and that visit writes the record.
func teardownOf(status run.Status, left []workload.Trace, now time.Time) (teardown run.Teardown, over bool) {
	teardown = run.Teardown{State: run.TeardownDeleted, CompletedAt: now.UTC()}
	for _, trace := range left {
		switch {
		case trace.Ref.Attempt < len(status.Attempts):
		case retentionOf(trace, now) != retained, awaitsStore(trace, now):
			return run.Teardown{}, false
		default:
			teardown.State = run.TeardownRetained
			teardown.RetainUntil, _ = time.Parse(time.RFC3339, trace.Annotations[wire.AnnotationRetainUntil])
		}
	}
	return teardown, true
}
