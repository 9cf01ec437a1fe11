//go:build e2e

package faults

import (
	"context"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/runtender/runtender/test/rig"
)

func TestSweepOutlastsFaults(t *testing.T) {
	items, parallel := 120, 20
	if *full {
		items, parallel = 2000, 50
	}
	w, began := newWorld(t, binary), time.Now()
	ctx, cancel := context.WithTimeout(t.Context(), patience+time.Duration(items)*time.Second)
	defer cancel()
	_, err := w.StartSweep(ctx, "sweep", rig.FakeJob("item"), items, parallel)
	require.NoError(t, err)

	// A worker is killed each time that two more waves of items have had a Job, and Temporal half way.
	var injecting sync.WaitGroup
	kills := items/(2*parallel) - 1
	injecting.Go(func() {
		for kill := 1; kill <= kills; kill++ {
			for len(w.Witness.All()) < 2*parallel*kill && ctx.Err() == nil {
				rig.Sleep(ctx, 50*time.Millisecond)
			}
			assert.NoError(t, w.workers[kill%2].end(ctx, syscall.SIGKILL))
			if kill == kills/2 {
				assert.NoError(t, w.RestartTemporal(ctx, time.Second))
			}
		}
	})
	injecting.Wait()
	var status struct{ Counts rig.Counts }
	require.NoError(t, w.Temporal.GetWorkflow(ctx, "sweep", "").Get(ctx, &status))

	assert.Equal(t, rig.Counts{Total: items, Succeeded: items}, status.Counts)
	requests, err := w.account.Requests()
	require.NoError(t, err)
	created := filter(requests, func(r rig.Request) bool { return r.Did("create") && r.Object.Resource == "jobs" })
	assert.Len(t, created, items)

	var runs []*workflow.WorkflowExecutionInfo
	require.NoError(t, rig.Until(ctx, "every run to be listed as closed", func() error {
		if runs = w.list(t, "WorkflowType = 'runtender.Run' AND ExecutionStatus = 'Completed'"); len(runs) != items {
			return assert.AnError
		}
		return nil
	}))
	assert.Equal(t, parallel, mostOpen(runs))
	executions := w.list(t, "WorkflowId = 'sweep'")
	var longest int64
	for _, execution := range executions {
		longest = max(longest, execution.GetHistoryLength())
	}
	assert.Less(t, longest, int64(2500))
	t.Logf("%d items through %d kills in %s; %d executions, the longest of %d events", items, kills, time.Since(began).Round(time.Second), len(executions), longest)
}

func (w *world) list(t *testing.T, query string) (all []*workflow.WorkflowExecutionInfo) {
	t.Helper()
	for request := (&workflowservice.ListWorkflowExecutionsRequest{Query: query}); ; {
		page, err := w.Temporal.ListWorkflow(t.Context(), request)
		require.NoError(t, err)
		all = append(all, page.GetExecutions()...)
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return all
		}
	}
}

// mostOpen goes by Temporal's own times.
func mostOpen(runs []*workflow.WorkflowExecutionInfo) (most int) {
	for _, run := range runs {
		start := run.GetStartTime().AsTime()
		open := slices.DeleteFunc(slices.Clone(runs), func(other *workflow.WorkflowExecutionInfo) bool {
			return other.GetStartTime().AsTime().After(start) || !other.GetCloseTime().AsTime().After(start)
		})
		most = max(most, len(open))
	}
	return most
}
