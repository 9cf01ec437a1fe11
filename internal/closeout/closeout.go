package closeout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/runtender/runtender/internal/runstatus"
	"github.com/runtender/runtender/internal/store"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const (
	storeTimeout = 15 * time.Second
	// evidenceTimeout keeps one run's logs from holding up the reaper, or a person at a terminal, for long.
	evidenceTimeout = 2 * time.Minute
)

// Request asks for the close-out of attempts that no workflow will deal with.
type Request struct {
	// Status is what Temporal has of the closed run. It is zero if Temporal has forgotten the run, or if it is still open.
	Status run.Status
	// Attempts has a teardown for each attempt, the earliest first. All are of one run, and there is at least one.
	Attempts []wire.TeardownInput
	// AllThatIsLeft is true if the run has no objects but those of Attempts.
	AllThatIsLeft bool
	// Terminated is true if the workflow was ended before it could close the run out itself.
	Terminated bool
	// Patience is how long to wait for each attempt's objects to go.
	Patience time.Duration
}

// Result is what came of a close-out.
type Result struct {
	// Status is the fullest that there is, with this teardown in it.
	Status run.Status
	// TeardownErr is the last failure of a teardown that is Incomplete, if there was one.
	TeardownErr error
	// RecordErr says why the stored record does not show this.
	RecordErr error
}

// CloseOut saves what evidence the store lacks, tears the attempts down, and brings the record up to date.
// With an error, nothing has been deleted.
func (c *Closer) CloseOut(ctx context.Context, request Request) (Result, error) {
	last := request.Attempts[len(request.Attempts)-1]
	status, stored, recordErr := c.fullestStatus(ctx, request.Status, last.Ref)
	// The reaper may come to a terminated run more than once, and only the first time is its end.
	endsTheRun := request.Terminated && status.Teardown.State == run.TeardownPending
	if endsTheRun {
		status = runstatus.Terminated(withIdentity(status, last.Ref), time.Now())
	}
	// A record that cannot be read must not be replaced with less, and an earlier attempt's teardown is not the run's.
	recordable := recordErr == nil && status.Phase.Final() && (request.AllThatIsLeft || last.Ref.Attempt >= len(status.Attempts))

	// A workload that was left has gone on printing since its logs were stored.
	lacksEvidence := !stored || status.Teardown.State == run.TeardownSkipped
	if recordable && c.Store != nil && lacksEvidence {
		evidence, err := c.lateEvidence(ctx, last.Ref)
		if err != nil {
			return Result{}, err
		}
		if last.Ref.Attempt < len(status.Attempts) {
			evidence.Tails = nil // a status has the tails of its latest attempt alone
		}
		status = runstatus.WithEvidence(status, evidence)
		recordErr = withStoreTimeout(ctx, c.store, status)
	}

	teardown, teardownErr := c.tearDownAll(ctx, request)
	status.Teardown = teardown
	switch {
	case !recordable || teardown.State == run.TeardownIncomplete:
	case endsTheRun:
		recordErr = withStoreTimeout(ctx, c.Record, status)
		c.Ended(status)
	default:
		recordErr = withStoreTimeout(ctx, c.store, status)
	}
	return Result{Status: status, TeardownErr: teardownErr, RecordErr: recordErr}, nil
}

// fullestStatus prefers the stored record, which has the logs and all that has happened since the workflow closed.
func (c *Closer) fullestStatus(ctx context.Context, known run.Status, ref wire.Ref) (status run.Status, stored bool, err error) {
	if c.Store == nil {
		return known, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	switch record, err := c.Store.Record(ctx, ref.RunID, ref.Owner); {
	case err == nil:
		return record, true, nil
	case errors.Is(err, store.ErrNotFound):
		return known, false, nil
	default:
		return known, false, err
	}
}

// withIdentity completes a status that a workflow wrote before it had noted its workload.
func withIdentity(status run.Status, ref wire.Ref) run.Status {
	status.Owner = ref.Owner
	status.Namespace = ref.Namespace
	status.Kind = cmp.Or(status.Kind, ref.Kind)
	status.Workload = cmp.Or(status.Workload, ref.Name)
	return status
}

// lateEvidence fails if the cluster does not answer. Logs that are only slow cost a warning.
func (c *Closer) lateEvidence(ctx context.Context, ref wire.Ref) (wire.Evidence, error) {
	limited, cancel := context.WithTimeout(ctx, evidenceTimeout)
	defer cancel()
	in := wire.CaptureInput{AwaitInput: wire.AwaitInput{Ref: ref}, Tail: true}
	result, err := c.Capture(limited, in, time.Now(), func(string) {})
	switch {
	case ctx.Err() != nil:
		return wire.Evidence{}, ctx.Err()
	case err != nil:
		return wire.Evidence{Warnings: []string{fmt.Sprintf("the logs were not stored whole within %s", run.Duration(evidenceTimeout))}}, nil
	case result.Unreachable:
		return wire.Evidence{}, errors.New(strings.Join(result.Evidence.Warnings, "; "))
	default:
		return result.Evidence, nil
	}
}

// tearDownAll takes every attempt to its goal, even if one does not get there.
func (c *Closer) tearDownAll(ctx context.Context, request Request) (run.Teardown, error) {
	var latest run.Teardown
	var remaining []string
	var errs []error
	for _, in := range request.Attempts {
		limited, cancel := context.WithTimeout(ctx, request.Patience)
		done, err := tearDown(limited, c.Cluster, in, func(string) {})
		cancel()
		latest = done
		if done.State == run.TeardownIncomplete {
			remaining = append(remaining, done.Remaining...)
			errs = append(errs, err)
		}
	}
	if len(errs) > 0 {
		return run.Teardown{State: run.TeardownIncomplete, Remaining: remaining}, errors.Join(errs...)
	}
	return latest, nil
}

func withStoreTimeout(ctx context.Context, write func(context.Context, run.Status) error, status run.Status) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return write(ctx, status)
}
