// Package starter starts, follows, cancels and lists runs over your own Temporal client.
//
// It needs no Kubernetes credentials and imports no Kubernetes client. A run that failed is a
// value, a [run.Status]; an error means that the request could not be carried out. Errors from
// Temporal are wrapped, so [errors.As] finds them as it does this package's own.
//
// To start a run from a workflow, use package workflows instead.
package starter

import (
	"cmp"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/runtender/runtender/run"
)

// Options configure a [Client]. The zero value is ready to use.
type Options struct {
	// TaskQueue is the queue of the workers, and so of one cluster. Default: "runtender".
	TaskQueue string
	// DataConverter must be that of the Temporal client, if it has its own. Default: the SDK's.
	DataConverter converter.DataConverter
}

// Client reaches the runs of one task queue. It is safe for concurrent use.
type Client struct {
	temporal  client.Client
	queue     string
	converter converter.DataConverter
}

// New returns a client that works through c, which stays the caller's to close.
func New(c client.Client, o Options) *Client {
	if o.DataConverter == nil {
		o.DataConverter = converter.GetDefaultDataConverter()
	}
	return &Client{temporal: c, queue: cmp.Or(o.TaskQueue, run.DefaultTaskQueue), converter: o.DataConverter}
}
