package workflows

import (
	"cmp"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const (
	submitLease   = 5 * time.Second
	teardownLease = 5 * time.Second
	recordLease   = 3 * time.Second

	maxSubmitPause = 30 * time.Second
	adoptPause     = 2 * time.Second
	// blindTeardown bounds the search for a workload that is not known ever to have existed.
	blindTeardown = run.Duration(time.Minute)
	// spentTeardown is what is left for a teardown whose timeout went on waiting for the cluster before it.
	spentTeardown = run.Duration(5 * time.Second)
)

// submit goes on until the workload exists, is refused, or the run is canceled or out of time.
// It returns false if the history has first to be renewed.
func (r *execution) submit(ctx workflow.Context) bool {
	a := &r.Attempt
	for a.Ref.UID == "" && !a.Report.Phase.Final() {
		if r.historyIsLong(ctx) {
			return false
		}
		if r.canceled() {
			r.adopt(ctx)
			break
		}
		r.trySubmit(ctx, false)
		if a.Ref.UID != "" || a.Report.Phase.Final() {
			break
		}
		pause := min(time.Second<<min(a.Tries-1, 5), maxSubmitPause)
		if left, timeout, bounded := r.submitTimeLeft(ctx); bounded && left <= 0 {
			r.update(ctx, wire.Report{Phase: run.Failed, Cause: timeout})
			break
		} else if bounded {
			pause = min(pause, left)
		}
		r.sleep(ctx, pause, "wait to submit again")
	}
	return true
}

// adopt learns, after a cancel, what a try that left no trace in the history did. It waits for the
// cluster on the teardown's time, since a workload that only the teardown finds goes without evidence.
func (r *execution) adopt(ctx workflow.Context) {
	a, began := &r.Attempt, now(ctx)
	for {
		r.trySubmit(ctx, true)
		if a.Ref.UID != "" || !a.Slow || a.Report.Phase.Final() {
			return
		}
		if now(ctx).Sub(began)+adoptPause >= time.Duration(r.teardownTimeout()) {
			a.unreachable = true
			return
		}
		_ = workflow.Sleep(ctx, adoptPause) // nothing cancels this context
	}
}

func (r *execution) trySubmit(ctx workflow.Context, adoptOnly bool) {
	a := &r.Attempt
	in := wire.SubmitInput{Spec: r.spec, RunID: r.Status.ID, Owner: r.Status.Owner, Attempt: a.Number, Memory: r.Grown, AdoptOnly: adoptOnly}
	in.Spec.Namespace = r.Status.Namespace // once chosen, it does not follow a worker's default
	inline := in
	inline.Lease = lease(ctx, submitLease)
	var result wire.SubmitResult
	if a.Slow && !adoptOnly || !tryInline(ctx, wire.Submit, "create the workload", inline, &result) {
		if err := r.start(ctx, wire.Submit, "create the workload", in).Get(ctx, &result); err != nil {
			result = wire.SubmitResult{Ref: a.Ref, Slow: true, Report: wire.Report{Phase: run.Pending, Cause: wire.Cause{Message: wire.Clip(err.Error())}}}
		}
	}
	a.Ref, a.Absent, a.Slow, a.Tries, r.Searchable = result.Ref, result.Absent, result.Slow, a.Tries+1, result.Searchable
	r.identify(ctx)
	r.warn(result.Report.Warnings...)

	report := result.Report
	report.Warnings = nil
	if a.Report.Phase == run.Queued && (report.Phase != run.Queued || a.Ref.UID != "") {
		r.Queued += run.Duration(now(ctx).Sub(a.Report.Since))
	}
	if report.Memory.Queued = r.Queued; a.Ref.UID == "" && report.Phase == a.Report.Phase && a.Tries > 1 {
		report.Since = a.Report.Since
	}
	r.update(ctx, report)
}

// submitTimeLeft applies the queue timeout to a wait for quota, and the start timeout to any other.
func (r *execution) submitTimeLeft(ctx workflow.Context) (left time.Duration, timeout wire.Cause, bounded bool) {
	report, limits := r.Attempt.Report, limitsOf(r.spec)
	waited := now(ctx).Sub(report.Since)
	if report.Phase == run.Queued {
		return time.Duration(limits.Queue-r.Queued) - waited, wire.QueueTimeout(limits.Queue, report.Message), limits.Queue > 0
	}
	return time.Duration(limits.Start) - waited, wire.StartTimeout(limits.Start, report.Message), limits.Start > 0
}

// await follows the workload until a verdict or a cancel. It returns false if the history has
// first to be renewed.
func (r *execution) await(ctx workflow.Context) bool {
	a := &r.Attempt
	for a.Ref.UID != "" && !a.Report.Phase.Final() && !r.canceled() {
		if r.historyIsLong(ctx) {
			return false
		}
		watching, stop := workflow.WithCancel(ctx)
		change := r.start(watching, wire.Await, "watch "+a.Ref.Name+" ("+string(a.Report.Phase)+")", r.awaitInput())
		if !r.wait(ctx, change) {
			stop()
			break
		}
		var result wire.AwaitResult
		if err := change.Get(ctx, &result); err != nil {
			r.sleep(ctx, time.Second, "wait to watch again") // someone failed the activity by hand
			continue
		}
		r.update(ctx, result.Report)
		r.keep(result.Evidence)
		a.needsTail, a.needsStore = result.Evidence.NeedsTail, result.Evidence.NeedsStore
	}
	return true
}

func (r *execution) awaitInput() wire.AwaitInput {
	return wire.AwaitInput{Ref: r.Attempt.Ref, Limits: limitsOf(r.spec), Last: r.Attempt.Report}
}

// capture completes the evidence. After a cancel it also gives the attempt its verdict, which is
// the workload's own if that had already finished.
func (r *execution) capture(ctx workflow.Context) {
	a := &r.Attempt
	undecided := !a.Report.Phase.Final()
	if a.Ref.UID != "" && (undecided || a.needsTail || a.needsStore) {
		var result wire.CaptureResult
		in := wire.CaptureInput{AwaitInput: r.awaitInput(), Tail: undecided || a.needsTail, Timeout: r.teardownTimeout()}
		if err := r.start(ctx, wire.Capture, "save the logs", in).Get(ctx, &result); err != nil {
			r.warn("the logs could not be saved: " + rootCause(err))
		} else if r.keep(result.Evidence); undecided {
			r.update(ctx, result.Report)
		}
		a.unreachable = result.Unreachable
	}
	if !a.Report.Phase.Final() {
		verdict := a.Report
		verdict.Phase, verdict.Cause = run.Canceled, wire.Cause{Reason: run.ReasonCanceled, Message: r.cancellation}
		verdict.Since, verdict.FailsAt = time.Time{}, time.Time{}
		r.update(ctx, verdict)
	}
}

// tearDown applies the cleanup policy to the attempt, whose evidence is in the history by now.
func (r *execution) tearDown(ctx workflow.Context) {
	a := r.Attempt
	in := wire.TeardownFor(a.Ref, a.Report, r.spec.Cleanup, now(ctx))
	in.Absent, in.Timeout = a.Absent, r.teardownTimeout()
	result := r.callTeardown(ctx, in)
	remaining := strings.Join(result.Remaining, ", ")
	switch {
	case result.State == run.TeardownIncomplete:
		r.warn(strings.TrimSuffix("teardown ran out of time, and the reaper will go on with it; still there: "+remaining+"; "+result.Error, "; "))
	case result.State == run.TeardownSkipped && remaining != "":
		r.warn("cleanup is never, so this was left and may still run: " + remaining)
	}
	// An earlier attempt that is kept stays so, whatever becomes of this one.
	result.RetainUntil = cmp.Or(result.RetainUntil, r.Status.Teardown.RetainUntil).UTC()
	r.Status.Teardown = result.Teardown
}

func (r *execution) teardownTimeout() run.Duration {
	switch timeout, a := orDefault(r.spec.Timeouts.Teardown, defaultTeardown), r.Attempt; {
	case a.unreachable:
		return min(cmp.Or(timeout, spentTeardown), spentTeardown)
	case a.Ref.UID == "" && a.Slow:
		return min(cmp.Or(timeout, blindTeardown), blindTeardown)
	default:
		return timeout
	}
}

func (r *execution) callTeardown(ctx workflow.Context, in wire.TeardownInput) (result wire.TeardownResult) {
	if in.Ref.Name == "" || in.Absent && len(in.Ref.Companions) == 0 {
		result.State, result.CompletedAt = run.TeardownDeleted, now(ctx)
		return result
	}
	verb := map[run.TeardownState]string{run.TeardownDeleted: "delete ", run.TeardownRetained: "keep ", run.TeardownSkipped: "leave "}
	summary := verb[in.Goal] + in.Ref.Name
	inline := in
	inline.Lease = lease(ctx, teardownLease)
	// A short timeout is not to be spent twice.
	if in.Prompt && (in.Timeout == 0 || in.Timeout >= blindTeardown) && tryInline(ctx, wire.Teardown, summary, inline, &result) {
		return result
	}
	if err := r.start(ctx, wire.Teardown, summary, in).Get(ctx, &result); err != nil {
		result.State, result.Remaining, result.Error = run.TeardownIncomplete, []string{in.Ref.Kind + "/" + in.Ref.Name}, rootCause(err)
	}
	return result
}

// record is bounded, and its failure changes nothing but the warnings.
func (r *execution) record(ctx workflow.Context) {
	in := wire.RecordInput{Status: r.Status}
	inline := in
	inline.Lease = lease(ctx, recordLease)
	var warnings []string
	if !tryInline(ctx, wire.Record, "record the outcome", inline, &warnings) {
		if err := r.start(ctx, wire.Record, "record the outcome", in).Get(ctx, &warnings); err != nil {
			warnings = []string{"could not record the outcome: " + rootCause(err)}
		}
	}
	r.warn(warnings...)
}
