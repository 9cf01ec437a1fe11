package kind

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/object"
	"github.com/runtender/runtender/internal/wire"
)

// Warnings finds the warning events by the UID of their subject.
var Warnings = object.Source[corev1.Event]{Type: object.Event, Fields: "type=Warning", Context: true}

var (
	pulls = object.Source[corev1.Event]{Type: object.Event, Fields: "reason=Pulling", Context: true}
	nodes = object.Source[corev1.Node]{Type: object.Node, Context: true}
)

// Surround reads what explains the pods and their controllers. It reads only what their state
// calls for, so a healthy run starts no watch of nodes. What cannot be read is left out.
func Surround(ctx context.Context, r object.Reader, k Objects, ref wire.Ref, pods []*corev1.Pod, controllers ...metav1.Object) diagnose.Surroundings {
	s := diagnose.Surroundings{
		Pods:     pods,
		Departed: onlyOwn(k, ref, r.Departed(Pods, ref.Namespace, ref.RunID)),
		Events:   map[types.UID][]*corev1.Event{},
	}
	addEvents := func(from object.Source[corev1.Event], subject metav1.Object) {
		if events, _ := from.List(ctx, r, ref.Namespace, string(subject.GetUID())); len(events) > 0 {
			s.Events[subject.GetUID()] = append(s.Events[subject.GetUID()], events...)
		}
	}
	for _, controller := range controllers {
		addEvents(Warnings, controller)
	}
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodPending || pod.Spec.NodeName == "" {
			continue
		}
		addEvents(Warnings, pod)
		if len(s.Events[pod.UID]) > 0 {
			addEvents(pulls, pod)
		}
	}
	if slices.ContainsFunc(pods, diagnose.Unplaced) {
		s.Nodes, _ = nodes.List(ctx, r, metav1.NamespaceAll, object.Everything)
	}
	return s
}
