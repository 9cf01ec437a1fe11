// Package cleanup is the table in docs/cleanup.md: what becomes of an attempt's objects when it ends.
// The workflow and the reaper both ask here.
package cleanup

import (
	"time"

	"github.com/runtender/runtender/internal/runstatus"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Decide returns the teardown for an attempt that ended with the verdict.
func Decide(ref wire.Ref, verdict wire.Report, policy run.Cleanup, now time.Time) wire.TeardownInput {
	in := wire.TeardownInput{Ref: ref, Finished: verdict.Finished, Idle: verdict.Idle}
	until := verdict.Since.Add(time.Duration(ref.KeepFor))
	worthKeeping := verdict.Phase == run.Failed && verdict.Finished && ref.KeepFor > 0 && until.After(now)
	switch {
	case verdict.Reason == run.ReasonSecretDenied, verdict.Reason == run.ReasonPaused, ref.UID == "":
		in.Goal = run.TeardownDeleted
	case policy == run.CleanupNever:
		in.Goal = run.TeardownSkipped
	case policy != run.CleanupAlways && worthKeeping:
		in.Goal = run.TeardownRetained
		in.RetainUntil = until
	default:
		in.Goal = run.TeardownDeleted
	}
	return in
}

// LogPatience is how long finished pods are kept for a store that is down.
const LogPatience = 24 * time.Hour

// KeepForLogs puts off a teardown that would take logs with it that the store lacks, until a time at
// the latest. The reaper goes on from there. A workload that has not finished cannot be kept idle, so it goes on time.
func KeepForLogs(in wire.TeardownInput, until time.Time) wire.TeardownInput {
	if !in.Finished || in.Goal != run.TeardownDeleted && in.Goal != run.TeardownRetained {
		return in
	}
	in.Goal = run.TeardownRetained
	in.AwaitsStore = true
	if until.After(in.RetainUntil) {
		in.RetainUntil = until
	}
	return in
}

// LogWarnings says what a teardown means for logs that the store lacks and finished pods still have.
func LogWarnings(in wire.TeardownInput, unstored bool) []string {
	switch {
	case in.AwaitsStore:
		return []string{runstatus.LogsDelayed(in.Ref.Name, in.RetainUntil)}
	case unstored:
		return []string{"the logs were not stored whole: the store did not take those of " + in.Ref.Name}
	default:
		return nil
	}
}
