package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/activity"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/wire"
)

// record writes the outcome down outside Temporal, and returns warnings for what it gave up on.
func (a *activities) record(ctx context.Context, in wire.RecordInput) ([]string, error) {
	lastTry := in.NotAfter.IsZero() && activity.GetInfo(ctx).Attempt >= wire.RecordTries
	ctx, cancel := bound(ctx, in.Lease)
	defer cancel()
	status := in.Status
	ref := wire.RefOf(status, len(status.Attempts))

	stored := make(chan error, 1)
	go func() {
		var err error
		if a.Store != nil {
			if err = a.Store.PutRecord(ctx, status); err != nil {
				err = fmt.Errorf("write the record to the store: %w", err)
			}
		}
		stored <- err
	}()
	var announceErr error
	if status.Kind != "" && (a.Scope.AllNamespaces || slices.Contains(a.Scope.Namespaces, status.Namespace)) {
		if announceErr = a.Cluster.Announce(ctx, status); cluster.Unavailable(announceErr) {
			a.logFor(ref).Info("the outcome gets no Event", "cause", announceErr.Error())
			announceErr = nil
		}
	}

	var warnings []string
	if err := errors.Join(<-stored, announceErr); err != nil && !lastTry {
		return nil, err
	} else if err != nil {
		warnings = []string{"could not " + err.Error()}
	}
	a.Metrics.Ended(status)
	a.logFor(ref).Info("run ended", "phase", status.Phase, "reason", status.Reason, "teardown", status.Teardown.State)
	return warnings, nil
}
