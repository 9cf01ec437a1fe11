package locate

import (
	"cmp"
	"context"
	"iter"
	"maps"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

// Matching yields the runs in Temporal that pass a filter and have the labels, newest first. An error ends it.
func (l Locator) Matching(ctx context.Context, filter starter.Filter, wanted labels.Selector) iter.Seq2[run.Status, error] {
	return func(yield func(run.Status, error) bool) {
		runs, err := l.Conn.Runs(ctx)
		if err != nil {
			yield(run.Status{}, err)
			return
		}
		for status, err := range runs.List(ctx, filter) {
			if (err != nil || wanted.Matches(labelsOf(status))) && !yield(status, err) {
				return
			}
		}
	}
}

// labelsOf returns the labels that a run puts on its objects, as far as its status tells.
func labelsOf(s run.Status) labels.Set {
	set := labels.Set{run.LabelName: s.Name, run.LabelRunID: s.ID}
	maps.Copy(set, s.Labels)
	return set
}

// QueryFor returns the query that finds a listed run again.
func QueryFor(s run.Status) Query {
	if s.Phase.Final() { // Its workflow ID may have gone to a later run.
		return Query{Selector: cmp.Or(s.Workload, s.WorkflowID), Latest: true}
	}
	return Query{Selector: s.WorkflowID}
}
