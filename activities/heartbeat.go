package activities

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
)

const heartbeatInterval = 4 * time.Second

// heartbeat beats on a timer, so that a step that waits on a request is not taken for dead.
// It needs no goroutine between beats.
type heartbeat struct {
	mu      sync.Mutex
	details []any
	timer   *time.Timer
	stopped bool
}

func startHeartbeat(ctx context.Context, details ...any) *heartbeat {
	h := &heartbeat{details: details}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.timer = time.AfterFunc(heartbeatInterval, func() {
		if details, due := h.next(); due {
			activity.RecordHeartbeat(ctx, details...)
			h.schedule()
		}
	})
	return h
}

// next returns what to send now.
func (h *heartbeat) next() (details []any, due bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.details, !h.stopped
}

// schedule comes after a beat, so that beats do not pile up behind a codec that is down.
func (h *heartbeat) schedule() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.stopped {
		h.timer.Reset(heartbeatInterval)
	}
}

// set gives the details of the next beats. The first is for a person to read.
func (h *heartbeat) set(details ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.details = details
}

func (h *heartbeat) stop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.timer.Stop()
	h.stopped = true
}
