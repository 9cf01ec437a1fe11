// Package teardown removes, or keeps, what an attempt made. The workflow, the reaper and the
// command line all go through it. It is idempotent, and sends no write for what is already done.
package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

const (
	firstPause = 100 * time.Millisecond
	lastPause  = 5 * time.Second
	// recheck is how long the watches are trusted to say that nothing has changed.
	recheck = 15 * time.Second
	// passTimeout bounds the time between a read and a write that rests on it.
	passTimeout  = 15 * time.Second
	maxRemaining = 20
)

// Run works towards in.Goal until it is reached or ctx ends. In the second case the result is
// Incomplete, names what remains, and comes with the last error, if there was one.
// progress is told what remains after each pass.
func Run(ctx context.Context, client *cluster.Client, in wire.TeardownInput, progress func(remaining []string)) (run.Teardown, error) {
	view := client.View()
	defer view.Close()
	t := &teardown{client: client, view: view, in: in, sent: map[types.UID]bool{}}
	remaining := []string{in.Ref.Kind + "/" + in.Ref.Name}
	var lastErr error
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, lastPause) {
		left, err := t.pass(ctx)
		if err == nil && len(left) == 0 {
			return t.result(), nil
		}
		if len(left) > 0 {
			remaining = abridge(left)
		}
		if ctx.Err() == nil || lastErr == nil {
			lastErr = err
		}
		progress(remaining)
		settled := err == nil && t.settle(ctx)
		if settled && t.trusting {
			return t.result(), nil
		}
		if t.trusting = false; !settled || pause > firstPause {
			sleep(ctx, pause)
		}
	}
	return run.Teardown{State: run.TeardownIncomplete, Remaining: remaining}, lastErr
}

type teardown struct {
	client *cluster.Client
	view   *cluster.View
	in     wire.TeardownInput
	// sent holds the objects whose delete the server has accepted.
	sent map[types.UID]bool
	// trusting is true while the watches may be believed: the workload has finished, so nothing
	// new can appear, and they have shown that they know it.
	trusting bool
	begun    bool
	// left names what a skipped teardown leaves that may still run.
	left []string
}

func (t *teardown) result() run.Teardown {
	result := run.Teardown{State: t.in.Goal, RetainUntil: t.in.RetainUntil, Remaining: abridge(t.left)}
	if t.in.Goal != run.TeardownSkipped {
		result.CompletedAt = time.Now().UTC()
	}
	return result
}

// pass takes every step that is due, whether or not the others fail, and names what has yet to go.
func (t *teardown) pass(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	inventory, readErr := t.take(ctx)
	if inventory.Workload != nil {
		t.in.Ref.UID = string(inventory.Workload.GetUID())
	}
	if t.in.Goal == run.TeardownSkipped {
		return nil, errors.Join(readErr, t.leave(ctx, inventory))
	}
	if readErr == nil && t.in.Goal != run.TeardownDeleted && (inventory.Workload == nil || inventory.Workload.Deleting()) {
		t.in.Goal, t.in.RetainUntil = run.TeardownDeleted, time.Time{} // nothing is left to keep
	}
	doomed, awaited := t.plan(inventory)
	errs := []error{readErr}
	for _, object := range doomed {
		errs = append(errs, t.delete(ctx, object))
	}
	if t.in.Goal == run.TeardownDeleted {
		others, err := t.deleteCompanions(ctx)
		awaited, errs = append(awaited, others...), append(errs, err)
		if inventory.Workload == nil && readErr == nil {
			others, err = t.releaseQuota(ctx)
			awaited, errs = append(awaited, others...), append(errs, err)
		}
	}
	err := errors.Join(errs...)
	if err == nil && len(awaited) == 0 && t.in.Goal != run.TeardownDeleted {
		err = t.retain(ctx, inventory)
	}
	return describe(awaited), err
}

func (t *teardown) take(ctx context.Context) (workload.Inventory, error) {
	if t.in.Absent {
		return workload.Inventory{}, nil
	}
	ref, first := t.in.Ref, !t.begun
	t.begun = true
	if first && t.in.Prompt && t.in.Goal == run.TeardownDeleted && len(ref.Companions) == 0 {
		inventory, err := workload.Take(ctx, t.view, ref)
		if t.trusting = err == nil && inventory.Workload != nil && !inventory.Workload.Deleting(); t.trusting {
			return inventory, nil
		}
	}
	return workload.Take(ctx, t.client.Live(), ref)
}

// settle waits until the watches show that another pass has work, or that all has gone,
// and reports whether it was the second.
func (t *teardown) settle(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, recheck)
	defer cancel()
	for !t.in.Absent {
		inventory, err := workload.Take(ctx, t.view, t.in.Ref)
		doomed, awaited := t.plan(inventory)
		if err != nil || len(doomed) > 0 {
			return false
		}
		if len(awaited) == 0 {
			break
		}
		sleep(ctx, time.Duration(len(awaited)/10)*time.Millisecond) // a large Job changes all the time
		select {
		case <-t.view.Changed():
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func describe(objects []cluster.Object) []string {
	var names []string
	for _, object := range objects {
		name := object.String()
		if finalizers := object.GetFinalizers(); object.Deleting() && len(finalizers) > 0 {
			name += fmt.Sprintf(" (finalizer %s)", finalizers[0])
		}
		names = append(names, name)
	}
	return names
}

func abridge(names []string) []string {
	if len(names) <= maxRemaining {
		return names
	}
	return append(slices.Clone(names[:maxRemaining-1]), fmt.Sprintf("%d more", len(names)-maxRemaining+1))
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
