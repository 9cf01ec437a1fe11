package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/internal/exit"
	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel RUN",
		Short: "Stop an active run, and wait until its compute is released",
		Long: `Stop an active run. Its logs are saved first, and its pods get their grace
period. If the workload finishes first, its own outcome stands.

` + selectorHelp,
		Example: `  runtender cancel train-k3x9q2m7ab
  runtender cancel train --latest --reason "wrong data set" --wait=false`,
		Args: oneRun,
	}
	sel, output := a.selectorFlags(cmd), outputFlag(cmd)
	reason := cmd.Flags().String("reason", "", "`TEXT` that becomes the run's message (default who canceled it)")
	wait := cmd.Flags().Bool("wait", true, "wait until the run has closed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		handle, status, err := a.locator().Find(ctx, sel.query(args[0]))
		switch {
		case err != nil:
			return err
		case handle == nil:
			err = &starter.FinishedError{Status: status}
		default:
			err = handle.Cancel(ctx, cmp.Or(*reason, "canceled by "+cmp.Or(a.userName(), "request")))
		}
		if _, finished := errors.AsType[*starter.FinishedError](err); finished {
			return exit.WithHint(err, "to remove anything that it kept: runtender delete "+status.WorkflowID)
		}
		if err != nil {
			return err
		}
		a.print.Stepf("canceling %s", status.WorkflowID)
		if *wait {
			return a.awaitRelease(ctx, handle, *output)
		}
		return a.printIfJSON(status, *output)
	}
	return cmd
}

// awaitRelease waits for a canceled run to close, and fails if something of it would not go.
func (a *app) awaitRelease(ctx context.Context, handle *starter.Run, f format) error {
	final, err := a.follower().Changes(ctx, handle)
	if ctx.Err() != nil {
		a.print.Warnf("stopped waiting; the run is still being canceled")
	}
	if err != nil {
		return err
	}
	a.print.Outcome(final, time.Now())
	if err := a.printIfJSON(final, f); err != nil {
		return err
	}
	if final.Teardown.State == run.TeardownIncomplete {
		return exit.QuietError(exit.Unable)
	}
	return nil
}
