package workload

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/kind"
	"github.com/runtender/runtender/internal/kind/all"
	"github.com/runtender/runtender/internal/object"
	"github.com/runtender/runtender/internal/wire"
)

// Successor is for an attempt whose workload does not exist. It returns the number of the attempt
// that the run has in its place, or 0: the latest that is later than this one or has not finished.
// Only a reset of the workflow leaves its history that far behind the cluster.
func Successor(ctx context.Context, r object.Reader, ref wire.Ref) (int, error) {
	k, err := all.Named(ref.Kind)
	if err != nil {
		return 0, err
	}
	workloads, err := object.ListAll(ctx, r, k.Info().Workloads, ref.Namespace)
	if object.AnswerOf(err) == object.Absent { // the kind is not installed
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	successor := 0
	for _, workload := range workloads {
		other := refOf(workload, ref.Kind)
		other.UID = string(workload.GetUID())
		if other.Owner != ref.Owner || other.Name != workload.GetName() || other.UID == ref.UID || workload.Deleting() {
			continue
		}
		seen, err := k.Gather(ctx, r, other, wire.Memory{})
		if err != nil {
			return 0, err
		}
		if other.Attempt >= ref.Attempt || seen.Found && !seen.Reading.Finished() {
			successor = max(successor, other.Attempt)
		}
	}
	return successor, nil
}

// HasActivePods reports whether a pod of any attempt of the run may still run.
func HasActivePods(ctx context.Context, r object.Reader, ref wire.Ref) (bool, error) {
	pods, err := kind.Pods.List(ctx, r, ref.Namespace, ref.RunID)
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Annotations[wire.AnnotationOwner] == ref.Owner && diagnose.Active(pod)
	}), err
}
