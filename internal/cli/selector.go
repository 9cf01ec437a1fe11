package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/internal/store"
	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

// selectorHelp ends the help of every command that takes a RUN.
const selectorHelp = `RUN is a workflow ID, a workload name, a run ID or a logical name. If it
matches several runs they are listed, and --latest takes the newest.`

// selection holds the flags that narrow a selector.
type selection struct {
	namespace string
	latest    bool
}

// selectorFlags gives a command that takes a RUN its flags --latest and -n, and its completion.
func (a *app) selectorFlags(cmd *cobra.Command) *selection {
	s := a.latestFlag(cmd)
	cmd.Flags().StringVarP(&s.namespace, "namespace", "n", "", "look only in this Kubernetes namespace")
	return s
}

// latestFlag is selectorFlags for a command that has its own use for -n.
func (a *app) latestFlag(cmd *cobra.Command) *selection {
	s := &selection{}
	cmd.Flags().BoolVar(&s.latest, "latest", false, "take the newest of several matching runs")
	cmd.ValidArgsFunction = a.completeRuns
	return s
}

// oneRun accepts exactly one argument, the selector.
func oneRun(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return usagef("%s takes one run: a workflow ID, a workload name, a run ID or a logical name", cmd.Name())
	}
	return nil
}

// resolve returns the whole, current status of the run that a selector names, live or long gone.
func (a *app) resolve(ctx context.Context, selector string, s *selection) (run.Status, error) {
	handle, status, err := a.find(ctx, selector, s)
	if err != nil || handle == nil {
		return status, err
	}
	if status, err = handle.Status(ctx); err != nil {
		return run.Status{}, err
	}
	return a.withRecord(ctx, status), nil
}

// find returns a handle on a run and its snapshot or, if Temporal has forgotten the run, no
// handle and its stored record.
func (a *app) find(ctx context.Context, selector string, s *selection) (*starter.Run, run.Status, error) {
	runs, err := a.runs(ctx)
	if err != nil {
		return nil, run.Status{}, err
	}
	handle, err := runs.Find(ctx, selector, starter.FindOptions{Namespace: s.namespace, Latest: s.latest})
	if err == nil {
		return handle, handle.Snapshot(), nil
	}
	if ambiguous, ok := errors.AsType[*starter.AmbiguousError](err); ok {
		return nil, run.Status{}, ambiguity(selector, ambiguous.Matches)
	}
	if _, missing := errors.AsType[*starter.NotFoundError](err); !missing {
		return nil, run.Status{}, err
	}
	switch records, storeErr := a.findRecords(ctx, selector, s.namespace); {
	case storeErr != nil:
		return nil, run.Status{}, fmt.Errorf("run %q is not in Temporal, and the store could not be asked: %w", selector, storeErr)
	case len(records) == 0:
		return nil, run.Status{}, withHint(err, "see the runs with: runtender list")
	case len(records) > 1 && !s.latest:
		return nil, run.Status{}, ambiguity(selector, records)
	default:
		return nil, records[0], nil
	}
}

func (a *app) findRecords(ctx context.Context, selector, namespace string) ([]run.Status, error) {
	records, err := a.store()
	if records == nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	found, err := records.Find(ctx, selector)
	return slices.DeleteFunc(found, func(s run.Status) bool { return namespace != "" && s.Namespace != namespace }), err
}

// withRecord brings a finished run up to date with what became of it after its workflow closed.
func (a *app) withRecord(ctx context.Context, status run.Status) run.Status {
	if !status.Phase.Final() || status.Teardown.State == run.TeardownDeleted || status.Owner == "" {
		return status
	}
	var record run.Status
	records, err := a.store()
	if records != nil {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		record, err = records.Record(ctx, status.ID, status.Owner)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		a.warnf("the store could not be read, so teardown is shown as it was at the run's close: %v", err)
	}
	if record.Phase.Final() {
		status.Teardown = record.Teardown
		if len(status.LogTail) == 0 && status.Logs == "" {
			status.LogTail, status.Logs = record.LogTail, record.Logs
		}
	}
	return status
}

func ambiguity(selector string, matches []run.Status) error {
	const shown = 10
	var table strings.Builder
	writeRuns(&table, matches[:min(len(matches), shown)], time.Now())
	return fmt.Errorf("%q matches several runs; name one, or pass --latest\n%s", selector, &table)
}

// completeRuns offers the newest runs to the shell.
func (a *app) completeRuns(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	const newest = 100
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	a.applyEnvironment()
	ctx, cancel := context.WithTimeout(cmd.Context(), requestTimeout)
	defer cancel()
	var offers []cobra.Completion
	if runs, err := a.runs(ctx); err == nil {
		for s, err := range runs.List(ctx, starter.Filter{}) {
			if err != nil || len(offers) == newest {
				break
			}
			if strings.HasPrefix(s.WorkflowID, prefix) {
				offers = append(offers, cobra.CompletionWithDesc(escapeLine(s.WorkflowID), escapeLine(string(s.Phase))))
			}
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
