package workflows

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const maxTimeline = 40

// identify puts in the status what only the manifest could tell.
func (r *execution) identify(ctx workflow.Context) {
	s, a := &r.Status, r.Attempt
	if a.Ref.Name == "" {
		return
	}
	s.Name, s.Namespace, s.Kind, s.Workload = a.Ref.Logical, a.Ref.Namespace, a.Ref.Kind, a.Ref.Name
	if results := r.spec.Results; results.PVC != "" {
		s.Results = run.Results{PVC: results.PVC, Path: path.Join("/", results.Path, s.ID)[1:]}
	}
	if len(s.Attempts) < a.Number {
		s.Attempts = append(s.Attempts, run.Attempt{Workload: a.Ref.Name})
	}
	if current := &s.Attempts[a.Number-1]; a.Ref.UID != "" {
		current.UID, current.SubmittedAt = a.Ref.UID, now(ctx)
	}
}

// update takes in the attempt's latest report. A verdict shows as the run's only once it is
// known that no attempt follows, since a final phase never changes.
func (r *execution) update(ctx workflow.Context, report wire.Report) {
	report.Since = cmp.Or(report.Since, now(ctx))
	a, s := &r.Attempt, &r.Status
	a.Report = report
	started := report.Memory.StartedAt
	if len(s.Attempts) == a.Number {
		current := &s.Attempts[a.Number-1]
		if current.StartedAt.IsZero() && !started.IsZero() {
			r.enter(run.Running, started) // a short run goes from Starting to its verdict in one report
		}
		current.Phase, current.Reason, current.Message, current.StartedAt = report.Phase, report.Reason, report.Message, started.UTC()
		if report.Phase.Final() {
			current.FinishedAt = report.Since.UTC()
		}
	}
	if a.Ref.Name != "" && report.Reason != run.ReasonInvalidSpec {
		r.setCondition(ctx, run.ConditionValid, "True", "Accepted")
	}
	if !started.IsZero() {
		r.setCondition(ctx, run.ConditionStarted, "True", "Started")
	}
	if policy := r.spec.Retry; report.Killed.Bytes > 0 && policy.MemoryFactor > 1 {
		a.Report.Hint = "start from a higher limit, or allow more growth with --retries and --memory-max"
	}
	if !report.Phase.Final() || !r.wantsRetry() && a.Ref.UID != "" {
		r.show(ctx, a.Report)
	}
}

func (r *execution) showVerdict(ctx workflow.Context, again bool) {
	a := r.Attempt
	r.warn(a.Report.Warnings...)
	if !again {
		if !r.Status.Phase.Final() {
			r.show(ctx, a.Report)
		}
		return
	}
	r.show(ctx, wire.Report{Phase: run.Pending, Since: a.Report.Since, Pods: a.Report.Pods, Cause: wire.Cause{
		Reason: run.ReasonWaitingForRetry,
		Message: fmt.Sprintf("attempt %d of %d starts after a pause of %s; the last failed with %s: %s",
			a.Number+1, r.spec.Retry.Max+1, run.Duration(backoff(r.spec.Retry, a.Number)), a.Report.Reason, a.Report.Message),
	}})
}

// show makes a report the run's status.
func (r *execution) show(ctx workflow.Context, report wire.Report) {
	s := &r.Status
	s.Phase, s.Reason, s.Message, s.Hint, s.ExitCode = report.Phase, report.Reason, report.Message, report.Hint, report.ExitCode
	s.FailsAt, s.Output, s.Pods, s.Revocation = report.FailsAt.UTC(), report.Output, report.Pods, report.Revocation
	s.Warnings = append([]string{}, wire.Warn(r.Warnings, report.Warnings...)...)
	r.enter(report.Phase, cmp.Or(report.Since, now(ctx)))
	if report.Reason == run.ReasonInvalidSpec {
		r.setCondition(ctx, run.ConditionValid, "False", string(report.Reason))
	}
}

// enter adds a phase to the timeline. The cluster's times are cut to the second, so one may seem
// to come before the last.
func (r *execution) enter(phase run.Phase, at time.Time) {
	timeline := r.Status.Timeline
	if n := len(timeline); n > 0 {
		if timeline[n-1].Phase == phase {
			return
		}
		if at.Before(timeline[n-1].At) {
			at = timeline[n-1].At
		}
	}
	if len(timeline) == maxTimeline {
		timeline = slices.Delete(timeline, maxTimeline/2, maxTimeline/2+1)
	}
	timeline = append(timeline, run.Transition{Phase: phase, At: at.UTC()})
	r.Status.Timeline = timeline
}

func (r *execution) setCondition(ctx workflow.Context, kind, status, reason string) {
	at := slices.IndexFunc(r.Status.Conditions, func(c run.Condition) bool { return c.Type == kind })
	if at < 0 {
		at, r.Status.Conditions = len(r.Status.Conditions), append(r.Status.Conditions, run.Condition{Type: kind})
	}
	condition := &r.Status.Conditions[at]
	if condition.Status != status {
		condition.Status, condition.Reason, condition.LastTransitionTime = status, reason, now(ctx)
	}
	for i := range r.Status.Conditions {
		r.Status.Conditions[i].ObservedGeneration = r.Attempt.Report.Generation
	}
}

func (r *execution) keep(evidence wire.Evidence) {
	s := &r.Status
	s.LogTail, s.Logs = wire.MergeTails(evidence.Tails, s.LogTail), cmp.Or(evidence.Logs, s.Logs)
	// The failing container comes first, even if its tail was saved earlier, on another worker.
	first := r.Attempt.Report.Container
	if at := slices.IndexFunc(s.LogTail, func(t run.LogTail) bool { return t.Pod == first.Pod && t.Container == first.Name }); at > 0 {
		s.LogTail = wire.MergeTails(s.LogTail[at:at+1], s.LogTail)
	}
	r.warn(evidence.Warnings...)
}

func (r *execution) warn(warnings ...string) {
	r.Warnings = wire.Warn(r.Warnings, warnings...)
	r.Status.Warnings = append([]string{}, wire.Warn(r.Status.Warnings, warnings...)...)
}
