package workflows

import (
	"cmp"

	"github.com/runtender/runtender/internal/clip"
	"github.com/runtender/runtender/internal/signals"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const defaultCancellation = "canceled on request"

// canceled reports whether the signal, with any payload, or Temporal's own cancel has come. The first gives the message.
func (r *execution) canceled() bool {
	for _, payload := range signals.ReceiveAll(r.requested, run.SignalCancel) {
		r.cancellation = cmp.Or(r.cancellation, clip.Text(signals.Text(payload, "reason")), defaultCancellation)
	}
	if r.requested.Err() != nil {
		r.cancellation = cmp.Or(r.cancellation, defaultCancellation)
	}
	return r.cancellation != ""
}

func (r *execution) cancelCause() wire.Cause {
	return wire.Cause{Reason: run.ReasonCanceled, Message: r.cancellation}
}
