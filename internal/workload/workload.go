// Package workload knows which objects make up each kind of workload. Nothing above it asks
// which kind it has.
package workload

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// kind is one kind of workload. Both methods only read, and return only what the run owns.
type kind interface {
	observe(ctx context.Context, r cluster.Reader, ref wire.Ref, memory wire.Memory) (Observation, error)
	inventory(ctx context.Context, r cluster.Reader, ref wire.Ref) (Inventory, error)
}

func kindOf(ref wire.Ref) (kind, error) {
	switch ref.Kind {
	case run.KindJob:
		return job{}, nil
	case run.KindRayJob:
		return rayJob{}, nil
	default:
		return nil, fmt.Errorf("%q is not a kind of workload", ref.Kind)
	}
}

// Observation is one look at an attempt.
type Observation struct {
	Reading diagnose.Reading
	// Found is false if the reader did not have the workload.
	Found bool
	// Pods are all of the attempt's, the oldest first.
	Pods []*corev1.Pod
	// Main is the container whose log is the run's.
	Main wire.Container
	// Driver is set when a Ray job's log must come from the dashboard.
	Driver *wire.Driver
}

// Observe looks at an attempt for the first time.
func Observe(ctx context.Context, r cluster.Reader, ref wire.Ref) (Observation, error) {
	return ObserveAgain(ctx, r, ref, wire.Memory{})
}

// ObserveAgain looks at an attempt with what earlier looks remembered.
func ObserveAgain(ctx context.Context, r cluster.Reader, ref wire.Ref, memory wire.Memory) (Observation, error) {
	k, err := kindOf(ref)
	if err != nil {
		return Observation{}, err
	}
	seen, err := k.observe(ctx, r, ref, memory)
	seen.Main = seen.Reading.Main
	return seen, err
}

// Inventory is what exists of an attempt.
type Inventory struct {
	// Workload is nil if it has gone.
	Workload *cluster.Object
	// Compute is what its controller made to run it, other than pods. It goes even when the workload is kept.
	Compute []cluster.Object
	Pods    []*corev1.Pod
	// PodsFirst is true if the workload must not be deleted until its pods have gone.
	PodsFirst bool
	// Expiry returns a patch of the workload's spec that has its controller keep it for this long
	// after it finished, or for ever if that is zero. The patch may be nil.
	Expiry func(keepFor time.Duration) any
}

// Take lists what exists of an attempt.
func Take(ctx context.Context, r cluster.Reader, ref wire.Ref) (Inventory, error) {
	k, err := kindOf(ref)
	if err != nil {
		return Inventory{}, err
	}
	return k.inventory(ctx, r, ref)
}
