package cli

import "github.com/spf13/cobra"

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
		status, err := a.resolve(cmd.Context(), args[0], sel)
		if err != nil {
			return err
		}
		return a.printStatus(status, *output)
	}
	return cmd
}
