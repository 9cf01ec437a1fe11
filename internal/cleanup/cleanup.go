// Package cleanup is the table in docs/cleanup.md: what becomes of an attempt's objects when it ends.
// The workflow and the reaper both ask here.
package cleanup

import (
	"time"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Decide returns the teardown for an attempt that ended with the verdict.
func Decide(ref wire.Ref, verdict wire.Report, policy run.Cleanup, now time.Time) wire.TeardownInput {
	in := wire.TeardownInput{Ref: ref, Finished: verdict.Finished, Idle: verdict.Idle}
	until := verdict.Since.Add(time.Duration(ref.KeepFor))
	worthKeeping := verdict.Phase == run.Failed && verdict.Finished && ref.KeepFor > 0 && until.After(now)
	switch {
	case verdict.Reason == run.ReasonSecretDenied, ref.UID == "":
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
