package workflows

import (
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
	defaultStart    = run.Duration(30 * time.Minute)
	defaultTeardown = run.Duration(15 * time.Minute)
	defaultBackoff  = run.Duration(30 * time.Second)
	maxBackoff      = 5 * time.Minute
	mebibyte        = 1 << 20
)

func orDefault(d *run.Duration, fallback run.Duration) run.Duration {
	if d == nil {
		return fallback
	}
	return *d
}

func limitsOf(spec run.Spec) wire.Limits {
	t := spec.Timeouts
	return wire.Limits{
		Queue: orDefault(t.Queue, 0), Start: orDefault(t.Start, defaultStart), Run: orDefault(t.Run, 0),
		SpareInit: t.Start == nil, Grace: spec.Grace,
	}
}

// wantsRetry reports whether the attempt's verdict is one that the spec has another attempt for.
func (r *execution) wantsRetry() bool {
	policy, a := r.spec.Retry, r.Attempt
	if a.Report.Phase != run.Failed || a.Number > policy.Max || a.Ref.Name == "" || r.canceled() {
		return false
	}
	on := policy.On
	if len(on) == 0 {
		on = []run.Reason{run.ReasonDisrupted, run.ReasonExitError}
	}
	if a.Report.Reason == run.ReasonOOMKilled && policy.MemoryFactor > 1 && a.Report.Killed.Bytes > 0 {
		return grow(a.Report.Killed.Bytes, policy) > a.Report.Killed.Bytes // at the cap, it would only die again
	}
	return slices.Contains(on, a.Report.Reason)
}

// grow returns the memory for a killed container's next attempt, in whole MiB.
func grow(bytes int64, policy run.Retry) int64 {
	grown := int64(min(math.Ceil(float64(bytes)*max(policy.MemoryFactor, 1)/mebibyte), 1<<40)) * mebibyte
	if limit, err := resource.ParseQuantity(policy.MemoryMax); err == nil {
		grown = min(grown, limit.Value())
	}
	return max(grown, bytes)
}

func backoff(policy run.Retry, attempt int) time.Duration {
	first := time.Duration(orDefault(policy.Backoff, defaultBackoff))
	if first >= maxBackoff {
		return first
	}
	return min(first<<(attempt-1), maxBackoff)
}

// conclude shows the attempt's verdict as the run's, unless another attempt is to follow.
func (r *execution) conclude(ctx workflow.Context) (again bool) {
	again = r.wantsRetry()
	r.showVerdict(ctx, again)
	return again
}

// retry pauses and sets up the next attempt. If the last one might still run, the run ends instead.
func (r *execution) retry(ctx workflow.Context) {
	last, teardown := r.Attempt, r.Status.Teardown
	if teardown.State == run.TeardownIncomplete || teardown.State == run.TeardownSkipped && !last.Report.Finished && len(teardown.Remaining) > 0 {
		r.warn(fmt.Sprintf("there is no attempt %d, because %s %s may still run", last.Number+1, last.Ref.Kind, last.Ref.Name))
		r.showVerdict(ctx, false)
		return
	}
	r.Status.Teardown = run.Teardown{State: run.TeardownPending, RetainUntil: teardown.RetainUntil}
	if r.sleep(ctx, backoff(r.spec.Retry, last.Number), "pause before the next attempt"); r.canceled() {
		r.Status.Teardown = teardown
		r.show(ctx, wire.Report{Phase: run.Canceled, Cause: wire.Cause{Reason: run.ReasonCanceled, Message: r.cancellation}, Pods: last.Report.Pods})
		return
	}
	if killed := last.Report.Killed; killed.Bytes > 0 && r.spec.Retry.MemoryFactor > 1 {
		if r.Grown == nil {
			r.Grown = map[string]int64{}
		}
		r.Grown[killed.Template] = grow(killed.Bytes, r.spec.Retry)
	}
	r.Queued, r.Status.LogTail = max(r.Queued, last.Report.Memory.Queued), nil
	r.Attempt = attempt{Number: last.Number + 1, Report: wire.Report{Phase: run.Pending, Since: now(ctx)}}
}
