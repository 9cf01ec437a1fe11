package workload

import (
	"context"
	"math"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

var jobs = cluster.Source[batchv1.Job]{Kind: cluster.Job, Labels: run.LabelRunID}

type job struct{}

func (job) get(ctx context.Context, r cluster.Reader, ref wire.Ref) (*batchv1.Job, error) {
	found, err := jobs.Get(ctx, r, ref.Namespace, ref.Name)
	if found == nil || !isWorkload(ref, found) {
		return nil, err
	}
	return found, nil
}

func (k job) observe(ctx context.Context, r cluster.Reader, ref wire.Ref, memory wire.Memory) (Observation, error) {
	// The Job is read first, so that the pods are at least as new as its verdict.
	found, err := k.get(ctx, r, ref)
	if err != nil {
		return Observation{}, err
	}
	own, err := ownPods(ctx, r, ref)
	if err != nil {
		return Observation{}, err
	}
	if found == nil {
		return Observation{Reading: diagnose.Job(nil, diagnose.Surroundings{Pods: own}, ref, memory), Pods: own}, nil
	}
	s := surround(ctx, r, ref, own, found)
	if found.Spec.Suspend != nil && *found.Spec.Suspend {
		ref.UID = string(found.UID)
		if s.Admission, err = admission(ctx, r, ref); err != nil {
			return Observation{}, err
		}
	}
	return Observation{Reading: diagnose.Job(found, s, ref, memory), Found: true, Pods: own}, nil
}

func (k job) inventory(ctx context.Context, r cluster.Reader, ref wire.Ref) (Inventory, error) {
	found, err := k.get(ctx, r, ref)
	if err != nil {
		return Inventory{}, err
	}
	inventory := Inventory{Expiry: jobExpiry}
	if found != nil {
		inventory.Workload = &cluster.Object{Kind: cluster.Job, Object: found}
	}
	inventory.Pods, err = ownPods(ctx, r, ref)
	return inventory, err
}

func jobExpiry(keepFor time.Duration) any {
	var ttl *int32
	if keepFor > 0 {
		ttl = new(int32(min(math.Ceil(keepFor.Seconds()), math.MaxInt32)))
	}
	return map[string]any{"ttlSecondsAfterFinished": ttl}
}
