package workflows

import (
	"cmp"
	"encoding/json"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/wire"
)

const defaultCancellation = "canceled on request"

// canceled reports whether the signal, or Temporal's own cancel, has come.
func (r *execution) canceled() bool {
	var payload converter.RawValue
	for r.signals.ReceiveAsync(&payload) {
		r.cancellation = cmp.Or(r.cancellation, wire.Clip(reasonIn(payload)), defaultCancellation)
	}
	if r.requested.Err() != nil {
		r.cancellation = cmp.Or(r.cancellation, defaultCancellation)
	}
	return r.cancellation != ""
}

// reasonIn finds the reason in a signal's payload. Any payload cancels; most have none.
func reasonIn(payload converter.RawValue) string {
	var text string
	var object struct {
		Reason string `json:"reason"`
	}
	if data := payload.Payload().GetData(); json.Unmarshal(data, &text) != nil && json.Unmarshal(data, &object) == nil {
		return object.Reason
	}
	return text
}

// wait returns true when the future is ready, or false at a cancel that comes first.
func (r *execution) wait(ctx workflow.Context, future workflow.Future) bool {
	for !future.IsReady() && !r.canceled() {
		workflow.NewSelector(ctx).
			AddFuture(future, func(workflow.Future) {}).
			AddReceive(r.requested.Done(), func(workflow.ReceiveChannel, bool) {}).
			AddReceive(r.signals, func(signals workflow.ReceiveChannel, _ bool) {
				var payload converter.RawValue
				signals.Receive(ctx, &payload)
				r.cancellation = cmp.Or(wire.Clip(reasonIn(payload)), defaultCancellation)
			}).
			Select(ctx)
	}
	return future.IsReady()
}
