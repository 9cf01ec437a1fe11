// Package reaper does what no workflow can: it cleans up after runs that were terminated or timed
// out, ends retention, and finishes teardowns that ran out of time.
//
// It acts only on objects of its own Temporal namespace and task queue, and only once Temporal
// has said that their run is not open. Every step is idempotent, so replicas need not agree.
package reaper

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/registry"
	"github.com/runtender/runtender/internal/steps"
	"github.com/runtender/runtender/internal/store"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

const (
	// audits is how many runs that show no sign of trouble are asked about in one sweep.
	audits = 20
	// visibilityLag is how far back each search for closed workflows reaches beyond the last.
	visibilityLag = time.Minute
	parallelism   = 16
)

// Options are what a reaper works with.
type Options struct {
	Client   *cluster.Client
	Registry *registry.Registry
	steps.Services
	TaskQueue  string
	Namespaces []string
	Interval   time.Duration
}

// Reaper sweeps one installation's objects.
type Reaper struct {
	Options
	store *store.Store

	// searched is when the last search for closed workflows began.
	searched time.Time
	// asked is when Temporal last said that each attempt's run was open, or needed nothing.
	asked map[attemptKey]time.Time
	// unfinished holds the attempts that the last sweep began on and did not finish.
	unfinished map[attemptKey]workload.Trace
	// kept holds the workloads that the last sweep saw retained. Kubernetes deletes a Job at its
	// TTL by itself, which leaves the stored record to bring up to date.
	kept map[attemptKey]workload.Trace
}

type attemptKey struct{ owner, workload string }

func keyOf(trace workload.Trace) attemptKey { return attemptKey{trace.Ref.Owner, trace.Ref.Name} }

// New returns a reaper. The store may be nil.
func New(options Options, records *store.Store) *Reaper {
	return &Reaper{Options: options, store: records}
}

// Run sweeps at once, and then at every interval until ctx ends.
func (r *Reaper) Run(ctx context.Context) {
	view := r.Client.View()
	defer view.Close()
	ticker := time.NewTicker(r.Interval)
	defer ticker.Stop()
	for {
		err := r.sweep(ctx, view)
		if ctx.Err() != nil {
			return
		}
		if r.Metrics.Swept(err); err != nil {
			r.Log.Warn("the reaper could not finish its sweep", "error", err.Error())
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// sweep reads the cluster from the watches alone, and asks Temporal a bounded number of
// questions about healthy runs, so its cost does not grow with them.
func (r *Reaper) sweep(ctx context.Context, view *cluster.View) error {
	if err := r.Registry.Prepare(ctx); err != nil {
		return err
	}
	traces, censusErr := r.census(ctx, view)
	closed, searchErr := r.search(ctx, traces)
	due := choose(traces, closed, r.unfinished, r.asked, time.Now())

	errs, done := make([]error, len(due)), make([]bool, len(due))
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i, trace := range due {
		group.Go(func() error {
			done[i], errs[i] = r.visit(ctx, trace)
			return nil
		})
	}
	_ = group.Wait()

	asked := make(map[attemptKey]time.Time, len(traces))
	r.kept = map[attemptKey]workload.Trace{}
	for _, trace := range traces {
		asked[keyOf(trace)] = r.asked[keyOf(trace)]
		if _, kept := retention(trace); kept && r.store != nil {
			r.kept[keyOf(trace)] = trace
		}
	}
	r.asked, r.unfinished = asked, map[attemptKey]workload.Trace{}
	for i, trace := range due {
		if asked[keyOf(trace)] = time.Now(); !done[i] {
			r.unfinished[keyOf(trace)] = trace
		}
	}
	return errors.Join(censusErr, searchErr, cmp.Or(errs...))
}

// census returns this installation's attempts, with those that have gone since the last sweep
// and may have left pods, or a record that is out of date.
func (r *Reaper) census(ctx context.Context, view *cluster.View) ([]workload.Trace, error) {
	var all []workload.Trace
	var errs []error
	for _, namespace := range r.Namespaces {
		traces, err := workload.Census(ctx, view, namespace)
		all, errs = append(all, traces...), append(errs, err)
	}
	missing := map[attemptKey]workload.Trace{}
	maps.Copy(missing, r.kept)
	maps.Copy(missing, r.unfinished)
	for _, trace := range all {
		delete(missing, keyOf(trace))
	}
	for key, trace := range missing {
		trace.Orphaned = true
		all = append(all, trace)
		delete(r.asked, key)
	}
	id := r.Registry.ID()
	return slices.DeleteFunc(all, func(trace workload.Trace) bool {
		return id == "" || trace.Annotations[wire.AnnotationTemporal] != id || trace.Annotations[wire.AnnotationTaskQueue] != r.TaskQueue
	}), errors.Join(errs...)
}

// search finds the workflows that have closed badly since the last search. The first reaches back
// to the oldest object, and so leaves out failures, of which there may have been any number.
func (r *Reaper) search(ctx context.Context, traces []workload.Trace) (map[string]bool, error) {
	began := time.Now()
	if len(traces) == 0 {
		return nil, nil
	}
	oldest := slices.MinFunc(traces, func(a, b workload.Trace) int { return a.CreatedAt.Compare(b.CreatedAt) })
	closed, err := r.Registry.ClosedSince(ctx, cmp.Or(r.searched, oldest.CreatedAt).Add(-visibilityLag), !r.searched.IsZero())
	if err == nil {
		r.searched = began
	}
	return closed, err
}

// choose picks the attempts to ask Temporal about: all that show a sign of needing the reaper,
// and a few of the rest in turn, for a run that Temporal has forgotten.
func choose(traces []workload.Trace, closed map[string]bool, unfinished map[attemptKey]workload.Trace, asked map[attemptKey]time.Time, now time.Time) []workload.Trace {
	var due, rest []workload.Trace
	for _, trace := range traces {
		_, begun := unfinished[keyOf(trace)]
		ended := closed[trace.Annotations[wire.AnnotationWorkflowID]]
		switch until, kept := retention(trace); {
		case kept && (until.IsZero() || until.After(now)):
		case never(trace):
			if ended || begun {
				due = append(due, trace) // only to record it
			}
		case kept, begun, ended, trace.Deleting, trace.Orphaned && asked[keyOf(trace)].IsZero():
			due = append(due, trace)
		default:
			rest = append(rest, trace)
		}
	}
	slices.SortFunc(rest, func(a, b workload.Trace) int {
		return cmp.Or(asked[keyOf(a)].Compare(asked[keyOf(b)]), a.CreatedAt.Compare(b.CreatedAt))
	})
	return append(due, rest[:min(len(rest), audits)]...)
}

// retention returns how long a workload is kept. Zero is for ever, as is a mark that cannot be read.
func retention(trace workload.Trace) (until time.Time, kept bool) {
	mark, kept := trace.Annotations[wire.AnnotationRetainUntil]
	until, _ = time.Parse(time.RFC3339, mark)
	return until, kept && !trace.Orphaned && !trace.Deleting
}

func never(trace workload.Trace) bool {
	return run.Cleanup(trace.Annotations[wire.AnnotationCleanup]) == run.CleanupNever
}
