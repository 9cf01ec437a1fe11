// Package steps says what the activities need of the world, and provides it from a real cluster.
package steps

import (
	"context"
	"log/slog"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/logs"
	"github.com/runtender/runtender/internal/metrics"
	"github.com/runtender/runtender/internal/secrets"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

//go:generate mockgen -source=services.go -destination=mocks/mocks.go -package=mocks

// Services is all that the activities use.
type Services struct {
	Cluster Cluster
	Logs    Logs
	// Store is nil where there is none.
	Store    Store
	Temporal Temporal
	Scope    Scope
	Metrics  *metrics.Metrics
	Log      *slog.Logger
}

// Scope is what a worker was given.
type Scope struct {
	// Namespaces starts with the default one.
	Namespaces    []string
	AllNamespaces bool
	// ServiceAccounts is empty where any may be used.
	ServiceAccounts []string
	// OwnedSecrets turns the Secret policy on.
	OwnedSecrets bool
}

// Cluster is Kubernetes.
type Cluster interface {
	Create(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, []string, error)
	Lookup(ctx context.Context, kind cluster.Kind, namespace, name string) (*cluster.Object, error)
	Patch(ctx context.Context, object cluster.Object, patch cluster.Patch) error
	// CheckSecrets applies the Secret policy to ref.Secrets and to the accounts' pull secrets.
	CheckSecrets(ctx context.Context, ref wire.Ref, accounts []string) (*secrets.Denial, error)
	Watch(ref wire.Ref) Watch
	// TearDown returns at the goal, or as Incomplete when ctx ends.
	TearDown(ctx context.Context, in wire.TeardownInput, progress func(remaining []string)) (run.Teardown, error)
	// Announce leaves a run's outcome as an Event, once however often it is called.
	Announce(ctx context.Context, status run.Status) error
}

// Watch follows one attempt. It belongs to one goroutine.
type Watch interface {
	// Look makes no request unless live is true.
	Look(ctx context.Context, memory wire.Memory, live bool) (workload.Observation, error)
	// CheckSecrets applies the Secret policy to the attempt and to its pods.
	CheckSecrets(ctx context.Context, seen workload.Observation, live bool) (*secrets.Denial, error)
	// Changed receives when another look may show something new.
	Changed() <-chan struct{}
	Close()
}

// Logs is a [logs.Keeper].
type Logs interface {
	Hold(ref wire.Ref) (release func())
	Observe(ref wire.Ref, sources logs.Sources)
	Kept(ref wire.Ref) []run.LogTail
	Tail(ctx context.Context, ref wire.Ref, sources logs.Sources) wire.Evidence
	Save(ctx context.Context, ref wire.Ref, sources logs.Sources) (location string, warnings []string)
	Forget(ref wire.Ref)
}

// Store keeps records.
type Store interface {
	PutRecord(ctx context.Context, status run.Status) error
}

// Temporal is what is known of the worker's Temporal namespace.
type Temporal interface {
	// ID is the namespace's ID, or nothing if the server will not say.
	ID() string
	// Searchable reports whether the search attributes are registered.
	Searchable() bool
}
