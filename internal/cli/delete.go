package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/internal/exit"
	"github.com/runtender/runtender/run"
)

func (a *app) deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete RUN",
		Aliases: []string{"remove"},
		Short:   "Remove what a finished run kept in the cluster",
		Long: `Remove what a finished run kept in the cluster: the workload of each attempt,
its pods and companions, and any orphaned RayCluster. Volumes, results, stored
logs and the record stay. It also stops a workload whose run Temporal has lost.
It uses your Kubernetes credentials, and is safe to repeat.

` + selectorHelp,
		Example: `  runtender delete train-k3x9q2m7ab
  runtender delete train --latest`,
		Args: oneRun,
	}
	sel, output := a.selectorFlags(cmd), outputFlag(cmd)
	timeout := cmd.Flags().Duration("timeout", 5*time.Minute, "how long to wait for the objects to go")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout <= 0 {
			return exit.Usagef("--timeout must be more than zero")
		}
		ctx := cmd.Context()
		left, err := a.locator().Leftovers(ctx, sel.query(args[0]))
		if err != nil {
			return err
		}
		// Finding nothing is not recorded, as the credentials may be another cluster's.
		if len(left.Attempts) == 0 {
			a.print.Donef("nothing of %s is left in this cluster", left.Status.WorkflowID)
			left.Status.Teardown = run.Teardown{State: run.TeardownDeleted, CompletedAt: time.Now().UTC()}
			return a.printIfJSON(left.Status, *output)
		}
		result, err := a.closeOut(ctx, left, run.TeardownDeleted, *timeout)
		if err != nil {
			return err
		}
		if teardown := result.Status.Teardown; teardown.State == run.TeardownIncomplete {
			return errors.Join(fmt.Errorf("still there after %s: %s", run.Duration(*timeout), strings.Join(teardown.Remaining, ", ")), result.TeardownErr)
		}
		a.print.Donef("deleted what %s kept", left.Status.WorkflowID)
		return a.printIfJSON(result.Status, *output)
	}
	return cmd
}
