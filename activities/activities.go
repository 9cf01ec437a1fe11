// Package activities holds the steps of a run that touch the world: Submit, Await, Capture,
// Teardown and Record. Each may run more than once, and twice at the same time.
//
// It is package worker's to use. Its types are made of internal ones, so nothing else can.
package activities

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/runtender/runtender/internal/steps"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const (
	// margin ends an activity's requests before its timeout lets another attempt begin.
	margin        = 5 * time.Second
	pulseInterval = 4 * time.Second
	// lastChance is the least time that a worker gives a step that it has taken over.
	lastChance = 10 * time.Second
)

// Register adds the activities to the workers of a task queue and of its await queue.
func Register(main, await worker.ActivityRegistry, with steps.Services) {
	a := &activities{with}
	for name, step := range map[string]any{wire.Submit: a.submit, wire.Capture: a.capture, wire.Teardown: a.teardown, wire.Record: a.record} {
		main.RegisterActivityWithOptions(step, activity.RegisterOptions{Name: name})
	}
	await.RegisterActivityWithOptions(a.await, activity.RegisterOptions{Name: wire.Await})
}

type activities struct{ steps.Services }

// bound ends ctx while this attempt still has the step to itself.
func bound(ctx context.Context, lease wire.Lease) (context.Context, context.CancelFunc) {
	if !lease.NotAfter.IsZero() {
		return context.WithDeadline(ctx, lease.NotAfter)
	}
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-margin))
	}
	return context.WithCancel(ctx)
}

// resume returns when a step first began, on any worker, and when its timeout is up; zero is never.
// The step must heartbeat a text and then that beginning.
func resume(ctx context.Context, timeout run.Duration) (began, deadline time.Time) {
	began, least := time.Now(), time.Duration(0)
	var said string
	if activity.HasHeartbeatDetails(ctx) && activity.GetHeartbeatDetails(ctx, &said, &began) == nil {
		least = lastChance
	}
	if timeout > 0 {
		deadline = time.Now().Add(max(least, time.Until(began.Add(time.Duration(timeout)))))
	}
	return began, deadline
}

// untilStopped ends ctx when the worker stops, so that another takes over at once rather than
// after a heartbeat timeout.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	stop := activity.GetWorkerStopChannel(ctx)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// handOver is the error of an activity whose context ended. That never means "delete".
func handOver() error {
	return temporal.NewApplicationErrorWithOptions("this worker let go of the run; another will take it up", "HandOver",
		temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond, Category: temporal.ApplicationErrorCategoryBenign})
}

// pulse heartbeats on a timer, so that a step that waits on a request is not taken for dead.
type pulse struct {
	mu      sync.Mutex
	details []any
	timer   *time.Timer
}

func startPulse(ctx context.Context, details ...any) *pulse {
	p := &pulse{details: details}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(pulseInterval, func() {
		p.mu.Lock()
		details, stopped := p.details, p.timer == nil
		if !stopped {
			p.timer.Reset(pulseInterval)
		}
		p.mu.Unlock()
		if !stopped {
			activity.RecordHeartbeat(ctx, details...)
		}
	})
	return p
}

// say sets the details of the next heartbeats. The first is for a person to read.
func (p *pulse) say(details ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.details = details
}

func (p *pulse) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer.Stop()
	p.timer = nil
}

func (a *activities) logFor(ref wire.Ref) *slog.Logger {
	return a.Log.With("run", ref.RunID, "namespace", ref.Namespace, "workload", ref.Name)
}
