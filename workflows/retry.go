package workflows

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const (
	defaultBackoff = run.Duration(30 * time.Second)
	maxBackoff     = 5 * time.Minute
	mebibyte       = 1 << 20
)

// wantsRetry reports whether the attempt's verdict is one that the spec has another attempt for.
func (r *execution) wantsRetry() bool {
	policy := r.spec.Retry
	verdict := r.Attempt.Report
	manifestWasRead := r.Attempt.Ref.Name != ""
	if verdict.Phase != run.Failed || r.Attempt.Number > policy.Max || !manifestWasRead || r.Attempt.lastOfAll || r.canceled() {
		return false
	}
	if killed := verdict.Killed.Bytes; verdict.Reason == run.ReasonOOMKilled && policy.MemoryFactor > 1 && killed > 0 {
		return grow(killed, policy) > killed // at the cap, it would only die again
	}
	return retriesOn(policy, verdict.Reason)
}

func retriesOn(policy run.Retry, reason run.Reason) bool {
	if len(policy.On) == 0 {
		return reason == run.ReasonDisrupted || reason == run.ReasonExitError
	}
	return slices.Contains(policy.On, reason)
}

// retryIsFutile reports whether the manifest forbids another attempt, or the namespace the memory that it would need.
func (r *execution) retryIsFutile() bool {
	verdict := r.Attempt.Report
	return verdict.Fatal || r.spec.Retry.MemoryFactor > 1 && atCeiling(verdict.Killed)
}

func atCeiling(killed wire.Killed) bool { return killed.Max > 0 && killed.Bytes >= killed.Max }

// showVerdict shows the attempt's verdict as the run's, unless another attempt is to follow.
func (r *execution) showVerdict(ctx workflow.Context) {
	a := r.Attempt
	r.status.Warn(a.Report.Warnings...)
	if r.finished() || !r.wantsRetry() {
		r.status.Show(a.Report, now(ctx))
		return
	}
	r.status.Show(wire.Report{Phase: run.Pending, Since: a.Report.Since, Pods: a.Report.Pods, Cause: wire.Cause{
		Reason: run.ReasonWaitingForRetry,
		Message: fmt.Sprintf("attempt %d of %d starts after a pause of %s; the last failed with %s: %s",
			a.Number+1, r.spec.Retry.Max+1, run.Duration(r.backoff()), a.Report.Reason, a.Report.Message),
	}}, now(ctx))
}

// retryOrFinish pauses and sets up the next attempt, if the run has not finished.
// If the last attempt might still run, the run ends instead.
func (r *execution) retryOrFinish(ctx workflow.Context) {
	if r.finished() {
		return
	}
	last := r.Attempt
	abandons := last.leftLostPods && r.spec.Retry.AbandonLostPods
	if last.leftLostPods && !abandons {
		r.awaitLostPods(ctx)
	}
	teardown := r.status.Status().Teardown
	leftRunning := teardown.State == run.TeardownSkipped && !last.Report.Finished && len(teardown.Remaining) > 0
	canceledMeanwhile := last.leftLostPods && r.canceled()
	if (leftRunning || teardown.State == run.TeardownIncomplete) && !abandons && !canceledMeanwhile {
		r.status.Warn(fmt.Sprintf("there is no attempt %d, because %s %s may still run", last.Number+1, last.Ref.Kind, last.Ref.Name))
		r.status.Show(last.Report, now(ctx))
		return
	}

	r.status.Retrying()
	r.sleep(ctx, r.backoff(), "pause before the next attempt")
	if r.canceled() {
		r.status.ToreDown(teardown)
		r.status.Show(wire.Report{Phase: run.Canceled, Cause: r.cancelCause(), Pods: last.Report.Pods}, now(ctx))
		return
	}

	if abandons {
		r.abandon(teardown.Remaining)
	}
	if teardown.State == run.TeardownRetained {
		r.Kept = append(r.Kept, keptAttempt{Ref: last.Ref, AwaitsStore: last.awaitsStore})
	}
	r.growMemory(last.Report.Killed)
	r.Queued = max(r.Queued, last.Report.Memory.Queued)
	r.Attempt = attempt{Number: last.Number + 1, Report: wire.Report{Phase: run.Pending, Since: now(ctx)}}
	r.status.NextAttempt()
}

// backoff is the pause after the current attempt.
func (r *execution) backoff() time.Duration {
	return doubled(time.Duration(orDefault(r.spec.Retry.Backoff, defaultBackoff)), r.Attempt.Number-1, maxBackoff)
}

func (r *execution) growMemory(killed wire.Killed) {
	if killed.Bytes <= 0 || r.spec.Retry.MemoryFactor <= 1 {
		return
	}
	if r.Grown == nil {
		r.Grown = map[string]int64{}
	}
	grown := grow(killed.Bytes, r.spec.Retry)
	r.Grown[killed.Template] = min(grown, cmp.Or(killed.Max, grown))
}

// grow returns the memory for a killed container's next attempt, in whole MiB.
func grow(bytes int64, policy run.Retry) int64 {
	grown := int64(min(math.Ceil(float64(bytes)*max(policy.MemoryFactor, 1)/mebibyte), 1<<40)) * mebibyte
	if limit, err := resource.ParseQuantity(policy.MemoryMax); err == nil {
		grown = min(grown, limit.Value())
	}
	return max(grown, bytes)
}
