package cli

import (
	"time"

	"github.com/spf13/cobra"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status RUN",
		Short: "Show how a run stands, and why",
		Long: `Show a run's phase and its cause, then its timeline, attempts and pods. It needs
no worker and no Kubernetes credentials, and exits 0 whatever the outcome.

` + selectorHelp,
		Example: `  runtender status train-k3x9q2m7ab
  runtender status train --latest -o json | jq -r .reason`,
		Args: oneRun,
	}
	sel, output := a.selectorFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		status, err := a.locator().Status(cmd.Context(), sel.query(args[0]))
		if err != nil {
			return err
		}
		if *output == formatJSON {
			return a.print.JSON(status)
		}
		a.print.Describe(status, time.Now())
		return nil
	}
	return cmd
}
