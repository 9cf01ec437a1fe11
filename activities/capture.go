package activities

import (
	"context"
	"time"

	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
)

const (
	// quickTail is how long a log tail may hold up the verdict. After that it is Capture's.
	quickTail   = 3 * time.Second
	tailTries   = 4
	saveTimeout = 10 * time.Minute
)

// capture saves the evidence that await did not: all of it after a cancel, a tail that could not
// be read at once, and the whole logs where there is a store.
//
// It gives up on a log after a few tries, but waits out an API server that is down: teardown
// could not go on without one either, and would delete the evidence as soon as it was back.
func (a *activities) capture(ctx context.Context, in wire.CaptureInput) (result wire.CaptureResult, _ error) {
	began, deadline := resume(ctx, in.Timeout)
	beat := startPulse(ctx, "saving logs", began)
	defer beat.stop()
	ctx, cancel := untilStopped(ctx)
	defer cancel()
	defer a.Logs.Hold(in.Ref)()
	watch := a.Cluster.Watch(in.Ref)
	defer watch.Close()

	result.Report = in.Last
	var seen workload.Observation
	for tries := 0; ctx.Err() == nil; wait(ctx, nil, time.Now().Add(lookAgain)) {
		var err error
		if seen, err = watch.Look(ctx, result.Report.Memory, true); err != nil {
			if ctx.Err() == nil && !deadline.IsZero() && time.Now().After(deadline) {
				result.Unreachable, result.Evidence.Warnings = true, []string{"the logs could not be saved: " + err.Error()}
				return result, nil
			}
			beat.say("waiting for the cluster: "+err.Error(), began)
			continue
		}
		result.Report = ownOutcome(seen.Reading, result.Report)
		if in.Tail {
			result.Evidence = a.Logs.Tail(ctx, in.Ref, sources(seen, result.Report))
		}
		if tries++; !result.Evidence.NeedsTail || tries == tailTries {
			break
		}
	}
	if a.Store != nil && ctx.Err() == nil {
		saving, cancel := context.WithTimeout(ctx, saveTimeout)
		defer cancel()
		location, warnings := a.Logs.Save(saving, in.Ref, sources(seen, result.Report))
		result.Evidence.Logs, result.Evidence.Warnings = location, wire.Warn(result.Evidence.Warnings, warnings...)
	}
	if ctx.Err() != nil {
		return wire.CaptureResult{}, handOver()
	}
	a.Logs.Forget(in.Ref)
	return result, nil
}

// ownOutcome judges a workload that is being canceled. Only its own end stands against a cancel,
// not a grace or a timeout that has just run out.
func ownOutcome(reading diagnose.Reading, last wire.Report) wire.Report {
	reading.Problems = nil
	if ended := reading.Outcome; ended != nil && ended.ExitedAt.IsZero() && ended.Patience > 0 {
		reading.Outcome = nil
	} else if ended != nil {
		ended.Patience = 0
	}
	return diagnose.Judge(reading, last, wire.Limits{}, time.Now().Round(0)).Report
}
