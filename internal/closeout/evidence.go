package closeout

import (
	"context"
	"time"

	"github.com/runtender/runtender/internal/clip"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/logs"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
)

const (
	tailTries   = 4
	retryPause  = 2 * time.Second
	saveTimeout = 10 * time.Minute
)

// Capture saves the evidence that the tracker did not: all of it after a cancel, a tail that could
// not be read at once, and the whole logs where there is a store. Its only error is that of ctx.
//
// It gives up on a log after a few tries, but waits for an API server that is down until the
// deadline, or for ever if that is zero. Teardown could not go on without one either, and would
// delete the evidence as soon as it was back.
func (c *Closer) Capture(ctx context.Context, in wire.CaptureInput, deadline time.Time, progress func(string)) (wire.CaptureResult, error) {
	defer c.Logs.Hold(in.Ref)()
	view := c.Cluster.View()
	defer view.Close()

	result := wire.CaptureResult{AwaitResult: wire.AwaitResult{Report: in.Last}}
	var sources logs.Sources
	for tries := 0; ; sleep(ctx, retryPause) {
		seen, err := workload.Observe(ctx, view.Live(), in.Ref, result.Report.Memory)
		switch {
		case ctx.Err() != nil:
			return wire.CaptureResult{}, ctx.Err()
		case err != nil && !deadline.IsZero() && time.Now().After(deadline):
			result.Unreachable = true
			result.Evidence.Warnings = []string{"the logs could not be saved: " + err.Error()}
			return result, nil
		case err != nil:
			progress("waiting for the cluster: " + err.Error())
			continue
		}
		result.Report = ownOutcome(seen.Reading, result.Report)
		sources = logs.SourcesOf(seen, result.Report.Container)
		if in.Tail {
			result.Evidence = c.Logs.Tail(ctx, in.Ref, sources)
		}
		tries++
		if !result.Evidence.NeedsTail || tries == tailTries {
			break
		}
	}
	if c.Store != nil && ctx.Err() == nil {
		saving, cancel := context.WithTimeout(ctx, saveTimeout)
		defer cancel()
		location, warnings := c.Logs.Save(saving, in.Ref, sources)
		result.Evidence.Logs = location
		result.Evidence.Warnings = clip.Warnings(result.Evidence.Warnings, warnings)
	}
	if ctx.Err() != nil {
		return wire.CaptureResult{}, ctx.Err()
	}
	c.Logs.Forget(in.Ref)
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
