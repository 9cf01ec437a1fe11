package items

import (
	"context"
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/runtender/runtender/internal/executions"
	"github.com/runtender/runtender/internal/plainjson"
	"github.com/runtender/runtender/internal/tally"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const (
	// maxResultBytes keeps a sweep's result below the size of which Temporal warns.
	maxResultBytes = 400 << 10
	// minItemBytes is the least that an item takes as JSON.
	minItemBytes = 80
	readTimeout  = 30 * time.Second
)

// Conclude reads every item of a sweep that is done, and tries to store its record.
func (s *Service) Conclude(ctx context.Context, in wire.ConcludeInput) (result wire.ConcludeResult, _ error) {
	if s.store == nil && in.Summary.Counts.Total*minItemBytes > maxResultBytes {
		return result, nil
	}
	status, err := s.collect(ctx, in)
	if err != nil {
		return result, err
	}
	if len(plainjson.MustMarshal(status.Items)) <= maxResultBytes {
		result.Items = status.Items
	}
	if s.store != nil {
		if err := s.put(ctx, in.Sweep, status); err != nil {
			result.Unstored = err.Error()
		}
	}
	return result, nil
}

// Store is for a record that the store did not take at first. It reads the items only once the store answers.
func (s *Service) Store(ctx context.Context, in wire.ConcludeInput) error {
	if s.store == nil {
		return nil
	}
	if err := s.store.Probe(ctx); err != nil {
		return err
	}
	status, err := s.collect(ctx, in)
	if err != nil {
		return err
	}
	return s.put(ctx, in.Sweep, status)
}

// put stores a sweep's input and its record.
func (s *Service) put(ctx context.Context, sweep wire.SweepRef, status run.SweepStatus) error {
	if status.Counts.Total > 0 { // or else its input was refused
		input, err := s.inputOf(ctx, sweep)
		if err != nil {
			return err
		}
		if err := s.store.PutSweepInput(ctx, status.ID, status.Owner, input); err != nil {
			return err
		}
	}
	return s.store.PutSweep(ctx, status)
}

func (s *Service) collect(ctx context.Context, in wire.ConcludeInput) (run.SweepStatus, error) {
	status := in.Summary.SweepStatus
	if status.Counts.Total == 0 { // its input was refused
		return status, nil
	}
	input, err := s.inputOf(ctx, in.Sweep)
	if err != nil {
		return status, err
	}
	status.Items = tally.Items(input, in.Summary, in.Ledger)
	return status, each(ctx, status.Counts.Total-status.Counts.Pending, func(ctx context.Context, i int) error {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		final, err := s.outcome(ctx, in.Summary, status.Items[i].Index)
		switch {
		case errors.Is(err, errForgotten), errors.Is(err, errStillOpen): // the ledger has its outcome
		case err != nil:
			return err
		default:
			status.Items[i] = tally.WithRun(status.Items[i], final)
		}
		return nil
	})
}

// Inspect says what has become of a sweep since one of its executions closed.
func (s *Service) Inspect(ctx context.Context, sweep wire.SweepRef) (wire.Inspection, error) {
	latest, err := executions.Latest(ctx, s.temporal, sweep.WorkflowID, sweep.RunID)
	if executions.IsNotFound(err) {
		return wire.Inspection{}, nil
	}
	if err != nil {
		return wire.Inspection{}, err
	}
	info := latest.GetWorkflowExecutionInfo()
	if how := info.GetStatus(); how != enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED && how != enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT {
		return wire.Inspection{Open: info.GetCloseTime() == nil}, nil
	}
	// An execution that no worker ever took answers no query, and has changed nothing. With one task it has at least 5 events.
	if info.GetHistoryLength() > 5 {
		sweep.RunID = info.GetExecution().GetRunId()
	}
	found := wire.Inspection{LeftBy: sweep}
	return found, s.query(ctx, sweep, wire.QuerySweepState, &found.Left)
}
