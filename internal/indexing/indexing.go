// Package indexing lets a workflow ask its worker whether the search attributes are still registered.
// Temporal fails every task of a workflow that sets one that is not, so no step of its own can find out.
package indexing

import "go.temporal.io/sdk/workflow"

type key struct{}

// WithCheck gives a workflow the worker's latest knowledge.
func WithCheck(ctx workflow.Context, registered func() bool) workflow.Context {
	return workflow.WithValue(ctx, key{}, registered)
}

// Vanished differs from worker to worker, so a workflow must record what it makes of it.
func Vanished(ctx workflow.Context) bool {
	registered, ok := ctx.Value(key{}).(func() bool)
	return ok && !registered()
}
