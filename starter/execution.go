package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/runtender/runtender/internal/clip"
	"github.com/runtender/runtender/internal/runstatus"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// execution is what Temporal tells, with no worker, of one execution of a run's workflow.
// A run has several if it continues as new or is reset.
type execution struct {
	runID  string
	queue  string
	closed bool
	// events is how many events of the history status accounts for.
	events int64
	status run.Status
}

// describe reads an execution, the current one if runID is empty, or whichever has succeeded it.
func (c *Client) describe(ctx context.Context, workflowID, runID string) (execution, error) {
	//nolint:staticcheck // Its successor, DescribeWorkflow, panics on a response with no search attributes.
	response, err := c.temporal.DescribeWorkflowExecution(ctx, workflowID, runID)
	info := response.GetWorkflowExecutionInfo()
	if isNotFound(err) || err == nil && info.GetType().GetName() != run.WorkflowType {
		return execution{}, &NotFoundError{Selector: workflowID, TaskQueue: c.queue}
	}
	if err != nil {
		return execution{}, fmt.Errorf("reading run %s: %w", workflowID, err)
	}
	e := c.executionOf(info)
	if reset := response.GetWorkflowExtendedInfo().GetResetRunId(); reset != "" {
		return c.describe(ctx, workflowID, reset)
	}
	if info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
		event, err := c.firstEvent(ctx, e, enumspb.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
		if err != nil {
			return execution{}, err
		}
		return c.describe(ctx, workflowID, event.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId())
	}
	return e, nil
}

func (c *Client) executionOf(info *workflowpb.WorkflowExecutionInfo) execution {
	status, ok := c.decode(info.GetMemo().GetFields()[wire.MemoStatus])
	if !ok { // Started by another client, and not yet taken by a worker.
		status = run.Status{Phase: run.Pending, Warnings: []string{}, Teardown: run.Teardown{State: run.TeardownPending}}
	}
	status.WorkflowID = info.GetExecution().GetWorkflowId()
	if status.CreatedAt.IsZero() {
		status.CreatedAt = info.GetStartTime().AsTime()
	}
	closed := info.GetCloseTime() != nil
	if closed && !status.Phase.Final() {
		status = runstatus.Terminated(status, info.GetCloseTime().AsTime())
		if how := info.GetStatus(); how != enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED && how != enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT {
			status.Reason, status.Message, status.Hint = run.ReasonUnknown, fmt.Sprintf("the workflow closed as %s with no status", how), ""
		}
	}
	return execution{
		runID: info.GetExecution().GetRunId(), queue: info.GetTaskQueue(),
		closed: closed, events: info.GetHistoryLength(), status: status,
	}
}

// outcome reads the status of a closed execution from its closing event.
func (c *Client) outcome(ctx context.Context, e execution) (run.Status, error) {
	event, err := c.firstEvent(ctx, e, enumspb.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
	if err != nil {
		return run.Status{}, err
	}
	if status, ok := c.closingStatus(event); ok {
		return status, nil
	}
	why := cmp.Or(event.GetWorkflowExecutionTerminatedEventAttributes().GetReason(),
		event.GetWorkflowExecutionFailedEventAttributes().GetFailure().GetMessage())
	if why != "" && (e.status.Reason == run.ReasonTerminated || e.status.Reason == run.ReasonUnknown) {
		e.status.Message += fmt.Sprintf(" (reason given: %s)", clip.Text(why))
	}
	return e.status, nil
}

// closingStatus returns the status with which an event closes the run, if it does.
func (c *Client) closingStatus(event *historypb.HistoryEvent) (run.Status, bool) {
	payloads := cmp.Or(
		event.GetWorkflowExecutionCompletedEventAttributes().GetResult(),
		event.GetWorkflowExecutionFailedEventAttributes().GetFailure().GetApplicationFailureInfo().GetDetails(),
		event.GetWorkflowExecutionCanceledEventAttributes().GetDetails(),
	).GetPayloads()
	if len(payloads) == 0 {
		return run.Status{}, false
	}
	return c.decode(payloads[0])
}

func (c *Client) decode(payload *commonpb.Payload) (run.Status, bool) {
	var status run.Status
	ok := payload != nil && c.converter.FromPayload(payload, &status) == nil && status.Phase != ""
	return status, ok
}

func (c *Client) firstEvent(ctx context.Context, e execution, filter enumspb.HistoryEventFilterType) (*historypb.HistoryEvent, error) {
	events := c.temporal.GetWorkflowHistory(ctx, e.status.WorkflowID, e.runID, false, filter)
	if !events.HasNext() {
		return nil, fmt.Errorf("reading the history of run %s: it is empty", e.status.WorkflowID)
	}
	event, err := events.Next()
	if err != nil {
		return nil, fmt.Errorf("reading the history of run %s: %w", e.status.WorkflowID, err)
	}
	return event, nil
}

func isNotFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}
