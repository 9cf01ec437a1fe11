package reaper

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/runtender/runtender/internal/closeout"
	"github.com/runtender/runtender/internal/kind"
	"github.com/runtender/runtender/internal/kind/all"
	"github.com/runtender/runtender/internal/object"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

// patience is how long one sweep waits for an attempt's objects to go. The next goes on from there.
const patience = 3 * time.Second

// visit deals with one attempt, and reports whether nothing more is to be done for now.
func (r *Reaper) visit(ctx context.Context, trace workload.Trace) (done bool, err error) {
	fate, err := r.Temporal.Fate(ctx, trace.Annotations[wire.AnnotationWorkflowID], trace.Ref.Owner)
	if err != nil {
		return false, err
	}
	if fate.Open && decide(trace, fate, time.Now()) == actionNone {
		return true, nil // which spares a healthy run any request to the cluster
	}
	if known := wire.RefOf(fate.Status, trace.Ref.Attempt); trace.Ref.UID == "" && known.UID != "" {
		// An orphan may not say whose it was, and Kueue's leftovers go by that.
		trace.Ref.Kind = known.Kind
		trace.Ref.UID = known.UID
	}
	live := r.Closer.Cluster.Live()
	if trace, err = refresh(ctx, live, trace); err != nil {
		return false, err
	}
	action := decide(trace, fate, time.Now())
	if action == actionNone {
		return true, nil
	}
	var seen kind.Observation
	if action.needsVerdict() {
		if seen, err = workload.Observe(ctx, live, trace.Ref, wire.Memory{}); err != nil {
			return false, err
		}
	}
	request := closeout.Request{
		Attempts:   []wire.TeardownInput{teardownFor(trace, seen, time.Now())},
		Terminated: action == actionTerminated,
		Patience:   patience,
	}
	if !fate.Open {
		request.Status = fate.Status
	}
	return r.closeOut(ctx, action, request)
}

func (r *Reaper) closeOut(ctx context.Context, action action, request closeout.Request) (done bool, _ error) {
	result, err := r.Closer.CloseOut(ctx, request)
	if err != nil {
		return false, err
	}
	log := r.Log.With(request.Attempts[0].Ref.LogAttrs()...).With("action", action)
	if result.RecordErr != nil {
		log.Warn("the stored record is out of date", "error", result.RecordErr.Error())
	}
	teardown := result.Status.Teardown
	if teardown.State != run.TeardownIncomplete {
		r.Metrics.Reaped(string(action), nil)
		log.Info("reaped", "state", teardown.State)
		return true, nil
	}
	log.Info("the reaper is waiting for objects to go", "remaining", teardown.Remaining)
	if result.TeardownErr == nil || errors.Is(result.TeardownErr, context.DeadlineExceeded) {
		return false, nil
	}
	r.Metrics.Reaped(string(action), result.TeardownErr)
	return false, result.TeardownErr
}

// refresh reads the workload's marks live, now that Temporal has answered. The watch may be from
// before the run's own teardown, or before an archive.
func refresh(ctx context.Context, live object.Reader, trace workload.Trace) (workload.Trace, error) {
	for _, t := range all.Workloads() {
		itsOwnKind := t.Kind == trace.Ref.Kind
		if !itsOwnKind && !trace.Orphaned { // an orphan's kind may be a guess, so every kind is asked about
			continue
		}
		switch read := object.Lookup(ctx, live, t, trace.Ref.Namespace, trace.Ref.Name); {
		case read.Answer == object.Unanswered, read.Answer == object.Forbidden && itsOwnKind:
			return trace, read.Err
		case read.Answer != object.Found, read.Object.GetAnnotations()[wire.AnnotationOwner] != trace.Ref.Owner:
			continue
		case trace.Orphaned:
			return trace, fmt.Errorf("the watch has yet to show %s", read.Object)
		default:
			trace.Annotations = read.Object.GetAnnotations()
			trace.Deleting = read.Object.Deleting()
			return trace, nil
		}
	}
	trace.Orphaned = true
	return trace, nil
}
