package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/internal/exit"
	"github.com/runtender/runtender/internal/locate"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status (RUN | SWEEP)",
		Short: "Show how a run stands, and why",
		Long: `Show a run's phase and its cause, then its timeline, attempts and pods. It needs
no worker and no Kubernetes credentials, and exits 0 whatever the outcome.

Of a sweep it shows the counts and a table of the items, which -o csv writes
for a spreadsheet.

` + selectorHelp,
		Example: `  runtender status train-k3x9q2m7ab
  runtender status train --latest -o json | jq -r .reason
  runtender status train-sweep-k3x9q2m7ab --sort-by loss -o csv > trials.csv`,
		Args: oneRun,
	}
	sel, output, sortBy := a.selectorFlags(cmd), outputFlag(cmd, string(formatCSV)), sortFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		status, err := a.locator().Status(cmd.Context(), sel.query(args[0]))
		switch sweep := locate.AsSweep(err); {
		case sweep != nil:
			return a.sweepStatus(cmd.Context(), sweep, *sortBy, *output)
		case err != nil:
			return err
		case *output == formatCSV || *sortBy != "":
			return exit.Usagef("-o csv and --sort-by are for a sweep, and %s is a run", status.WorkflowID)
		case *output == formatJSON:
			return a.print.JSON(status)
		default:
			a.print.Describe(status, time.Now())
			return nil
		}
	}
	return cmd
}
