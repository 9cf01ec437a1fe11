package registry

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/runtender/runtender/internal/executions"
	"github.com/runtender/runtender/internal/limit"
	"github.com/runtender/runtender/internal/wire"
)

// SendClaim passes a claim to the workflow of its limit, and starts that if it is not running.
func (r *Registry) SendClaim(ctx context.Context, taskQueue string, in wire.ClaimInput) error {
	id := wire.LimitID(taskQueue, in.Name)
	err := r.client.SignalWorkflow(ctx, id, "", wire.SignalClaim, in.Claim)
	if executions.IsNotFound(err) {
		err = r.startLimit(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: taskQueue}, in)
	}
	if err != nil {
		return fmt.Errorf("reach the limit %s: %w", in.Name, err)
	}
	return nil
}

// startLimit hands on the holders of the limit's last workflow, which has some if it was terminated.
func (r *Registry) startLimit(ctx context.Context, options client.StartWorkflowOptions, in wire.ClaimInput) error {
	line := limit.Line{Name: in.Name}
	last, err := r.client.DescribeWorkflow(ctx, options.ID, "")
	if err == nil {
		err = last.GetMemoValue(wire.MemoHolders, &line.Holders)
	}
	if err != nil && !executions.IsNotFound(err) && !errors.Is(err, temporal.ErrNoData) { // Temporal drops a memo that is empty
		return err
	}
	options.Memo = map[string]any{wire.MemoHolders: line.Holders}
	options.StaticSummary = "the limit `" + in.Name + "`"
	_, err = r.client.SignalWithStartWorkflow(ctx, options.ID, wire.SignalClaim, in.Claim, options, wire.LimitWorkflow, line)
	return err
}
