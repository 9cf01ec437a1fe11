package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/internal/teardown"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

func (a *app) deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete RUN",
		Aliases: []string{"remove"},
		Short:   "Remove what a finished run kept in the cluster",
		Long: `Remove what a finished run kept in the cluster: the workload of each attempt,
its pods and companions, and any orphaned RayCluster. Volumes, results, stored
logs and the record stay. It uses your Kubernetes credentials, and is safe to
repeat.

` + selectorHelp,
		Example: `  runtender delete train-k3x9q2m7ab
  runtender delete train --latest`,
		Args: oneRun,
	}
	sel, output := a.selectorFlags(cmd), outputFlag(cmd)
	timeout := cmd.Flags().Duration("timeout", 5*time.Minute, "how long to wait for the objects to go")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout <= 0 {
			return usagef("--timeout must be more than zero")
		}
		ctx := cmd.Context()
		kept, err := a.findKept(ctx, args[0], sel)
		if err != nil {
			return err
		}
		defer kept.cluster.Close()
		done, err := kept.bringTo(ctx, run.TeardownDeleted, *timeout)
		switch {
		case len(kept.attempts) == 0:
			a.donef("nothing of %s is left in this cluster", kept.status.WorkflowID)
		case done.State == run.TeardownIncomplete:
			return errors.Join(fmt.Errorf("still there after %s: %s", run.Duration(*timeout), strings.Join(done.Remaining, ", ")), err)
		default:
			a.donef("deleted what %s kept", kept.status.WorkflowID)
		}
		return a.recordTeardown(ctx, kept, done, *output)
	}
	return cmd
}

// bringTo takes every attempt to the goal, even if one does not get there.
func (k *keptRun) bringTo(ctx context.Context, goal run.TeardownState, timeout time.Duration) (run.Teardown, error) {
	result := run.Teardown{State: goal, CompletedAt: time.Now().UTC()}
	var errs []error
	for _, ref := range k.attempts {
		limited, cancel := context.WithTimeout(ctx, timeout)
		done, err := teardown.Run(limited, k.cluster, wire.TeardownInput{Ref: ref, Goal: goal}, func([]string) {})
		cancel()
		if done.State == run.TeardownIncomplete {
			result = run.Teardown{State: done.State, Remaining: append(result.Remaining, done.Remaining...)}
			errs = append(errs, err)
		}
	}
	return result, errors.Join(errs...)
}
