package reaper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/logs"
	"github.com/runtender/runtender/internal/registry"
	"github.com/runtender/runtender/internal/store"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

// The reaper's actions, as its log and its metric name them.
const (
	actionTerminated = "terminated"
	actionExpired    = "expired"
	actionOrphan     = "orphan"
	actionUnfinished = "unfinished"
)

const (
	// patience is how long one sweep waits for an attempt's objects to go. The next goes on from there.
	patience     = 3 * time.Second
	storeTimeout = 10 * time.Second
	saveTimeout  = 2 * time.Minute
)

// visit deals with one attempt, and reports whether nothing more is to be done for now.
func (r *Reaper) visit(ctx context.Context, trace workload.Trace) (done bool, err error) {
	ref := trace.Ref
	fate, err := r.Registry.Fate(ctx, trace.Annotations[wire.AnnotationWorkflowID], ref.Owner)
	if err != nil {
		return false, err
	}
	// An open run has no more use for an attempt that it has marked as kept.
	_, kept := retention(trace)
	if fate.Open && !kept {
		return true, nil
	}
	if trace, err = r.refresh(ctx, trace); err != nil {
		return false, err
	}
	until, kept := retention(trace)
	if kept && (until.IsZero() || until.After(time.Now())) || fate.Open && !kept {
		return true, nil
	}

	if known := wire.RefOf(fate.Status, ref.Attempt); ref.UID == "" && known.UID != "" {
		trace.Ref.Kind, trace.Ref.UID = known.Kind, known.UID // an orphan does not say whose it was, and Kueue's leftovers go by that
	}
	t, err := r.decide(ctx, trace, fate)
	if err != nil {
		return false, err
	}
	if !never(trace) {
		return r.reap(ctx, t, fate)
	}
	if t.status.Teardown.State == run.TeardownPending {
		t.status.Teardown.State = run.TeardownSkipped
		r.record(ctx, t.status)
	}
	return true, nil
}

// task is what is to be done about one attempt.
type task struct {
	wire.TeardownInput
	action string
	// status is the run's, and zero if nothing knows it.
	status run.Status
}

// decide applies the cleanup policy as the workflow would have, and saves the evidence of a run that was cut short.
func (r *Reaper) decide(ctx context.Context, trace workload.Trace, fate registry.Fate) (task, error) {
	ref := trace.Ref
	t := task{TeardownInput: wire.TeardownInput{Ref: ref, Goal: run.TeardownDeleted}, action: actionUnfinished, status: r.recordOf(ctx, fate, ref)}
	switch until, _ := retention(trace); {
	case !until.IsZero() && !until.After(time.Now()):
		t.action = actionExpired
	case trace.Orphaned && !fate.Cut:
		t.action = actionOrphan
	default:
		seen, err := workload.Observe(ctx, r.Client.Live(), ref)
		if err != nil {
			return task{}, err
		}
		if fate.Cut {
			t.action, t.status = actionTerminated, r.preserve(ctx, t.status, ref, seen)
		}
		if verdict := diagnose.Judge(seen.Reading, wire.Report{}, wire.Limits{}, time.Now()); seen.Found {
			t.TeardownInput = wire.TeardownFor(ref, verdict.Report, run.Cleanup(trace.Annotations[wire.AnnotationCleanup]), time.Now())
		}
	}
	return t, nil
}

func (r *Reaper) reap(ctx context.Context, t task, fate registry.Fate) (done bool, _ error) {
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result, err := r.Cluster.TearDown(brief, t.TeardownInput, func([]string) {})
	log := r.Log.With("run", t.Ref.RunID, "namespace", t.Ref.Namespace, "workload", t.Ref.Name, "action", t.action)
	if result.State == run.TeardownIncomplete {
		log.Info("the reaper is waiting for objects to go", "remaining", result.Remaining)
		if err == nil || errors.Is(err, context.DeadlineExceeded) {
			return false, nil
		}
		r.Metrics.Reaped(t.action, err)
		return false, err
	}
	r.Metrics.Reaped(t.action, nil)
	log.Info("reaped", "state", result.State)
	if t.action == actionTerminated && t.status.Reason == run.ReasonTerminated {
		r.Metrics.Ended(t.status)
	}
	if t.status.Teardown = result; !fate.Open && t.Ref.Attempt >= len(t.status.Attempts) {
		r.record(ctx, t.status)
	}
	return true, nil
}

// refresh reads the workload's marks live, now that Temporal has answered. The watch may be from
// before the run's own teardown, or before an archive.
func (r *Reaper) refresh(ctx context.Context, trace workload.Trace) (workload.Trace, error) {
	for _, kind := range []cluster.Kind{cluster.Job, cluster.RayJob} {
		found, err := r.Client.Lookup(ctx, kind, trace.Ref.Namespace, trace.Ref.Name)
		if err != nil && !cluster.Unavailable(err) {
			return trace, err
		}
		if found == nil || found.GetAnnotations()[wire.AnnotationOwner] != trace.Ref.Owner {
			continue
		}
		if trace.Orphaned {
			return trace, fmt.Errorf("the watch has yet to show %s", found)
		}
		trace.Annotations, trace.Deleting = found.GetAnnotations(), found.Deleting()
		return trace, nil
	}
	trace.Orphaned = true
	return trace, nil
}

// recordOf returns the fullest status of a run that there is: the store's, or else the memo's.
func (r *Reaper) recordOf(ctx context.Context, fate registry.Fate, ref wire.Ref) run.Status {
	if r.store != nil {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		status, err := r.store.Record(ctx, ref.RunID, ref.Owner)
		if err == nil {
			return status
		}
		if !errors.Is(err, store.ErrNotFound) {
			return run.Status{} // what cannot be read must not be replaced with less
		}
	}
	return fate.Status
}

// preserve saves what evidence there is of a run that was cut short, before anything is deleted.
func (r *Reaper) preserve(ctx context.Context, status run.Status, ref wire.Ref, seen workload.Observation) run.Status {
	if status.ID == "" || status.Phase.Final() {
		return status
	}
	status.Owner, status.Namespace, status.Kind = ref.Owner, ref.Namespace, cmp.Or(status.Kind, ref.Kind)
	status = wire.Terminated(status, time.Now())
	if r.store != nil {
		ctx, cancel := context.WithTimeout(ctx, saveTimeout)
		defer cancel()
		sources := logs.Sources{Pods: seen.Pods, First: seen.Main, Driver: seen.Driver}
		evidence := r.Logs.Tail(ctx, ref, sources)
		location, warnings := r.Logs.Save(ctx, ref, sources)
		status.LogTail, status.Logs = evidence.Tails, location
		status.Warnings = append([]string{}, wire.Warn(status.Warnings, append(evidence.Warnings, warnings...)...)...)
		r.Logs.Forget(ref)
		r.record(ctx, status)
	}
	return status
}

func (r *Reaper) record(ctx context.Context, status run.Status) {
	if r.store == nil || !status.Phase.Final() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := r.store.PutRecord(ctx, status); err != nil {
		r.Log.Warn("the stored record is out of date", "run", status.ID, "error", err.Error())
	}
}
