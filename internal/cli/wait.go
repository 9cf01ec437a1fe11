package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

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
			return usagef("--timeout: %s is negative", *timeout)
		}
		handle, status, err := a.find(cmd.Context(), args[0], sel)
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
		final, err := a.follow(ctx, handle, false, *output)
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("stopped waiting for %s after %s; the run goes on", status.WorkflowID, run.Duration(*timeout))
		}
		if err != nil {
			return err
		}
		if status.Phase.Final() {
			final = a.withRecord(cmd.Context(), final)
		}
		return a.conclude(final, *output)
	}
	return cmd
}
