// Package workflows holds the workflow that is a run, and a way to run one as a child of your own.
package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Run is the workflow of type [run.WorkflowType]; package worker registers it. Start it with one
// argument, a [run.Spec] or its JSON. The second is what it leaves itself when it continues as new.
//
// It decodes both itself, so that bad input ends the run with a cause.
func Run(ctx workflow.Context, input, carried converter.RawValue) (run.Status, error) {
	r := &execution{input: input}
	if err := r.setup(ctx, carried); err != nil {
		return run.Status{}, err
	}
	// Nothing is interrupted by a cancel. Each wait looks for one, and the steps after it still run.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	for !r.Status.Phase.Final() {
		if !r.submit(ctx) || !r.await(ctx) {
			return run.Status{}, r.continueAsNew(ctx)
		}
		r.capture(ctx)
		again := r.conclude(ctx)
		r.tearDown(ctx)
		if again {
			r.retry(ctx)
		}
	}
	r.record(ctx)
	return r.close(ctx)
}

type execution struct {
	state
	input converter.RawValue
	spec  run.Spec

	// requested is the workflow's own context, which Temporal's cancel ends.
	requested workflow.Context
	signals   workflow.ReceiveChannel
	// cancellation is the message of a cancel, once there has been one.
	cancellation string
	// published and indexed are the memo and the search attributes as last written.
	published string
	indexed   []string
}

// state is what a run carries through continue-as-new. Histories keep it, so fields are only added.
type state struct {
	Status run.Status `json:"status"`
	// Warnings are those that stay, unlike the ones in the latest report.
	Warnings []string `json:"warnings,omitempty"`
	// Queued totals the time queued before this attempt's workload existed.
	Queued run.Duration `json:"queued,omitempty"`
	// Grown is as [wire.SubmitInput.Memory].
	Grown      map[string]int64 `json:"grown,omitempty"`
	Searchable bool             `json:"searchable,omitempty"`
	Attempt    attempt          `json:"attempt"`
}

type attempt struct {
	Number int         `json:"number"`
	Ref    wire.Ref    `json:"ref"`
	Report wire.Report `json:"report"`
	// Tries counts the calls of Submit, and the next two are from the latest.
	Tries  int  `json:"tries,omitempty"`
	Absent bool `json:"absent,omitempty"`
	Slow   bool `json:"slow,omitempty"`

	needsTail, needsStore, unreachable bool
}

func (r *execution) setup(ctx workflow.Context, carried converter.RawValue) error {
	r.requested, r.signals = ctx, workflow.GetSignalChannel(ctx, run.SignalCancel)
	err := workflow.SetQueryHandlerWithOptions(ctx, run.QueryStatus, func() (run.Status, error) { return r.Status, nil },
		workflow.QueryHandlerOptions{Description: "How the run stands, and why."})
	if err != nil {
		return fmt.Errorf("register the status query: %w", err)
	}
	var invalid error
	r.spec, invalid = run.ParseSpec(r.input.Payload().GetData())

	info := workflow.GetInfo(ctx)
	if info.ContinuedExecutionRunID != "" && carried.Payload() != nil {
		if err := converter.GetDefaultDataConverter().FromPayload(carried.Payload(), &r.state); err != nil {
			return fmt.Errorf("decode the state of the previous execution: %w", err)
		}
		return nil
	}
	r.Status = run.Status{
		ID: wire.DeriveID(info.OriginalRunID), WorkflowID: info.WorkflowExecution.ID, Owner: info.OriginalRunID,
		CreatedAt: info.WorkflowStartTime.UTC(), Warnings: []string{}, Teardown: run.Teardown{State: run.TeardownPending},
	}
	r.setCondition(ctx, run.ConditionValid, "Unknown", "NotChecked")
	r.setCondition(ctx, run.ConditionStarted, "False", "NotStarted")
	r.Attempt = attempt{Number: 1, Report: wire.Report{Phase: run.Pending, Since: info.WorkflowStartTime}}
	r.show(ctx, r.Attempt.Report)
	if invalid != nil {
		r.show(ctx, wire.Report{Phase: run.Failed, Cause: wire.Cause{
			Reason: run.ReasonInvalidSpec, Message: wire.Clip(invalid.Error()), Hint: "correct the input; runtender schema describes it",
		}})
		r.Status.Teardown = run.Teardown{State: run.TeardownDeleted, CompletedAt: now(ctx)}
		return nil
	}
	s, spec := &r.Status, r.spec
	s.ID, s.Name, s.Namespace, s.Labels, s.SubmittedBy = cmp.Or(spec.ID, s.ID), spec.Name, spec.Namespace, spec.Labels, spec.SubmittedBy
	return nil
}

// maxEvents keeps a history short enough to replay at once, however long a run waits or flaps.
const maxEvents = 1000

func (r *execution) historyIsLong(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return (info.GetContinueAsNewSuggested() || info.GetCurrentHistoryLength() > maxEvents) && !r.canceled()
}

func (r *execution) continueAsNew(ctx workflow.Context) error {
	r.publish(ctx)
	return workflow.NewContinueAsNewError(ctx, run.WorkflowType, r.input, r.state)
}

// close gives the status to every kind of ending, so that reading a closed run needs no worker.
func (r *execution) close(ctx workflow.Context) (run.Status, error) {
	r.publish(ctx)
	r.canceled() // takes any late signal, which the SDK would otherwise warn of
	switch s := r.Status; s.Phase {
	case run.Succeeded:
		return s, nil
	case run.Canceled:
		return s, temporal.NewCanceledError(s)
	default:
		return s, temporal.NewNonRetryableApplicationError(failureMessage(s), string(s.Reason), nil, s)
	}
}

func now(ctx workflow.Context) time.Time { return workflow.Now(ctx).UTC() }
