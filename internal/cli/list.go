package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/runtender/runtender/internal/display"
	"github.com/runtender/runtender/internal/exit"
	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List runs, newest first",
		Long: `List the runs of the task queue that Temporal retains, newest first. It needs no
worker and no Kubernetes credentials.`,
		Example: `  runtender list
  runtender list --name train --phase Failed
  runtender list -l team=vision --limit 0 -o json`,
		Args: cobra.NoArgs,
	}
	var filter starter.Filter
	flags, output := cmd.Flags(), outputFlag(cmd)
	flags.StringVar(&filter.Name, "name", "", "only runs with this logical `NAME`")
	flags.StringVarP(&filter.Namespace, "namespace", "n", "", "only runs in this Kubernetes `NAMESPACE`")
	phases := flags.StringSlice("phase", nil, "only runs in one of these `PHASES`, separated by commas")
	completeFlag(cmd, "phase", phaseNames()...)
	selector := flags.StringP("selector", "l", "", "only runs whose --label values match this `SELECTOR`, as for kubectl")
	sweep := flags.String("sweep", "", "only the runs of the sweep with this `ID` or workflow ID")
	limit := flags.Int("limit", 0, "show at most this `NUMBER` of runs; 0 for all (default 50 in a table, all in JSON)")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		wanted, err := labels.Parse(*selector)
		if err != nil {
			return exit.Usagef("--selector: %w", err)
		}
		if filter.Phases, err = parsePhases(*phases); err != nil {
			return err
		}
		if *limit < 0 {
			return exit.Usagef("--limit: %d is negative", *limit)
		}
		if !flags.Changed("limit") && *output == formatText {
			*limit = 50
		}
		if flags.Changed("sweep") {
			of, err := a.locator().FindSweep(cmd.Context(), *sweep)
			if err != nil {
				return err
			}
			filter.Sweep = cmp.Or(of.Known.ID, of.Known.WorkflowID) // It has no ID until a worker takes it.
			filter.Name = cmp.Or(filter.Name, of.Known.Name)
		}
		found, more := []run.Status{}, false
		for status, err := range a.locator().Matching(cmd.Context(), filter, wanted) {
			if err != nil {
				return err
			}
			if more = *limit > 0 && len(found) == *limit; more {
				break
			}
			found = append(found, status)
		}
		return a.printRuns(found, more, *output)
	}
	return cmd
}

func (a *app) printRuns(runs []run.Status, more bool, f format) error {
	if more {
		defer a.print.Stepf("these are the newest %d; for all, pass --limit 0", len(runs))
	}
	switch {
	case f == formatJSON:
		return a.print.JSON(runs)
	case len(runs) == 0:
		a.print.Stepf("no runs found on task queue %q", a.conn.TaskQueue)
	default:
		display.Runs(a.print.Out, runs, time.Now())
	}
	return nil
}

func phaseNames() []string {
	var names []string
	for _, phase := range []run.Phase{run.Pending, run.Queued, run.Starting, run.Running, run.Succeeded, run.Failed, run.Canceled} {
		names = append(names, string(phase))
	}
	return names
}

func parsePhases(given []string) ([]run.Phase, error) {
	var phases []run.Phase
	names := phaseNames()
	for _, text := range given {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, text) })
		if i < 0 {
			return nil, exit.Usagef("--phase: %q is not one of %s", text, strings.Join(names, ", "))
		}
		phases = append(phases, run.Phase(names[i]))
	}
	return phases, nil
}
