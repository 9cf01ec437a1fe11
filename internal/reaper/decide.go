package reaper

import (
	"time"

	"github.com/runtender/runtender/internal/cleanup"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/kind"
	"github.com/runtender/runtender/internal/registry"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

// action is why the reaper closes an attempt out, as its log and its metric name it.
type action string

const (
	actionNone       action = ""
	actionTerminated action = "terminated"
	actionExpired    action = "expired"
	actionOrphan     action = "orphan"
	actionUnfinished action = "unfinished"
)

// decide says what an attempt needs, from its marks in the cluster and from Temporal's answer about its run.
func decide(trace workload.Trace, fate registry.Fate, now time.Time) action {
	retention := retentionOf(trace, now)
	never := policyOf(trace) == run.CleanupNever
	switch {
	case retention == retained:
		return actionNone
	case retention == expired && !never: // even an open run has no more use for an attempt that it has marked as kept
		return actionExpired
	case fate.Open:
		return actionNone
	case fate.Terminated:
		return actionTerminated
	case never:
		return actionNone
	case trace.Orphaned:
		return actionOrphan
	default:
		return actionUnfinished
	}
}

// needsVerdict reports whether the teardown depends on how the workload stands.
func (a action) needsVerdict() bool { return a == actionTerminated || a == actionUnfinished }

// teardownFor applies the cleanup policy as the workflow would have. seen is zero where the action needs no verdict.
func teardownFor(trace workload.Trace, seen kind.Observation, now time.Time) wire.TeardownInput {
	switch {
	case seen.Found:
		verdict := diagnose.Judge(seen.Reading, wire.Report{}, wire.Limits{}, now)
		return cleanup.Decide(trace.Ref, verdict.Report, policyOf(trace), now)
	case policyOf(trace) == run.CleanupNever:
		return wire.TeardownInput{Ref: trace.Ref, Goal: run.TeardownSkipped}
	default:
		return wire.TeardownInput{Ref: trace.Ref, Goal: run.TeardownDeleted}
	}
}

// retention is what a workload's mark says.
type retention int

const (
	unmarked retention = iota
	retained
	expired
)

// retentionOf takes a mark that cannot be read to mean for ever, as "forever" itself does.
func retentionOf(trace workload.Trace, now time.Time) retention {
	mark, marked := trace.Annotations[wire.AnnotationRetainUntil]
	if !marked || trace.Orphaned || trace.Deleting {
		return unmarked
	}
	if until, err := time.Parse(time.RFC3339, mark); err == nil && !until.After(now) {
		return expired
	}
	return retained
}

func policyOf(trace workload.Trace) run.Cleanup {
	return run.Cleanup(trace.Annotations[wire.AnnotationCleanup])
}
