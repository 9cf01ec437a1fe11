package closeout

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/internal/object/objecttest"
	"github.com/runtender/runtender/internal/store"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

func statusIn(phase run.Phase, teardown run.TeardownState, attempts int) run.Status {
	return run.Status{
		ID: ref.RunID, Owner: ref.Owner, Kind: ref.Kind, Namespace: ref.Namespace, Workload: ref.Name,
		Phase: phase, Teardown: run.Teardown{State: teardown}, Attempts: make([]run.Attempt, attempts),
	}
}

func deleting(status run.Status) Request {
	return Request{Status: status, Attempts: []wire.TeardownInput{{Ref: ref, Goal: run.TeardownDeleted}}, Patience: time.Minute}
}

func TestATerminatedRunHasItsEvidenceStoredBeforeAnythingIsDeleted(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.cluster.PutJob(objecttest.Running())
		records := b.withStore()
		records.Record(anything, ref.RunID, ref.Owner).Return(run.Status{}, store.ErrNotFound)
		b.expectCapture(wire.Evidence{Tails: lastWords})
		var stored []string
		records.PutRecord(anything, anything).Times(2).Do(func(_ context.Context, s run.Status) {
			stored = append(stored, fmt.Sprint(s.Reason, " ", s.LogTail[0].Text, " ", s.Teardown.State, " ", len(b.cluster.Names())))
		})
		request := deleting(statusIn(run.Running, run.TeardownPending, 1))
		request.Terminated = true

		result, err := b.CloseOut(t.Context(), request)

		require.NoError(t, err)
		assert.Equal(t, []string{"Terminated last words Pending 2", "Terminated last words Deleted 0"}, stored)
		assert.Equal(t, []string{"delete " + theJob, "create Event/Terminated"}, b.cluster.Writes())
		assert.Equal(t, "file:///logs", result.Status.Logs)
	})
}

func TestWhatACloseOutDoesToTheRecord(t *testing.T) {
	kept := statusIn(run.Failed, run.TeardownRetained, 1)
	kept.LogTail = lastWords
	for name, c := range map[string]struct {
		record        run.Status
		readErr       error
		allThatIsLeft bool
		savesLogs     bool
		writes        int
	}{
		"it gets the teardown, and keeps its logs":                 {record: kept, writes: 1},
		"one that cannot be read is not replaced":                  {readErr: objecttest.ErrUnanswered},
		"an earlier attempt's teardown is not the run's":           {record: statusIn(run.Succeeded, run.TeardownDeleted, 2)},
		"unless that attempt was all that was left":                {record: statusIn(run.Succeeded, run.TeardownDeleted, 2), allThatIsLeft: true, writes: 1},
		"a workload that was left has its later logs stored first": {record: statusIn(run.Canceled, run.TeardownSkipped, 1), savesLogs: true, writes: 2},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(t *testing.T, b *bench) {
				b.putFailedJob()
				records := b.withStore()
				records.Record(anything, ref.RunID, ref.Owner).Return(c.record, c.readErr)
				if c.savesLogs {
					b.expectCapture(wire.Evidence{})
				}
				var last run.Status
				records.PutRecord(anything, anything).Times(c.writes).Do(func(_ context.Context, s run.Status) { last = s })
				request := deleting(statusIn(run.Failed, run.TeardownRetained, 1))
				request.AllThatIsLeft = c.allThatIsLeft

				result, err := b.CloseOut(t.Context(), request)

				require.NoError(t, err)
				assert.Equal(t, c.readErr, result.RecordErr)
				if c.writes > 0 {
					assert.Equal(t, run.TeardownDeleted, last.Teardown.State)
					assert.Equal(t, c.record.LogTail, last.LogTail)
				}
			})
		})
	}
}

func TestTheEventIsLeftThoughTheStoreIsDown(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		status := statusIn(run.Failed, run.TeardownDeleted, 1)
		status.Reason = run.ReasonExitError
		b.withStore().PutRecord(anything, status).Return(objecttest.ErrUnanswered)

		err := b.Record(t.Context(), status)

		assert.ErrorContains(t, err, "write the record to the store")
		assert.Equal(t, []string{"create Event/ExitError"}, b.cluster.Writes())
	})
}
