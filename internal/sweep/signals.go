package sweep

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/clip"
	"github.com/runtender/runtender/internal/signals"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const defaultCancellation = "canceled on request"

var signalNames = []string{wire.SignalItemEnded, run.SignalParallel, run.SignalCancel}

func (s *execution) hasSignals(ctx workflow.Context) bool {
	return s.requested.Err() != nil && !s.Cancels ||
		slices.ContainsFunc(signalNames, func(name string) bool { return workflow.GetSignalChannel(ctx, name).Len() > 0 })
}

func (s *execution) takeSignals(ctx workflow.Context) {
	for _, payload := range signals.ReceiveAll(ctx, wire.SignalItemEnded) {
		if index, ok := signals.Int(payload, "index"); ok {
			s.Suspect(index)
		}
	}
	for _, payload := range signals.ReceiveAll(ctx, run.SignalParallel) {
		parallel, ok := signals.Int(payload, "parallel")
		if !ok || parallel < 0 || parallel > run.MaxSweepItems {
			s.warn(fmt.Sprintf("the signal parallel was ignored: it takes a number from 0 to %d, and got %.40q", run.MaxSweepItems, payload.Payload().GetData()))
			continue
		}
		s.Summary.Parallel = parallel
	}
	for _, payload := range signals.ReceiveAll(ctx, run.SignalCancel) {
		s.Cancel(wire.Cause{Reason: run.ReasonCanceled, Message: cmp.Or(clip.Text(signals.Text(payload, "reason")), defaultCancellation)})
	}
	if s.requested.Err() != nil {
		s.Cancel(wire.Cause{Reason: run.ReasonCanceled, Message: defaultCancellation})
	}
}

// dropSignals empties the channels of a sweep that closes, or the SDK would warn of them.
func (s *execution) dropSignals(ctx workflow.Context) {
	for _, name := range signalNames {
		signals.ReceiveAll(ctx, name)
	}
}
