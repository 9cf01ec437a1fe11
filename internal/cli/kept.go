package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

// keptRun is a finished run, and what the cluster still has of it.
type keptRun struct {
	cluster *cluster.Client
	status  run.Status
	// attempts are those of which something is left; whole, those whose workload is.
	attempts []wire.Ref
	whole    map[string]bool
	// running is true if a workload that was left has not finished.
	running bool
}

// findKept resolves a selector for delete and archive. A run that Temporal and the store have
// both forgotten is looked for in the cluster.
func (a *app) findKept(ctx context.Context, selector string, sel *selection) (*keptRun, error) {
	handle, status, err := a.find(ctx, selector, sel)
	_, forgotten := errors.AsType[*starter.NotFoundError](err)
	if err != nil && !forgotten {
		return nil, err
	}
	if !forgotten && !status.Phase.Final() {
		return nil, withHint(fmt.Errorf("%s is still %s", status.WorkflowID, status.Phase), "to stop it: runtender cancel "+status.WorkflowID)
	}
	if handle != nil {
		// Its phase is final before its own teardown has ended.
		closing, cancel := context.WithTimeout(ctx, 2*requestTimeout)
		defer cancel()
		if status, err = handle.Wait(closing); err != nil {
			return nil, fmt.Errorf("%s has not finished its own teardown; try again when it has: %w", selector, err)
		}
	}
	config, namespace, configErr := a.kubeConfig()
	if configErr != nil {
		return nil, cmp.Or(err, configErr)
	}
	k := &keptRun{status: status, whole: map[string]bool{}}
	if k.cluster, configErr = cluster.New(config, slog.New(slog.DiscardHandler)); configErr != nil {
		return nil, configErr
	}
	refs := attemptsOf(status)
	if forgotten {
		refs, err = k.search(ctx, selector, cmp.Or(sel.namespace, namespace), a.taskQueue, sel.latest, err)
	}
	if err == nil {
		err = k.take(ctx, refs, forgotten)
	}
	if err != nil {
		k.cluster.Close()
		return nil, err
	}
	return k, nil
}

// attemptsOf covers a run that was terminated before it could note its first workload.
func attemptsOf(status run.Status) []wire.Ref {
	var refs []wire.Ref
	for attempt := 1; status.Kind != "" && status.Namespace != "" && attempt <= max(1, len(status.Attempts)); attempt++ {
		ref := wire.RefOf(status, attempt)
		ref.Queued = true
		refs = append(refs, ref)
	}
	return refs
}

// search applies the rules of a selector to the objects in a namespace.
func (k *keptRun) search(ctx context.Context, selector, namespace, taskQueue string, latest bool, notFound error) ([]wire.Ref, error) {
	traces, err := workload.Census(ctx, k.cluster.Live(), namespace)
	if err != nil {
		return nil, fmt.Errorf("run %q is not in Temporal, and the cluster could not be asked: %w", selector, err)
	}
	traces = slices.DeleteFunc(traces, func(t workload.Trace) bool { return t.Annotations[wire.AnnotationTaskQueue] != taskQueue })
	slices.SortFunc(traces, func(a, b workload.Trace) int { return b.CreatedAt.Compare(a.CreatedAt) })
	for _, matches := range []func(workload.Trace) bool{
		func(t workload.Trace) bool {
			return t.Annotations[wire.AnnotationWorkflowID] == selector || t.Ref.Name == selector
		},
		func(t workload.Trace) bool { return t.Ref.RunID == selector },
		func(t workload.Trace) bool { return t.Ref.Logical == selector },
	} {
		var runs []run.Status
		for _, t := range traces {
			if matches(t) && !slices.ContainsFunc(runs, func(s run.Status) bool { return s.Owner == t.Ref.Owner }) {
				runs = append(runs, run.Status{
					ID: t.Ref.RunID, Name: t.Ref.Logical, Namespace: namespace, Kind: t.Ref.Kind, Workload: t.Ref.Name,
					WorkflowID: t.Annotations[wire.AnnotationWorkflowID], Owner: t.Ref.Owner, CreatedAt: t.CreatedAt, Warnings: []string{},
				})
			}
		}
		if len(runs) > 1 && !latest {
			return nil, ambiguity(selector, runs)
		}
		if len(runs) > 0 {
			k.status = runs[0]
			var refs []wire.Ref
			for _, t := range traces {
				if t.Ref.Owner == k.status.Owner {
					refs = append(refs, t.Ref)
				}
			}
			return refs, nil
		}
	}
	return nil, notFound
}

// take notes what is left of each attempt, and refuses what is not plainly the run's to remove.
func (k *keptRun) take(ctx context.Context, refs []wire.Ref, forgotten bool) error {
	for _, ref := range refs {
		inventory, err := workload.Take(ctx, k.cluster.Live(), ref)
		if err != nil {
			return fmt.Errorf("look for %s %s: %w", ref.Kind, ref.Name, err)
		}
		if inventory.Workload != nil {
			seen, err := workload.Observe(ctx, k.cluster.Live(), ref)
			if err != nil {
				return fmt.Errorf("look at %s: %w", inventory.Workload, err)
			}
			k.whole[ref.Name], k.running = true, k.running || seen.Reading.Outcome == nil
		} else if err := k.refuseStranger(ctx, ref); err != nil {
			return err
		}
		if inventory.Workload != nil || len(inventory.Compute)+len(inventory.Pods)+len(ref.Companions) > 0 {
			k.attempts = append(k.attempts, ref)
		}
	}
	if forgotten && k.running {
		return fmt.Errorf("%s %s has not finished, and this Temporal does not know its run; it may belong to another", k.status.Kind, k.status.Workload)
	}
	return nil
}

func (k *keptRun) refuseStranger(ctx context.Context, ref wire.Ref) error {
	kind, err := cluster.KindOf(ref.Kind)
	if err != nil {
		return err
	}
	stranger, err := k.cluster.Lookup(ctx, kind, ref.Namespace, ref.Name)
	if stranger != nil {
		return fmt.Errorf("%s in namespace %s is not this run's, so it is left alone", stranger, ref.Namespace)
	}
	return err
}

// recordTeardown brings the stored record up to date. Finding nothing proves nothing, as the
// credentials may be another cluster's.
func (a *app) recordTeardown(ctx context.Context, k *keptRun, done run.Teardown, f format) error {
	records, err := a.store()
	if records != nil && len(k.attempts) > 0 && k.status.Phase.Final() {
		ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
		defer cancel()
		k.status = a.withRecord(ctx, k.status)
		k.status.Teardown = done
		err = records.PutRecord(ctx, k.status)
	}
	if err != nil {
		a.warnf("the stored record does not show this: %v", err)
	}
	if k.status.Teardown = done; f == formatJSON {
		return writeJSON(a.out, k.status)
	}
	return nil
}
