package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/clip"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// A waiting run repeats its claim, in case the limit has lost it, after as long again as it has waited so far.
const (
	minClaimPause = time.Minute
	maxClaimPause = time.Hour
)

// slot is how a run stands with its limit. It holds a slot from before its first workload to after its last, unless it is paused.
type slot struct {
	// Ticket and Since are as in [wire.Claim].
	Ticket int       `json:"ticket,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	// Wanted is true from a claim until its withdrawal, and Held from the grant until then.
	Wanted bool `json:"wanted,omitempty"`
	Held   bool `json:"held,omitempty"`
	// Message is that of the latest notice.
	Message  string    `json:"message,omitempty"`
	RepeatAt time.Time `json:"repeatAt,omitzero"`
}

func (r *execution) lacksSlot() bool { return r.spec.Concurrency.Name != "" && !r.Slot.Held }

// seekSlot takes one step toward a slot. The manifest is read first, so that a run which is invalid does not wait to learn it.
func (r *execution) seekSlot(ctx workflow.Context) {
	a := &r.Attempt
	if a.Ref.Name == "" {
		r.look(ctx)
		if a.Ref.Name == "" && !a.hasVerdict() {
			r.pauseOrTimeOut(ctx)
		}
		return
	}
	if r.Slot.Message != "" {
		r.showWaitForSlot(ctx)
	}
	deadline, timeout := r.submitDeadline()
	switch {
	case hasPassed(ctx, deadline):
		r.update(ctx, wire.Report{Phase: run.Failed, Cause: timeout})
	case !r.Slot.Wanted || hasPassed(ctx, r.Slot.RepeatAt):
		r.claimSlot(ctx)
	default:
		before := r.Slot
		pause := atMostUntil(ctx, r.Slot.RepeatAt.Sub(now(ctx)), deadline)
		r.sleepUnless(ctx, pause, "wait for a slot", func() bool { return r.Slot != before })
	}
}

func (r *execution) showWaitForSlot(ctx workflow.Context) {
	report := wire.Report{Phase: run.Queued, Cause: wire.Cause{Reason: run.ReasonWaitingForSlot, Message: r.Slot.Message}}
	if last := r.Attempt.Report; last.Phase == run.Queued {
		report.Since = last.Since
	}
	r.update(ctx, report)
}

func (r *execution) claimSlot(ctx workflow.Context) {
	if !r.Slot.Wanted {
		since := now(ctx)
		if r.Slot.Ticket == 0 {
			since = r.status.Status().CreatedAt
		}
		r.Slot = slot{Ticket: r.Slot.Ticket + 1, Since: since, Wanted: true}
	}
	r.Slot.RepeatAt = now(ctx).Add(min(max(now(ctx).Sub(r.Slot.Since), minClaimPause), maxClaimPause))
	if err := r.sendClaim(ctx, "ask for a slot").Get(ctx, nil); err != nil {
		r.Slot.Message = clip.Text("it will ask for a slot again, as it could not " + rootCause(err))
	}
}

// releaseSlot is for a run with no compute. It gives back the slot, or the place in the line.
func (r *execution) releaseSlot(ctx workflow.Context) {
	if !r.Slot.Wanted {
		return
	}
	r.Slot = slot{Ticket: r.Slot.Ticket}
	_ = r.sendClaim(ctx, "give back the slot").Get(ctx, nil) // the limit also finds out by itself
}

// releaseSlotIfStopped leaves the slot of a run that may still compute to the limit, which looks until it has stopped.
func (r *execution) releaseSlotIfStopped(ctx workflow.Context) {
	teardown := r.status.Status().Teardown
	if !r.Slot.Held || teardown.State != run.TeardownIncomplete && len(teardown.Remaining) == 0 {
		r.releaseSlot(ctx)
	}
}

func (r *execution) sendClaim(ctx workflow.Context, summary string) workflow.Future {
	s := r.status.Status()
	return r.start(ctx, wire.SendClaim, summary, wire.ClaimInput{Name: r.spec.Concurrency.Name, Claim: wire.Claim{
		WorkflowID: s.WorkflowID, Owner: s.Owner, Kind: s.Kind, Namespace: s.Namespace, RunID: s.ID,
		Ticket: r.Slot.Ticket, Since: r.Slot.Since, Withdrawn: !r.Slot.Wanted, Limit: cmp.Or(r.spec.Concurrency.Limit, 1),
	}})
}

// takeSlotNotices reads what the limit has sent.
func (r *execution) takeSlotNotices(ctx workflow.Context) {
	for notices := workflow.GetSignalChannel(ctx, wire.SignalSlot); ; {
		var notice wire.SlotNotice
		switch {
		case !notices.ReceiveAsync(&notice):
			return
		case notice.Owner != r.status.Status().Owner, notice.Ticket != r.Slot.Ticket:
		case r.Slot.Wanted:
			r.Slot.Held = r.Slot.Held || notice.Granted
			r.Slot.Message = clip.Text(notice.Message)
		case notice.Granted: // the claim may have overtaken its withdrawal
			r.sendClaim(ctx, "give back the slot")
		}
	}
}
