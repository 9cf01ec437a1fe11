// Package steps joins the activities to the packages that do their work. It exists so that the
// public package activities can take them without making them public.
package steps

import (
	"github.com/runtender/runtender/internal/closeout"
	"github.com/runtender/runtender/internal/items"
	"github.com/runtender/runtender/internal/registry"
	"github.com/runtender/runtender/internal/submit"
	"github.com/runtender/runtender/internal/tracker"
	"github.com/runtender/runtender/internal/watch"
	"github.com/runtender/runtender/internal/webhook"
)

// Services has one member for each part of a run's life.
type Services struct {
	Submitter *submit.Submitter
	Tracker   *tracker.Tracker
	Watches   *watch.Watches
	Closer    *closeout.Closer
	Temporal  *registry.Registry
	Webhooks  *webhook.Sender
	Sweeps    *items.Service
}
