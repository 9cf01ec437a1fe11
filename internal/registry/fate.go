package registry

import (
	"context"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/runtender/runtender/internal/executions"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// State is what has become of a run's workflow.
type State int

// The states. The zero value claims nothing.
const (
	// Unknown means that Temporal has no such run. It may have passed retention, or Temporal may
	// have lost it while it was open, so this does not mean that it has ended.
	Unknown State = iota
	// Open means that the workflow may still act.
	Open
	// Closed means that the workflow has come to its own end.
	Closed
	// Terminated means that it was terminated or timed out, and so ran no cleanup.
	Terminated
)

// deletedByHand is the reason with which Temporal terminates an open workflow that it is about to delete.
const deletedByHand = "Delete workflow execution"

// Fate is Temporal's answer about a run.
type Fate struct {
	State State
	// Status is from the memo, and zero if there is none.
	Status run.Status
	// ClosedAt is set for a run that was terminated.
	ClosedAt time.Time
}

// Fate asks about the run that an owner token names. That is mostly the workflow ID's current
// execution. If the ID has been used again, the token is the ID of the run's first execution.
func (r *Registry) Fate(ctx context.Context, workflowID, owner string) (Fate, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	fate, err := r.fateOf(ctx, workflowID, "", owner)
	if err == nil && fate.State == Unknown {
		var latest *workflowservice.DescribeWorkflowExecutionResponse
		if latest, err = executions.Latest(ctx, r.client, workflowID, owner); err == nil {
			fate, err = r.fateOf(ctx, workflowID, latest.GetWorkflowExecutionInfo().GetExecution().GetRunId(), owner)
		}
	}
	if err != nil && !executions.IsNotFound(err) {
		return Fate{}, fmt.Errorf("describe workflow %s: %w", workflowID, err)
	}
	return fate, nil
}

// fateOf reads one execution. It is Unknown if that is another run's.
func (r *Registry) fateOf(ctx context.Context, workflowID, runID, owner string) (Fate, error) {
	described, err := r.client.DescribeWorkflow(ctx, workflowID, runID)
	if err != nil {
		return Fate{}, err
	}
	info := described.RawResponse.GetWorkflowExecutionInfo()
	var status run.Status
	if _, hasMemo := info.GetMemo().GetFields()[wire.MemoStatus]; hasMemo {
		if err := described.GetMemoValue(wire.MemoStatus, &status); err != nil {
			return Fate{}, fmt.Errorf("read its memo: %w", err)
		}
	}
	// The memo names no owner until the first workflow task has ended.
	mayBeTheRuns := status.Owner == "" && (info.GetCloseTime() == nil || info.GetFirstRunId() == owner)
	if status.Owner != owner && !mayBeTheRuns {
		return Fate{}, nil
	}

	switch info.GetStatus() {
	case enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED, enumspb.WORKFLOW_EXECUTION_STATUS_FAILED, enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED:
		return Fate{State: Closed, Status: status}, nil
	case enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED, enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:
		event, err := executions.FirstEvent(ctx, r.client, info.GetExecution(), enumspb.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
		if err != nil || event.GetWorkflowExecutionTerminatedEventAttributes().GetReason() == deletedByHand {
			return Fate{}, err
		}
		return Fate{State: Terminated, Status: status, ClosedAt: info.GetCloseTime().AsTime()}, nil
	default:
		return Fate{State: Open, Status: status}, nil
	}
}

// ClosedSince returns the IDs of the run workflows that were terminated or timed out since a time,
// and if failures is true, of those that failed or were canceled. It is only a hint, as visibility lags.
func (r *Registry) ClosedSince(ctx context.Context, since time.Time, failures bool) (map[string]bool, error) {
	closings := "'Terminated', 'TimedOut'"
	if failures {
		closings += ", 'Failed', 'Canceled'"
	}
	ids, err := r.list(ctx, fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus IN (%s) AND CloseTime >= '%s'",
		run.WorkflowType, closings, since.UTC().Format(time.RFC3339)))
	if err != nil {
		return ids, fmt.Errorf("list closed workflows: %w", err)
	}
	return ids, nil
}

// list returns the workflow IDs that a query finds. With an error it returns those that it has.
func (r *Registry) list(ctx context.Context, query string) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 12*requestTimeout)
	defer cancel()
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: query}
	ids := map[string]bool{}
	for {
		page, err := r.client.ListWorkflow(ctx, request)
		if err != nil {
			return ids, err
		}
		for _, execution := range page.GetExecutions() {
			ids[execution.GetExecution().GetWorkflowId()] = true
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return ids, nil
		}
	}
}
