package cli

import (
	"context"
	"errors"
	"fmt"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/internal/manifest"
	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

// launch holds the flags that run and rerun share.
type launch struct {
	spec        *specFlags
	overrides   manifest.Overrides
	key, dryRun string
	detach      bool
	logs        bool
	output      *format
}

func newLaunch(cmd *cobra.Command) *launch {
	l, flags := &launch{}, cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&l.overrides.Image, "image", "", "`IMAGE` of the main container")
	flags.StringVar(&l.overrides.Workload, "workload", "", "`NAME` of the Job or RayJob to run, where the manifest has several")
	flags.StringVar(&l.key, "key", "", "join the run that has this `KEY`, open or closed, instead of starting another")
	flags.BoolVarP(&l.detach, "detach", "d", false, "print the run's workflow ID and return at once")
	flags.BoolVar(&l.logs, "logs", true, "show the run's logs")
	flags.StringVar(&l.dryRun, "dry-run", "", "start nothing; `MODE` client prints the objects, and server asks the API server about them")
	completeFlag(cmd, "dry-run", "client", "server")
	l.output = outputFlag(cmd)
	l.spec = newSpecFlags(cmd)
	return l
}

// launch applies the flags to a spec, starts the run and sees it through.
// Source names the manifest in errors.
func (a *app) launch(ctx context.Context, l *launch, spec run.Spec, source string, command []string) error {
	spec, err := l.complete(spec, source, command)
	if err != nil {
		return usageError(err)
	}
	// The starter checks this too, but only once Temporal answers, and cannot name the file.
	m, err := manifest.Load(spec, source)
	if err != nil {
		return usageError(err)
	}
	if l.dryRun != "" {
		return a.dryRun(ctx, m, l.dryRun, *l.output)
	}
	spec.SubmittedBy = a.userName()
	handle, err := a.start(ctx, spec, l.key)
	if err != nil {
		return err
	}
	if l.detach {
		return a.detach(ctx, handle, *l.output)
	}
	final, err := a.follow(ctx, handle, l.logs, *l.output)
	if err != nil {
		return err
	}
	return a.conclude(final, *l.output)
}

func (l *launch) complete(spec run.Spec, source string, command []string) (run.Spec, error) {
	if l.dryRun != "" && l.dryRun != "client" && l.dryRun != "server" {
		return run.Spec{}, fmt.Errorf("--dry-run: %q is not client or server", l.dryRun)
	}
	if l.key == "" && l.spec.set.Changed("key") { // Most likely an unset variable, and a duplicate run.
		return run.Spec{}, errors.New("--key is empty: give one, or leave the flag out")
	}
	l.spec.apply(&spec)
	overrides := l.overrides
	overrides.Command, overrides.MainContainer = command, spec.MainContainer
	text, err := manifest.Edit([]byte(spec.Manifest), source, overrides)
	if err != nil {
		return run.Spec{}, err
	}
	spec.Manifest = text
	if err := spec.Validate(); err != nil {
		return run.Spec{}, l.spec.blame(err)
	}
	return spec, nil
}

func (a *app) start(ctx context.Context, spec run.Spec, key string) (*starter.Run, error) {
	runs, err := a.runs(ctx)
	if err != nil {
		return nil, err
	}
	// An interrupt must not leave it unsaid whether there is a run.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 6*requestTimeout)
	defer cancel()
	handle, err := runs.Start(ctx, spec, starter.StartOptions{Key: key})
	if _, conflict := errors.AsType[*starter.ConflictError](err); conflict {
		return nil, withHint(err, "use another --key for a new run")
	}
	if err != nil {
		return nil, err
	}
	if id := handle.Snapshot().WorkflowID; handle.Joined() {
		a.stepf("joined %s, which has the same key", id)
	} else {
		a.stepf("started %s", id)
	}
	return handle, nil
}

// detach prints what a script needs to find the run again.
func (a *app) detach(ctx context.Context, handle *starter.Run, f format) error {
	status := handle.Snapshot()
	for _, warning := range status.Warnings {
		a.warnf("%s", warning)
	}
	if !status.Phase.Final() {
		if trouble := a.workerTrouble(ctx); trouble != "" {
			a.warnf("%s", trouble)
		}
	}
	if f == formatJSON {
		return writeJSON(a.out, status)
	}
	_, err := fmt.Fprintln(a.out, status.WorkflowID)
	return err
}

func (a *app) userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return a.env.get("USER")
}
