package workflows

import (
	"cmp"
	"encoding/json"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/clip"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const defaultCancellation = "canceled on request"

// canceled reports whether the signal, or Temporal's own cancel, has come.
func (r *execution) canceled() bool {
	r.takeSignals()
	if r.requested.Err() != nil {
		r.cancellation = cmp.Or(r.cancellation, defaultCancellation)
	}
	return r.cancellation != ""
}

// takeSignals reads every cancel signal that has come. The first gives the message.
func (r *execution) takeSignals() {
	var payload converter.RawValue
	for r.signals.ReceiveAsync(&payload) {
		r.cancellation = cmp.Or(r.cancellation, clip.Text(reasonIn(payload)), defaultCancellation)
	}
}

func (r *execution) cancelCause() wire.Cause {
	return wire.Cause{Reason: run.ReasonCanceled, Message: r.cancellation}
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

// waitUnlessCanceled returns when the future is ready, or at a cancel that comes first.
func (r *execution) waitUnlessCanceled(ctx workflow.Context, future workflow.Future) {
	for !future.IsReady() && !r.canceled() {
		workflow.NewSelector(ctx).
			AddFuture(future, func(workflow.Future) {}).
			AddReceive(r.requested.Done(), func(workflow.ReceiveChannel, bool) {}).
			AddReceive(r.signals, func(workflow.ReceiveChannel, bool) { r.takeSignals() }).
			Select(ctx)
	}
}
