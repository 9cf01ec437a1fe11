package workload

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const kueueJobLabel = "kueue.x-k8s.io/job-uid"

var (
	pods     = cluster.Source[corev1.Pod]{Kind: cluster.Pod, Labels: run.LabelRunID, KeyLabel: run.LabelRunID}
	warnings = cluster.Source[corev1.Event]{Kind: cluster.Event, Fields: "type=Warning", Context: true}
	pulls    = cluster.Source[corev1.Event]{Kind: cluster.Event, Fields: "reason=Pulling", Context: true}
	nodes    = cluster.Source[corev1.Node]{Kind: cluster.Node, Context: true}

	admissions = []cluster.Source[diagnose.Admission]{
		{Kind: cluster.Workload, Labels: kueueJobLabel, KeyLabel: kueueJobLabel},
		{Kind: cluster.OldWorkload, Labels: kueueJobLabel, KeyLabel: kueueJobLabel},
	}
)

// Warm starts the watches that every run needs, and returns once they have their first lists.
// They run for as long as the view is open.
func Warm(ctx context.Context, view *cluster.View, namespace string) error {
	if _, err := jobs.List(ctx, view, namespace, cluster.Everything); err != nil {
		return err
	}
	if _, err := pods.List(ctx, view, namespace, cluster.Everything); err != nil {
		return err
	}
	_, err := warnings.List(ctx, view, namespace, cluster.Everything)
	return err
}

func ownPods(ctx context.Context, r cluster.Reader, ref wire.Ref) ([]*corev1.Pod, error) {
	all, err := pods.List(ctx, r, ref.Namespace, ref.RunID)
	return oldestFirst(onlyOwn(ref, all)), err
}

func onlyOwn(ref wire.Ref, all []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(all, func(pod *corev1.Pod) bool { return !ownsPod(ref, pod) })
}

func oldestFirst(list []*corev1.Pod) []*corev1.Pod {
	slices.SortFunc(list, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return list
}

// surround reads what explains the pods and their controllers. It reads only what their state
// calls for, so a healthy run starts no watch of nodes. What cannot be read is left out.
func surround(ctx context.Context, r cluster.Reader, ref wire.Ref, own []*corev1.Pod, controllers ...metav1.Object) diagnose.Surroundings {
	s := diagnose.Surroundings{
		Pods:     own,
		Departed: onlyOwn(ref, cluster.Departed(r, pods, ref.Namespace, ref.RunID)),
		Events:   map[types.UID][]*corev1.Event{},
	}
	read := func(from cluster.Source[corev1.Event], subject metav1.Object) bool {
		events, _ := from.List(ctx, r, ref.Namespace, string(subject.GetUID()))
		if len(events) > 0 {
			s.Events[subject.GetUID()] = append(s.Events[subject.GetUID()], events...)
		}
		return len(events) > 0
	}
	for _, controller := range controllers {
		read(warnings, controller)
	}
	for _, pod := range own {
		if pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != "" && read(warnings, pod) {
			read(pulls, pod)
		}
	}
	if slices.ContainsFunc(own, diagnose.Unplaced) {
		s.Nodes, _ = nodes.List(ctx, r, metav1.NamespaceAll, cluster.Everything)
	}
	return s
}

// Admissions returns the Kueue Workloads of an attempt, with the kind that serves them.
// There are none where Kueue is absent or may not be read.
func Admissions(ctx context.Context, r cluster.Reader, ref wire.Ref) ([]*diagnose.Admission, cluster.Kind, error) {
	for _, source := range admissions {
		found, err := source.List(ctx, r, ref.Namespace, ref.UID)
		if !cluster.Unavailable(err) {
			return found, source.Kind, err
		}
	}
	return nil, cluster.Kind{}, nil
}

func admission(ctx context.Context, r cluster.Reader, ref wire.Ref) (*diagnose.Admission, error) {
	found, _, err := Admissions(ctx, r, ref)
	if len(found) == 0 {
		return nil, err
	}
	return slices.MaxFunc(found, func(a, b *diagnose.Admission) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}), nil
}

// MadeByKueue tells the Workload that Kueue made for the attempt from a prebuilt one.
func MadeByKueue(ref wire.Ref, admission *diagnose.Admission) bool {
	return strings.HasPrefix(admission.Name, strings.ToLower(ref.Kind)+"-"+ref.Name+"-")
}
