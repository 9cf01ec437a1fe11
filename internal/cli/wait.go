package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/internal/exit"
	"github.com/runtender/runtender/run"
)

func (a *app) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait RUN",
		Short: "Wait for a run to close, and exit with its outcome",
		Long: `Wait until a run has its outcome and has been torn down, and exit as run does.

` + selectorHelp,
		Example: `  id=$(runtender run job.yaml --detach)
  runtender wait "$id" --timeout 1h`,
		Args: oneRun,
	}
	sel, output := a.selectorFlags(cmd), outputFlag(cmd)
	timeout := cmd.Flags().Duration("timeout", 0, "stop waiting after this `DURATION` and exit 4; the run goes on (default none)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout < 0 {
			return exit.Usagef("--timeout: %s is negative", *timeout)
		}
		handle, status, err := a.locator().Find(cmd.Context(), sel.query(args[0]))
		if err != nil {
			return err
		}
		if handle == nil {
			return a.conclude(status, *output)
		}
		ctx := cmd.Context()
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		final, err := a.follower().Run(ctx, handle, nil)
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("stopped waiting for %s after %s; the run goes on", status.WorkflowID, run.Duration(*timeout))
		}
		if err != nil {
			return err
		}
		if status.Phase.Final() {
			final = a.locator().WithRecord(cmd.Context(), final)
		}
		return a.conclude(final, *output)
	}
	return cmd
}
