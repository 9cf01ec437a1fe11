package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

const (
	// patience is how long a step may take before it is worth a line.
	patience = 1500 * time.Millisecond
	// pollerAge is the most that passes between two polls of a live worker, with room to spare.
	pollerAge = 90 * time.Second
	// healthInterval separates the later looks at Temporal and its workers during a wait.
	healthInterval = 15 * time.Second
)

// progress tells the story of one run on standard error.
type progress struct {
	app    *app
	warned map[string]bool

	mu      sync.Mutex // Guards what follows, which the watchdog reads.
	last    run.Status
	changed time.Time
}

// follow shows a run's progress, and its logs if asked to, until it closes or the user detaches.
func (a *app) follow(ctx context.Context, handle *starter.Run, logs bool, f format) (run.Status, error) {
	var finishLogs func(run.Status)
	final, err := a.narrate(ctx, handle, run.Status{Phase: run.Pending}, func(s run.Status) {
		if logs && finishLogs == nil && len(s.Attempts) > 0 && s.Namespace != "" {
			finishLogs = a.streamLogs(ctx, s, a.logStream(f))
		}
	})
	if errors.Is(err, context.Canceled) {
		a.warnf("detached; the run goes on\nfollow it:  runtender logs -f %[1]s\nstop it:    runtender cancel %[1]s", handle.Snapshot().WorkflowID)
	}
	if err == nil && finishLogs != nil {
		finishLogs(final)
	}
	return final, err
}

// narrate shows each change from the known status on, and tells changed of it, until the run closes.
func (a *app) narrate(ctx context.Context, handle *starter.Run, known run.Status, changed func(run.Status)) (run.Status, error) {
	p := &progress{app: a, warned: map[string]bool{}, last: known, changed: time.Now()}
	watchCtx, stopWatching := context.WithCancel(ctx)
	var watchdog sync.WaitGroup
	defer watchdog.Wait()
	defer stopWatching()
	watchdog.Go(func() { p.watch(watchCtx) })

	for status, err := range handle.Follow(ctx) {
		if err != nil {
			return run.Status{}, err
		}
		p.show(status)
		changed(status)
	}
	return p.last, nil
}

// logStream is where logs go: with -o json, standard output is the status alone.
func (a *app) logStream(f format) io.Writer {
	if f == formatJSON {
		return a.err
	}
	return a.out
}

// conclude reports a closed run, and returns its outcome as the command's own.
func (a *app) conclude(final run.Status, f format) error {
	if err := a.report(final, f); err != nil {
		return err
	}
	return exitWith(final)
}

// report says how a run ended and what is left of it.
func (a *app) report(final run.Status, f format) error {
	now := time.Now()
	a.headline(a.err, final, now)
	switch t := final.Teardown; {
	case len(t.Remaining) > 0:
		a.warnf("teardown: %s", teardownText(t, now))
	case t.State == run.TeardownRetained:
		a.stepf("%s %s is kept until %s; to remove it now: runtender delete %s",
			final.Kind, final.Workload, clock(t.RetainUntil, now), final.WorkflowID)
	}
	if f == formatJSON {
		return writeJSON(a.out, final)
	}
	return nil
}

// show prints what is new in a status. The outcome is left for the end, after the logs.
func (p *progress) show(s run.Status) {
	p.mu.Lock()
	last := p.last
	p.last, p.changed = s, time.Now()
	p.mu.Unlock()

	for _, warning := range s.Warnings {
		if !p.warned[warning] {
			p.warned[warning] = true
			p.app.warnf("%s", warning)
		}
	}
	if s.Phase.Final() || s.Phase == last.Phase && s.Reason == last.Reason && s.Message == last.Message {
		return
	}
	if s.Reason == run.ReasonClusterUnreachable { // Leaving now would hide a run that may yet start.
		s.Hint = strings.TrimSpace(s.Hint + "\nit waits until its start timeout; to give up now: runtender cancel " + s.WorkflowID)
	}
	p.app.headline(p.app.err, s, time.Now())
}

// watch explains a silence: no worker, no Temporal, or a teardown that takes its time.
func (p *progress) watch(ctx context.Context) {
	var said, trouble string
	var looked time.Time
	ticker := time.NewTicker(patience)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if trouble != "" || time.Since(looked) > healthInterval {
			trouble, looked = p.app.workerTrouble(ctx), time.Now()
		}
		p.mu.Lock()
		s, quiet := p.last, time.Since(p.changed)
		p.mu.Unlock()

		news, say := trouble, p.app.warnf
		switch {
		case trouble != "":
		case s.Owner == "" && quiet > 3*patience: // Temporal goes on listing a dead worker for a while.
			news = fmt.Sprintf("no worker has taken the run yet; is one up on task queue %q?", p.app.taskQueue)
		case s.Phase.Final() && s.Teardown.State == run.TeardownPending && quiet > patience:
			news, say = fmt.Sprintf("%s has ended (%s); waiting for its pods to go", s.WorkflowID, s.Reason), p.app.stepf
		}
		if news != "" && news != said && ctx.Err() == nil {
			said = news
			say("%s", news)
		}
	}
}

// workerTrouble says why runs cannot make progress, or returns "".
func (a *app) workerTrouble(ctx context.Context) string {
	switch n, err := a.pollers(ctx, a.taskQueue, enumspb.TASK_QUEUE_TYPE_WORKFLOW); {
	case isOutage(err):
		return "Temporal does not answer; the run is not lost, and goes on when it is back"
	case err == nil && n == 0:
		return fmt.Sprintf("no worker is polling task queue %q, so the run waits for one\nstart one with: runtender worker", a.taskQueue)
	}
	return ""
}

// pollers counts the workers that have lately polled a task queue.
func (a *app) pollers(ctx context.Context, queue string, kind enumspb.TaskQueueType) (int, error) {
	c, err := a.temporal(ctx)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.DescribeTaskQueue(ctx, queue, kind)
	if err != nil {
		return 0, fmt.Errorf("asking who polls task queue %q: %w", queue, err)
	}
	n := 0
	for _, poller := range response.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < pollerAge {
			n++
		}
	}
	return n, nil
}

// isOutage reports whether Temporal failed to answer, as opposed to refusing.
func isOutage(err error) bool {
	_, unavailable := errors.AsType[*serviceerror.Unavailable](err)
	_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
	return unavailable || late || errors.Is(err, context.DeadlineExceeded)
}
