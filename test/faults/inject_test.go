//go:build e2e

package faults

import (
	"context"
	"errors"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/runtender/runtender/test/rig"
)

// A fault breaks one thing, and returns once it has landed and been mended.
type fault struct {
	name   string
	inject func(context.Context, blow) error
}

// blow is one use of a fault, with the choices that the seed made for it.
type blow struct {
	*world
	victim *replica
	lasts  time.Duration
	// release starts the runs that come with the fault. One of them takes every step, so a fault
	// that lies in wait for a request calls it once it is in place, and is sure to land.
	release func()
}

var faults = []fault{
	{"a worker is killed", signal(syscall.SIGKILL)},
	{"a worker is stopped", signal(syscall.SIGTERM)},
	{"a worker is frozen", freeze},
	{"a worker is frozen between creating a companion and its Job", freezeAfter(http.MethodPost, "configmaps")},
	{"a worker is killed after a companion's create", trap(http.MethodPost, "configmaps", killAfter)},
	{"a worker is killed after a Job's create", trap(http.MethodPost, "jobs", killAfter)},
	{"a worker is killed between capture and delete", trap(http.MethodDelete, "jobs", killBefore)},
	{"a worker is killed after a delete", trap(http.MethodDelete, "jobs", killAfter)},
	{"a worker is killed before the record", trap(http.MethodPost, "events", killBefore)},
	{"the reply to a create is lost", trap(http.MethodPost, "jobs", loseReply)},
	{"the reply to a patch is lost", trap(http.MethodPatch, "configmaps", loseReply)},
	{"the reply to a log read is lost", trap(http.MethodGet, "log", loseReply)},
	{"the reply to a delete is lost", trap(http.MethodDelete, "jobs", loseReply)},
	{"the API server is down", apiDown},
	{"the API server hangs", apiHangs},
	{"the API server throttles", apiThrottles},
	{"watches expire", watchesExpire},
	{"Temporal is killed", temporalDown},
	{"every worker is killed at once", killAll},
	{"a worker is killed between taking an Await and watching it", awaitTaken(killTaker)},
	{"an Await is delivered to nobody", awaitTaken(loseTask)},
	{"a worker is frozen until its run has been reclaimed", freezeUntilReclaimed},
	{"the completion of an Await is lost", loseCompletion},
	{"the store is down", storeDown},
}

var errInjected = errors.New("injected")

// midway starts the runs and lets them get some way, for a fault that needs no request to land.
func (b blow) midway(ctx context.Context) {
	b.release()
	rig.Sleep(ctx, stagger)
}

func signal(s syscall.Signal) func(context.Context, blow) error {
	return func(ctx context.Context, b blow) error {
		b.midway(ctx)
		if err := rig.Until(ctx, "a worker to signal", func() error {
			_, err := b.victim.current.Load().Get(ctx, "/healthz")
			return err
		}); err != nil {
			return err
		}
		return b.victim.end(ctx, s)
	}
}

func freeze(ctx context.Context, b blow) error {
	b.midway(ctx)
	defer b.victim.freeze()()
	rig.Sleep(ctx, b.lasts)
	return nil
}

func temporalDown(ctx context.Context, b blow) error {
	b.midway(ctx)
	return b.RestartTemporal(ctx, b.lasts)
}

// trap hands the next request of that kind to handle.
func trap(method, resource string, handle handler) func(context.Context, blow) error {
	return func(ctx context.Context, b blow) error {
		r := b.proxy.add(&rule{trap: true, match: func(c call) bool { return c.is(method, resource) }, handle: handle})
		b.release()
		return r.landed(ctx)
	}
}

func killBefore(c call, _ func() (*http.Response, error)) (*http.Response, error) {
	return nil, errors.Join(errInjected, c.worker.end(c.Context(), syscall.SIGKILL))
}

func killAfter(c call, forward func() (*http.Response, error)) (*http.Response, error) {
	_, _ = loseReply(c, forward)
	return killBefore(c, forward)
}

func loseReply(_ call, forward func() (*http.Response, error)) (*http.Response, error) {
	if response, err := forward(); err == nil {
		_ = response.Body.Close()
	}
	return nil, errInjected
}

// freezeAfter leaves a worker with a reply that it reads only when its work may have gone to the other.
func freezeAfter(method, resource string) func(context.Context, blow) error {
	return func(ctx context.Context, b blow) error {
		thawed := make(chan struct{})
		err := trap(method, resource, func(c call, forward func() (*http.Response, error)) (*http.Response, error) {
			response, err := forward()
			thaw := c.worker.freeze()
			time.AfterFunc(b.lasts, func() { thaw(); close(thawed) })
			return response, err
		})(ctx, b)
		if err == nil {
			<-thawed
		}
		return err
	}
}

// outage keeps a rule in force from its first request until the blow has lasted its time.
func (b blow) outage(ctx context.Context, r *rule) error {
	defer b.proxy.remove(b.proxy.add(r))
	b.release()
	err := r.landed(ctx)
	rig.Sleep(ctx, b.lasts)
	return err
}

func everything(call) bool { return true }

func apiDown(ctx context.Context, b blow) error {
	return b.outage(ctx, &rule{match: everything, handle: func(call, func() (*http.Response, error)) (*http.Response, error) {
		b.proxy.disconnect()
		return nil, errInjected
	}})
}

func apiThrottles(ctx context.Context, b blow) error {
	return b.outage(ctx, &rule{match: everything, handle: func(call, func() (*http.Response, error)) (*http.Response, error) {
		return refusal(http.StatusTooManyRequests, "TooManyRequests"), nil
	}})
}

// holdUntil keeps each call waiting, and sends it on when over closes if its worker still waits too.
func holdUntil(over <-chan struct{}) handler {
	return func(c call, forward func() (*http.Response, error)) (*http.Response, error) {
		select {
		case <-over:
			return forward()
		case <-c.Context().Done():
			return nil, errInjected
		}
	}
}

func apiHangs(ctx context.Context, b blow) error {
	over := make(chan struct{})
	defer close(over)
	b.proxy.stall.Lock()
	defer b.proxy.stall.Unlock()
	return b.outage(ctx, &rule{match: everything, handle: holdUntil(over)})
}

// watchesExpire ends the watches and keeps them from resuming while things change. It then makes
// them ask for a version so old that the API server itself answers 410 Gone.
func watchesExpire(ctx context.Context, b blow) error {
	over := make(chan struct{})
	defer close(over)
	r := &rule{
		match: func(c call) bool { return c.watches() && !c.URL.Query().Has("sendInitialEvents") },
		handle: func(c call, forward func() (*http.Response, error)) (*http.Response, error) {
			query := c.URL.Query()
			query.Set("resourceVersion", "1")
			c.URL.RawQuery = query.Encode()
			return holdUntil(over)(c, forward)
		},
	}
	defer b.proxy.remove(b.proxy.add(r))
	b.release()
	// A watch that ends within a second of its start is not resumed, so one try may not be enough.
	err := rig.Until(ctx, "a watch to resume", func() error {
		b.proxy.endWatches()
		try, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		return r.landed(try)
	})
	rig.Sleep(ctx, b.lasts)
	return err
}

// storeDown takes the store away until some time after a run has come to its record.
func storeDown(ctx context.Context, b blow) error {
	b.storeMu.Lock()
	defer b.storeMu.Unlock()
	if err := b.pointStore(os.DevNull); err != nil {
		return err
	}
	err := trap(http.MethodPost, "events", func(_ call, forward func() (*http.Response, error)) (*http.Response, error) {
		return forward()
	})(ctx, b)
	rig.Sleep(ctx, b.lasts)
	return errors.Join(err, b.pointStore(b.bucket()))
}
