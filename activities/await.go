package activities

import (
	"context"
	"slices"
	"time"

	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/logs"
	"github.com/runtender/runtender/internal/steps"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

// How long a change is held before the workflow hears of it. Each report costs Temporal seven
// events, and most changes are overtaken within a moment.
const (
	holdTrouble = 500 * time.Millisecond
	holdPhase   = 1500 * time.Millisecond
	holdDetail  = 10 * time.Second
)

const (
	// watchLag is how long a watch is given to show a new workload before the server is asked.
	watchLag = 2 * time.Second
	// lookAgain is the pause after a look that failed, or that the watches disagreed with.
	lookAgain = 2 * time.Second
)

// await returns when the attempt has changed in a way that the workflow should know of.
// While nothing happens it makes no request.
func (a *activities) await(ctx context.Context, in wire.AwaitInput) (wire.AwaitResult, error) {
	beat := startPulse(ctx, headline(in.Last))
	defer beat.stop()
	ctx, cancel := untilStopped(ctx)
	defer cancel()
	defer a.Metrics.Watching(in.Ref.Kind)()
	defer a.Logs.Hold(in.Ref)()
	v := &vigil{activities: a, in: in, watch: a.Cluster.Watch(in.Ref), report: in.Last, began: time.Now()}
	defer v.watch.Close()

	var tellAt time.Time
	for ctx.Err() == nil {
		started := time.Now()
		due := v.look(ctx)
		if v.report.Phase.Final() {
			return v.conclude(ctx)
		}
		beat.say(headline(v.report))
		now := time.Now()
		if hold, changed := v.urgency(); !changed {
			tellAt = time.Time{}
		} else if tellAt = sooner(tellAt, now.Add(hold)); !now.Before(tellAt) && ctx.Err() == nil {
			return wire.AwaitResult{Report: v.report, Evidence: wire.Evidence{Tails: v.kept}}, nil
		}
		// A Job of thousands of pods changes all the time, and must not take the worker from the others.
		if cost := now.Sub(started); len(v.seen.Pods) > 50 {
			wait(ctx, nil, now.Add(min(10*cost, holdTrouble)))
		}
		wait(ctx, v.watch.Changed(), sooner(due, tellAt))
	}
	return wire.AwaitResult{}, handOver()
}

// vigil is one call of await.
type vigil struct {
	*activities
	in    wire.AwaitInput
	watch steps.Watch
	began time.Time

	report wire.Report
	seen   workload.Observation
	// kept are the tails of containers that went, which the workflow has yet to hear of.
	kept []run.LogTail
}

// look updates the report, and returns when to look again even if nothing changes.
func (v *vigil) look(ctx context.Context) time.Time {
	seen, judged, err := v.judge(ctx, false)
	if lagging := v.began.Add(watchLag); err == nil && !seen.Found && !v.seen.Found && time.Now().Before(lagging) {
		return lagging
	}
	// A watch may be behind, so only a success that the pods bear out is taken on its word.
	if doubtful := judged.Phase.Final() && (judged.Phase != run.Succeeded || seen.Reading.Outcome.Unsure); doubtful || err != nil {
		seen, judged, err = v.judge(ctx, true)
		judged.Due = sooner(judged.Due, time.Now().Add(lookAgain))
	}
	if err != nil {
		v.report.Cause, v.report.FailsAt = unanswered(err), time.Time{}
		return time.Now().Add(lookAgain)
	}
	v.seen, v.report = seen, judged.Report
	v.Logs.Observe(v.in.Ref, sources(seen, v.report))
	v.kept = wire.MergeTails(v.Logs.Kept(v.in.Ref), v.kept)
	return judged.Due
}

func (v *vigil) judge(ctx context.Context, live bool) (workload.Observation, diagnose.Judgement, error) {
	seen, err := v.watch.Look(ctx, v.report.Memory, live)
	if err != nil {
		return seen, diagnose.Judgement{}, err
	}
	judged := diagnose.Judge(seen.Reading, v.report, v.in.Limits, time.Now().Round(0))
	if v.Scope.OwnedSecrets && !judged.Phase.Final() {
		denial, err := v.watch.CheckSecrets(ctx, seen, live)
		if err != nil {
			judged.Due = sooner(judged.Due, time.Now().Add(holdDetail)) // a failed read decides nothing
		} else if denial != nil {
			judged.Phase, judged.Cause, judged.Revocation = run.Failed, denial.Cause, denial.Digest
			judged.Since, judged.FailsAt = time.Now().Round(0), time.Time{}
		}
	}
	return seen, judged, nil
}

// urgency says whether the report differs from what the workflow knows, and how long that may wait.
func (v *vigil) urgency() (hold time.Duration, changed bool) {
	old, now := v.in.Last, v.report
	sameFailure := func(a, b wire.Failure) bool { return a.UID == b.UID && a.Reason == b.Reason && a.Deaths == b.Deaths }
	switch {
	case now.Reason != old.Reason, !now.FailsAt.Equal(old.FailsAt), len(v.kept) > 0,
		!slices.EqualFunc(now.Memory.Failures, old.Memory.Failures, sameFailure):
		return holdTrouble, true
	case now.Phase != old.Phase, now.Hint != old.Hint, now.Reason != "" && now.Message != old.Message,
		!slices.Equal(now.Warnings, old.Warnings), !now.Memory.StartedAt.Equal(old.Memory.StartedAt):
		return holdPhase, true
	default:
		return holdDetail, now.Message != old.Message || now.Generation != old.Generation || !slices.Equal(now.Pods, old.Pods) ||
			!now.Since.Equal(old.Since)
	}
}

// conclude returns the verdict together with the log tail, so that both are in the history
// before the workflow can delete anything.
func (v *vigil) conclude(ctx context.Context) (wire.AwaitResult, error) {
	quick, cancel := context.WithTimeout(ctx, quickTail)
	defer cancel()
	evidence := v.Logs.Tail(quick, v.in.Ref, sources(v.seen, v.report))
	if ctx.Err() != nil {
		return wire.AwaitResult{}, handOver()
	}
	if evidence.Tails = wire.MergeTails(evidence.Tails, v.kept); evidence.NeedsTail {
		evidence.Warnings = nil // Capture tries again, and warns if it must
	}
	evidence.NeedsStore = v.Store != nil
	if !evidence.NeedsTail && !evidence.NeedsStore {
		v.Logs.Forget(v.in.Ref)
	}
	return wire.AwaitResult{Report: v.report, Evidence: evidence}, nil
}

func sources(seen workload.Observation, report wire.Report) logs.Sources {
	first := seen.Main
	if report.Container.Name != "" {
		first = report.Container
	}
	return logs.Sources{Pods: seen.Pods, First: first, Driver: seen.Driver}
}

func headline(report wire.Report) string {
	if report.Message == "" {
		return string(report.Phase)
	}
	return string(report.Phase) + ": " + report.Message
}

// wait returns at a change, at a time unless that is zero, or when ctx ends.
func wait(ctx context.Context, changed <-chan struct{}, until time.Time) {
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(time.Until(until))
	}
	select {
	case <-changed:
	case <-due:
	case <-ctx.Done():
	}
}

// sooner takes a zero time to mean never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
