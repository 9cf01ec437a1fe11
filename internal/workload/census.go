package workload

import (
	"context"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Trace is what the cluster alone tells of an attempt.
type Trace struct {
	Ref wire.Ref
	// Annotations are those of the workload, or else of something that outlived it.
	Annotations map[string]string
	// Orphaned is true when the workload has gone, or never came.
	Orphaned bool
	// Deleting is true when the workload has been deleted and has yet to go.
	Deleting  bool
	CreatedAt time.Time
}

// Census finds every attempt that has a workload, a RayCluster, a pod or a companion in a namespace.
// It skips the kinds that may not be read.
func Census(ctx context.Context, r cluster.Reader, namespace string) ([]Trace, error) {
	var objects []cluster.Object
	err := collect(ctx, r, namespace, &objects, jobs)
	if err == nil {
		err = collect(ctx, r, namespace, &objects, rayJobs)
	}
	if err == nil {
		err = collect(ctx, r, namespace, &objects, rayClusters)
	}
	if err == nil {
		err = collect(ctx, r, namespace, &objects, pods)
	}
	for _, kind := range []cluster.Kind{cluster.ConfigMap, cluster.Secret, cluster.Service, cluster.NetworkPolicy} {
		if err == nil {
			err = collect(ctx, r, namespace, &objects, cluster.Source[metav1.PartialObjectMetadata]{Kind: kind, Labels: run.LabelRunID})
		}
	}
	return trace(objects), err
}

func collect[T any, P interface {
	*T
	metav1.Object
}](ctx context.Context, r cluster.Reader, namespace string, into *[]cluster.Object, from cluster.Source[T]) error {
	found, err := from.List(ctx, r, namespace, cluster.Everything)
	for _, object := range found {
		*into = append(*into, cluster.Object{Kind: from.Kind, Object: P(object)})
	}
	if cluster.Unavailable(err) {
		return nil
	}
	return err
}

// trace groups objects by attempt. Workloads must come first.
func trace(objects []cluster.Object) []Trace {
	var traces []Trace
	index := map[[3]string]int{}
	for _, object := range objects {
		if object.Kind == cluster.Pod && metav1.GetControllerOfNoCopy(object) != nil {
			continue // it goes with its controller
		}
		ref, isWorkload := refOf(object), object.Kind == cluster.Job || object.Kind == cluster.RayJob
		// A copy of a workload has its annotations, but not its name.
		if ref.Owner == "" || ref.Name == "" || isWorkload && ref.Name != object.GetName() ||
			object.Kind == cluster.RayCluster && !isClusterName(ref, object.GetName()) {
			continue
		}
		key := [3]string{ref.Namespace, ref.Name, ref.Owner}
		at, known := index[key]
		if !known {
			at, index[key] = len(traces), len(traces)
			traces = append(traces, Trace{
				Ref: ref, Annotations: object.GetAnnotations(), CreatedAt: object.GetCreationTimestamp().Time,
				Orphaned: !isWorkload, Deleting: isWorkload && object.Deleting(),
			})
		}
		if !isWorkload && object.Kind != cluster.RayCluster && object.Kind != cluster.Pod {
			traces[at].Ref.Companions = append(traces[at].Ref.Companions, wire.Companion{Kind: object.Kind.Name, Name: object.GetName()})
		}
	}
	return traces
}

func refOf(object cluster.Object) wire.Ref {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	attempt, _ := strconv.Atoi(labels[run.LabelAttempt])
	keepFor, _ := time.ParseDuration(annotations[wire.AnnotationKeepFor])
	ref := wire.Ref{
		Kind: run.KindJob, Namespace: object.GetNamespace(), Name: annotations[wire.AnnotationWorkload],
		Logical: labels[run.LabelName], RunID: labels[run.LabelRunID], Attempt: attempt, Owner: annotations[wire.AnnotationOwner],
		Queued: true, KeepFor: run.Duration(keepFor),
	}
	switch object.Kind {
	case cluster.Job, cluster.RayJob:
		ref.Kind, ref.UID = object.Kind.Name, string(object.GetUID())
	case cluster.RayCluster:
		ref.Kind = run.KindRayJob
	case cluster.Pod:
		if labels[diagnose.RayClusterLabel] != "" {
			ref.Kind = run.KindRayJob
		}
	}
	return ref
}
