package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const archiveTimeout = 2 * time.Minute

func (a *app) archiveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "archive RUN",
		Short: "Keep a finished run's workload for good",
		Long: `Keep a finished run's workload until somebody deletes it. Neither its retention
nor Kubernetes removes it after this. Any compute that it still holds is
released. It uses your Kubernetes credentials, and is safe to repeat.

` + selectorHelp,
		Example: `  runtender archive train-k3x9q2m7ab`,
		Args:    oneRun,
	}
	sel, output := a.selectorFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		kept, err := a.findKept(ctx, args[0], sel)
		if err != nil {
			return err
		}
		defer kept.cluster.Close()
		name := kept.status.WorkflowID
		if kept.running {
			return withHint(fmt.Errorf("the workload of %s may still run, so it cannot be archived", name), "to remove it: runtender delete "+name)
		}
		if kept.attempts = slices.DeleteFunc(kept.attempts, func(ref wire.Ref) bool { return !kept.whole[ref.Name] }); len(kept.attempts) == 0 {
			return withHint(fmt.Errorf("no workload of %s is left in this cluster to archive", name), "to keep the next one: --cleanup never, or a longer --keep-for")
		}
		done, err := kept.bringTo(ctx, run.TeardownArchived, archiveTimeout)
		if done.State == run.TeardownIncomplete {
			return errors.Join(fmt.Errorf("could not archive %s: %s", name, strings.Join(done.Remaining, ", ")), err)
		}
		a.donef("archived %s", name)
		return a.recordTeardown(ctx, kept, done, *output)
	}
	return cmd
}
