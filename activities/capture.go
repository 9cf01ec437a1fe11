package activities

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/wire"
)

// How long a log tail may take: beside the verdict, which it holds up, and in Capture.
const (
	quickTail = 3 * time.Second
	slowTail  = 20 * time.Second
)

// capture saves the evidence that await did not: all of it after a cancel, a tail that could not
// be read at once, and the whole logs where there is a store.
func (a *activities) capture(ctx context.Context, in wire.CaptureInput) (wire.AwaitResult, error) {
	beat := startPulse(ctx, "saving logs")
	defer beat.stop()
	lastTry := activity.GetInfo(ctx).Attempt >= wire.CaptureTries
	ctx, cancel := bound(ctx, wire.Lease{})
	defer cancel()
	defer a.Logs.Hold(in.Ref)()
	watch := a.Cluster.Watch(in.Ref)
	defer watch.Close()

	seen, err := watch.Look(ctx, in.Last.Memory, true)
	if err != nil {
		return wire.AwaitResult{}, fmt.Errorf("look at %s %s: %w", in.Ref.Kind, in.Ref.Name, err)
	}
	// Only the workload's own outcome stands against a cancel, not a grace that has just run out.
	seen.Reading.Problems = nil
	if ended := seen.Reading.Outcome; ended != nil && ended.ExitedAt.IsZero() && ended.Patience > 0 {
		seen.Reading.Outcome = nil
	} else if ended != nil {
		ended.Patience = 0
	}
	result := wire.AwaitResult{Report: diagnose.Judge(seen.Reading, in.Last, wire.Limits{}, time.Now().Round(0)).Report}
	if in.Tail {
		limited, cancel := context.WithTimeout(ctx, slowTail)
		defer cancel()
		if result.Evidence = a.Logs.Tail(limited, in.Ref, sources(seen, result.Report)); result.Evidence.NeedsTail && !lastTry {
			return wire.AwaitResult{}, errors.New(strings.Join(result.Evidence.Warnings, "; "))
		}
	}
	if a.Store != nil {
		location, warnings := a.Logs.Save(ctx, in.Ref, sources(seen, result.Report))
		result.Evidence.Logs, result.Evidence.Warnings = location, wire.Warn(result.Evidence.Warnings, warnings...)
	}
	a.Logs.Forget(in.Ref)
	return result, nil
}
