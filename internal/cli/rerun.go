package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/internal/exit"
)

func (a *app) rerunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rerun RUN [flags] [-- COMMAND [ARG...]]",
		Short: "Start a new run from an earlier run's input",
		Long: `Start a new run with the manifest and settings of an earlier one, which Temporal
must still retain. The flags are those of run, and override what it had.

` + selectorHelp,
		Example: `  runtender rerun train-k3x9q2m7ab
  runtender rerun train --latest --env LEARNING_RATE=0.001 --retries 2`,
		Args: func(cmd *cobra.Command, args []string) error {
			own, _ := splitAtDash(cmd, args)
			return oneRun(cmd, own)
		},
	}
	sel, l := a.latestFlag(cmd), newLaunch(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		earlier, status, err := a.locator().Find(ctx, sel.query(args[0]))
		if err != nil {
			return err
		}
		if earlier == nil {
			return exit.WithHint(fmt.Errorf("only the record of run %s was found: Temporal no longer retains its input, or has it on another task queue", status.WorkflowID),
				"name that queue with --task-queue, or run the manifest again with: runtender run FILE")
		}
		spec, err := earlier.Spec(ctx)
		if err != nil {
			return fmt.Errorf("the input of run %s: %w", status.WorkflowID, err)
		}
		spec.ID = ""
		_, command := splitAtDash(cmd, args)
		return a.launch(ctx, l, spec, "the manifest of "+status.WorkflowID, command)
	}
	return cmd
}
