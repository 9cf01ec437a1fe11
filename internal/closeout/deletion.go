package closeout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtender/runtender/internal/runstatus"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

// ErrNotGone says that an attempt still has objects in the cluster.
var ErrNotGone = errors.New("waiting for objects to go")

// RecordDeletion sets the teardown in the run's record to Deleted, if nothing is left of the attempt. It changes nothing in the cluster.
func (c *Closer) RecordDeletion(ctx context.Context, ref wire.Ref) error {
	if c.Store == nil {
		return nil
	}
	record, err := c.Store.Record(ctx, ref.RunID, ref.Owner)
	isLatest := ref.Attempt >= len(record.Attempts) // a reset may have given the run another
	if err != nil || !isLatest || record.Teardown.State == run.TeardownDeleted {
		return err
	}
	in := wire.TeardownInput{Ref: ref, Goal: run.TeardownDeleted}
	inventory, err := workload.Inventory(ctx, c.Cluster.Live(), ref)
	if err != nil {
		return err
	}
	companions, err := companionsOf(ctx, c.Cluster.Live(), in)
	if err != nil {
		return err
	}
	if left := slices.Concat(planFor(in, inventory, nil).await, companions); len(left) > 0 {
		return fmt.Errorf("%w: %s", ErrNotGone, strings.Join(abridge(describe(left)), ", "))
	}
	record.Teardown = run.Teardown{State: run.TeardownDeleted, CompletedAt: time.Now().UTC()}
	return c.StoreRecord(ctx, runstatus.Settled(record))
}
