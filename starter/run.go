package starter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/runtender/runtender/internal/executions"
	"github.com/runtender/runtender/run"
)

// queryTimeout is how long a worker has to answer before the memo stands in for it.
const queryTimeout = 2 * time.Second

// Run is a handle on one run, from [Client.Start] or [Client.Find]. It is safe for concurrent use.
type Run struct {
	client *Client
	seen   execution
	joined bool
}

// Snapshot returns, with no request, the status as it was when the run was started or found,
// less its logs and output.
func (r *Run) Snapshot() run.Status { return r.seen.status }

// Joined reports whether [Client.Start] found the run already there.
func (r *Run) Joined() bool { return r.joined }

// Status returns how the run stands now. It needs no worker: if none answers for an open run
// within two seconds, the status is what the run last wrote down, marked [run.Status.Stale].
func (r *Run) Status(ctx context.Context) (run.Status, error) {
	e, err := r.current(ctx)
	if err != nil {
		return run.Status{}, err
	}
	if e.closed {
		return r.client.outcome(ctx, e)
	}
	queryCtx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var status run.Status
	answer, err := r.client.temporal.QueryWorkflow(queryCtx, e.status.WorkflowID, e.runID, run.QueryStatus)
	if err == nil && answer.Get(&status) == nil {
		return status, nil
	}
	e.status.Stale = true
	return e.status, ctx.Err()
}

// Cancel asks the run to stop, and returns at once; [Run.Wait] returns when it has. The message,
// if any, becomes that of the status. A run that has its outcome gives a [*FinishedError].
func (r *Run) Cancel(ctx context.Context, message string) error {
	e, err := r.current(ctx)
	if err != nil {
		return err
	}
	if e.closed || e.status.Phase == run.Succeeded || e.status.Phase == run.Failed {
		return &FinishedError{Status: e.status}
	}
	err = r.client.temporal.SignalWorkflow(ctx, e.status.WorkflowID, "", run.SignalCancel, message)
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); refused { // It has had all the signals that Temporal allows.
		err = r.client.temporal.CancelWorkflow(ctx, e.status.WorkflowID, "")
	}
	if executions.IsNotFound(err) { // It closed just now.
		if e, err = r.current(ctx); err == nil {
			return &FinishedError{Status: e.status}
		}
	}
	if err != nil {
		return fmt.Errorf("canceling run %s: %w", r.seen.status.WorkflowID, err)
	}
	return nil
}

// Spec returns the run's input. To run it again, clear its ID and pass it to [Client.Start].
// If the input was not a valid spec, the error is an [*InvalidSpecError].
func (r *Run) Spec(ctx context.Context) (run.Spec, error) {
	e, err := r.current(ctx)
	if err != nil {
		return run.Spec{}, err
	}
	event, err := r.client.firstEvent(ctx, e, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if err != nil {
		return run.Spec{}, err
	}
	var input json.RawMessage
	if err := r.client.converter.FromPayloads(event.GetWorkflowExecutionStartedEventAttributes().GetInput(), &input); err != nil {
		return run.Spec{}, fmt.Errorf("decoding the input of run %s: %w", r.seen.status.WorkflowID, err)
	}
	spec, err := run.ParseSpec(input)
	if err != nil {
		return run.Spec{}, &InvalidSpecError{Err: err}
	}
	return spec, nil
}

func (r *Run) current(ctx context.Context) (execution, error) {
	return r.client.successorOf(ctx, r.seen)
}
