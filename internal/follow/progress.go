// Package follow shows a run as it goes: its progress, and its logs.
package follow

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

	"github.com/runtender/runtender/internal/connect"
	"github.com/runtender/runtender/internal/display"
	"github.com/runtender/runtender/internal/runstatus"
	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

const (
	// patience is how long a step may take before it is worth a line.
	patience = 1500 * time.Millisecond
	// healthInterval separates the later looks at Temporal and its workers during a wait.
	healthInterval = 15 * time.Second
)

// progress tells the story of one run on standard error.
type progress struct {
	Follower
	warned map[string]bool

	mu      sync.Mutex // Guards what follows, which the watchdog reads.
	last    run.Status
	changed time.Time
}

// Follower follows runs with the user's own credentials.
type Follower struct {
	Conn  *connect.Connections
	Print *display.Printer
}

// Run shows a run's progress until it closes or the user detaches. Its logs go to logsTo, unless that is nil.
func (f Follower) Run(ctx context.Context, handle *starter.Run, logsTo io.Writer) (run.Status, error) {
	var logStream *stream
	final, err := f.narrate(ctx, handle, run.Status{Phase: run.Pending}, func(s run.Status) bool {
		if logsTo != nil && logStream == nil && len(s.Attempts) > 0 && s.Namespace != "" {
			logStream = f.startStream(ctx, handle, s.Kind, logsTo)
		}
		return false
	})
	if errors.Is(err, context.Canceled) {
		f.Print.Warnf("detached; the run goes on\nfollow it:  runtender logs -f %[1]s\nstop it:    runtender cancel %[1]s", handle.Snapshot().WorkflowID)
	}
	if err == nil && logStream != nil {
		logStream.finish(ctx, final)
	}
	return final, err
}

// Changes shows what changes in a run from now on, until it closes.
func (f Follower) Changes(ctx context.Context, handle *starter.Run) (run.Status, error) {
	return f.Until(ctx, handle, func(run.Status) bool { return false })
}

// Until shows what changes in a run from now on, until it meets a condition or closes.
func (f Follower) Until(ctx context.Context, handle *starter.Run, met func(run.Status) bool) (run.Status, error) {
	return f.narrate(ctx, handle, handle.Snapshot(), met)
}

// narrate shows each change from the known status on, and tells enough of it, until that returns true or the run closes.
func (f Follower) narrate(ctx context.Context, handle *starter.Run, known run.Status, enough func(run.Status) bool) (run.Status, error) {
	p := &progress{Follower: f, warned: map[string]bool{}, last: known, changed: time.Now()}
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
		if enough(status) {
			break
		}
	}
	return p.last, nil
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
			p.Print.Warnf("%s", warning)
		}
	}
	sameProgress := runstatus.DescribeProgress(s.Progress) == runstatus.DescribeProgress(last.Progress)
	if s.Phase.Final() || s.Phase == last.Phase && s.Reason == last.Reason && s.Message == last.Message && sameProgress {
		return
	}
	if s.Reason == run.ReasonClusterUnreachable { // Leaving now would hide a run that may yet start.
		s.Hint = strings.TrimSpace(s.Hint + "\nit waits until its start timeout; to give up now: runtender cancel " + s.WorkflowID)
	}
	p.Print.Progress(s, time.Now())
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
			trouble, looked = p.WorkerTrouble(ctx), time.Now()
		}
		p.mu.Lock()
		s, quiet := p.last, time.Since(p.changed)
		p.mu.Unlock()

		news, say := trouble, p.Print.Warnf
		switch {
		case trouble != "":
		case s.Owner == "" && quiet > 3*patience: // Temporal goes on listing a dead worker for a while.
			news = fmt.Sprintf("no worker has taken the run yet; is one up on task queue %q?", p.Conn.TaskQueue)
		case s.Phase.Final() && s.Teardown.State == run.TeardownPending && quiet > patience:
			news, say = fmt.Sprintf("%s has ended (%s); waiting for its pods to go", s.WorkflowID, s.Reason), p.Print.Stepf
		}
		if news != "" && news != said && ctx.Err() == nil {
			said = news
			say("%s", news)
		}
	}
}

// WorkerTrouble says why runs cannot make progress, or returns "".
func (f Follower) WorkerTrouble(ctx context.Context) string {
	switch n, err := f.Conn.Pollers(ctx, f.Conn.TaskQueue, enumspb.TASK_QUEUE_TYPE_WORKFLOW); {
	case isOutage(err):
		return "Temporal does not answer; the run is not lost, and goes on when it is back"
	case err == nil && n == 0:
		return fmt.Sprintf("no worker is polling task queue %q, so the run waits for one\nstart one with: runtender worker", f.Conn.TaskQueue)
	}
	return ""
}

// isOutage reports whether Temporal failed to answer, as opposed to refusing.
func isOutage(err error) bool {
	_, unavailable := errors.AsType[*serviceerror.Unavailable](err)
	_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
	return unavailable || late || errors.Is(err, context.DeadlineExceeded)
}
