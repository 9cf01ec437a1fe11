package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/internal/logs"
	"github.com/runtender/runtender/internal/store"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

// logsRequest is what the flags of logs ask for.
type logsRequest struct {
	follow    bool
	attempt   int // 0 is the latest
	container string
	view      logs.ViewOptions
}

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs RUN",
		Short: "Print a run's logs, live or long gone",
		Long: `Print the logs of all of a run's containers. They come from the pods while
those exist, from the store, and failing both from the tail in the run's status.

Lines start with [pod/container] when there are several containers. The log of
a Ray job that no container prints is shown as the container "driver".

` + selectorHelp,
		Example: `  runtender logs -f train-k3x9q2m7ab
  runtender logs train --latest --container main --tail 50
  runtender logs train-k3x9q2m7ab --attempt 1 > first-attempt.log`,
		Args: oneRun,
	}
	var request logsRequest
	sel, flags := a.selectorFlags(cmd), cmd.Flags()
	flags.BoolVarP(&request.follow, "follow", "f", false, "go on printing until the run is over")
	flags.IntVar(&request.attempt, "attempt", 0, "show this attempt, counted from 1 (default the latest, and with -f those that follow)")
	flags.StringVarP(&request.container, "container", "c", "", "show only containers with this `NAME`")
	tail := flags.Int64("tail", -1, "show only the last `N` lines of each log; -1 shows all")
	prefix := flags.Bool("prefix", false, "start lines with [pod/container] (default true when there are several containers)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case flags.Changed("attempt") && request.attempt < 1:
			return usagef("--attempt: attempts are counted from 1")
		case *tail < -1:
			return usagef("--tail: %d is negative", *tail)
		case *tail >= 0:
			request.view.Lines = tail
		}
		if flags.Changed("prefix") {
			request.view.Prefix = prefix
		}
		if request.container != "" {
			request.view.Only = func(c wire.Container) bool { return c.Name == request.container }
		}
		request.view.Warn = func(message string) { a.warnf("%s", message) }

		ctx := cmd.Context()
		handle, status, err := a.find(ctx, args[0], sel)
		if err != nil {
			return err
		}
		if request.attempt > max(len(status.Attempts), 1) {
			return fmt.Errorf("run %s has no attempt %d: it has made %d", status.WorkflowID, request.attempt, len(status.Attempts))
		}
		return a.printLogs(ctx, handle, status, request)
	}
	return cmd
}

// printLogs shows the store's logs, then the pods', then whatever those two lacked. The handle is nil if the run is long gone.
func (a *app) printLogs(ctx context.Context, handle *starter.Run, status run.Status, request logsRequest) error {
	archive, err := a.logStore(status)
	if err != nil {
		return err
	}
	pods := a.podFinder()
	view := logs.NewViewer(ctx, pods.client(), forTerminal(a.out), request.view)
	showStored := func(attempt int, next logs.Sources) {
		if archive == nil || status.Owner == "" {
			return
		}
		if err := view.Stored(ctx, archive, wire.RefOf(status, attempt), next); err != nil && ctx.Err() == nil {
			a.warnf("going on without the store: %v", err)
			archive = nil
		}
	}

	first := cmp.Or(request.attempt, latestAttempt(status))
	sources, clusterErr := pods.find(ctx, status, first)
	showStored(first, sources)
	if request.follow && handle != nil && !attemptOver(status, request.attempt) {
		if clusterErr != nil {
			a.warnf("the pods cannot be read, so the logs may not show until the run is over: %v", clusterErr)
		}
		if status, err = pods.follow(ctx, handle, request.attempt, view.Follow); err != nil {
			return errors.Join(err, view.Close())
		}
		sources, clusterErr = pods.find(ctx, status, cmp.Or(request.attempt, latestAttempt(status)))
		if archive == nil && a.storeURL == "" {
			archive, _ = a.logStore(status) // only now does the status say where
		}
	}
	view.Read(ctx, status.Namespace, sources)
	if err := cmp.Or(view.Close(), ctx.Err()); err != nil {
		return fmt.Errorf("printing the logs: %w", err)
	}
	for attempt := first; attempt <= cmp.Or(request.attempt, latestAttempt(status)); attempt++ {
		showStored(attempt, logs.Sources{})
	}
	if err := a.printTails(ctx, view, handle, status, request); err != nil {
		return err
	}
	if isTerminal(a.out) {
		view.EndLine()
	}
	return a.explainLogs(view, status, request, archive != nil, clusterErr)
}

// printTails falls back on the status, which keeps the tails of the latest attempt alone.
func (a *app) printTails(ctx context.Context, view *logs.Viewer, handle *starter.Run, status run.Status, request logsRequest) (err error) {
	if !attemptOver(status, latestAttempt(status)) || request.attempt != 0 && request.attempt != latestAttempt(status) {
		return nil
	}
	if handle != nil && len(status.LogTail) == 0 { // a snapshot has none
		if status, err = handle.Status(ctx); err != nil {
			return err
		}
	}
	return view.Tails(status.LogTail)
}

// explainLogs says why there was nothing to show, or where there is more.
func (a *app) explainLogs(view *logs.Viewer, status run.Status, request logsRequest, hadStore bool, clusterErr error) error {
	if !hadStore && status.Logs != "" && a.storeURL == "" {
		a.stepf("the whole logs are in %s; to read them, pass the worker's --store", status.Logs)
	}
	attempt := cmp.Or(request.attempt, latestAttempt(status))
	over := attemptOver(status, attempt)
	switch {
	case view.Found() && !over && clusterErr != nil:
		a.warnf("the pods could not be read, so the latest lines are missing: %v", clusterErr)
	case view.Found():
	case request.container != "" && len(view.Containers()) > 0 && !slices.Contains(view.Containers(), request.container):
		return fmt.Errorf("run %s has no log of a container %q; it has %s", status.WorkflowID, request.container, strings.Join(view.Containers(), ", "))
	case !over && clusterErr != nil:
		return fmt.Errorf("reading the pods of %s: %w", status.WorkflowID, clusterErr)
	case !over && status.Phase == run.Running && len(view.Containers()) == 0:
		return withHint(fmt.Errorf("%s is running, but has no pod in this cluster", status.WorkflowID), "pass the --context of the worker's cluster")
	case !over:
		a.stepf("%s is %s and has no logs yet; pass -f to wait for them", status.WorkflowID, status.Phase)
	case attempt < len(status.Attempts) && !hadStore:
		return withHint(fmt.Errorf("the logs of attempt %d of %s are gone with its pods", attempt, status.WorkflowID),
			"to keep the logs of every attempt, give the worker a store with --store")
	default:
		a.stepf("%s left no logs", status.WorkflowID)
	}
	return nil
}

// logStore returns the store that was asked for, or else the folder of this machine that a run's logs are in, or nil.
func (a *app) logStore(status run.Status) (*store.Store, error) {
	folder, here := store.FolderOf(status.Logs)
	if a.storeURL != "" || !here {
		return a.store()
	}
	return store.Open(folder) // a folder needs no closing
}

// streamLogs prints the logs of a run's attempts as they come, and says nothing of what it cannot read.
// When the run has closed, finish prints the rest, from the final status if need be.
func (a *app) streamLogs(ctx context.Context, status run.Status, w io.Writer) (finish func(final run.Status)) {
	const drainTimeout = 10 * time.Second
	pods, ray := a.podFinder(), status.Kind == run.KindRayJob
	// Of a RayJob, only the job's own log is shown. Its containers are learned along the way.
	own := map[wire.Container]bool{}
	isOwn := func(c wire.Container) bool {
		return !ray || own[c] || c.Name == logs.DriverContainer || c.Name == "ray-job-submitter"
	}
	learn := func(s logs.Sources) logs.Sources {
		if s.Driver == nil && s.First.Name != "" && !isRayNode(s, s.First.Pod) {
			own[s.First] = true
		}
		return s
	}
	quiet := true
	view := logs.NewViewer(ctx, pods.client(), forTerminal(w), logs.ViewOptions{Only: isOwn, Warn: func(message string) {
		if !quiet {
			a.warnf("%s", message)
		}
	}})

	following, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if pods.err != nil {
			return
		}
		if handle, _, _ := a.find(following, status.WorkflowID, &selection{}); handle != nil {
			_, _ = pods.follow(following, handle, 0, func(namespace string, s logs.Sources) { view.Follow(namespace, learn(s)) })
		}
	}()

	return func(final run.Status) {
		stop()
		<-stopped
		if pods.reached {
			ctx, cancel := context.WithTimeout(ctx, drainTimeout)
			defer cancel()
			sources, _ := pods.find(ctx, final, latestAttempt(final))
			view.Read(ctx, final.Namespace, learn(sources))
		}
		_ = view.Close() // the outcome matters more than an output that has gone
		if final.Phase == run.Failed && len(final.LogTail) > 0 && !view.Found() {
			own[wire.Container{Pod: final.LogTail[0].Pod, Name: final.LogTail[0].Container}] = true // such as a head that crashed
		}
		quiet = false
		_ = view.Tails(final.LogTail)
		if isTerminal(w) {
			view.EndLine()
		}
	}
}

// isRayNode reports whether a pod is a head or worker.
func isRayNode(s logs.Sources, name string) bool {
	for _, pod := range s.Pods {
		if pod.Name == name {
			return pod.Labels["ray.io/node-type"] != ""
		}
	}
	return false
}

func latestAttempt(status run.Status) int { return max(len(status.Attempts), 1) }

// attemptOver reports whether an attempt has ended or, given 0, whether the run has.
func attemptOver(status run.Status, attempt int) bool {
	return status.Phase.Final() || attempt > 0 && attempt <= len(status.Attempts) && status.Attempts[attempt-1].Phase.Final()
}

// forTerminal returns a writer that escapes control sequences if w is a terminal. Anything else gets the exact bytes.
func forTerminal(w io.Writer) io.Writer {
	if isTerminal(w) {
		return escapingWriter{w}
	}
	return w
}

type escapingWriter struct{ io.Writer }

func (w escapingWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.Writer, escape(strings.ReplaceAll(string(p), "\r\n", "\n"))); err != nil {
		return 0, err
	}
	return len(p), nil
}
