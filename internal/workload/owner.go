package workload

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Owns reports whether an object is the run's: it has the owner token, or the workload controls it.
// Labels prove nothing, since anyone may copy them.
func Owns(ref wire.Ref, object metav1.Object) bool {
	controller := metav1.GetControllerOfNoCopy(object)
	return hasToken(ref, object) || controller != nil && ref.UID != "" && string(controller.UID) == ref.UID
}

func hasToken(ref wire.Ref, object metav1.Object) bool {
	return ref.Owner != "" && object.GetAnnotations()[wire.AnnotationOwner] == ref.Owner
}

// isWorkload tells the attempt's workload from another object that has taken its name.
func isWorkload(ref wire.Ref, object metav1.Object) bool {
	if ref.UID != "" {
		return string(object.GetUID()) == ref.UID
	}
	return hasToken(ref, object)
}

// ownsPod leaves out the pods of other attempts, and those of a copy of the workload, which
// have the token from their template but another controller.
func ownsPod(ref wire.Ref, pod *corev1.Pod) bool {
	if !Owns(ref, pod) || pod.Labels[run.LabelAttempt] != strconv.Itoa(ref.Attempt) {
		return false
	}
	switch controller := metav1.GetControllerOfNoCopy(pod); {
	case controller == nil:
		return true
	case controller.Kind == cluster.RayCluster.Name:
		return isClusterName(ref, controller.Name)
	case ref.Kind == run.KindJob && ref.UID != "":
		return string(controller.UID) == ref.UID
	default:
		return controller.Name == ref.Name
	}
}

// isClusterName reports whether KubeRay could have given this name to one of the attempt's clusters.
func isClusterName(ref wire.Ref, name string) bool {
	suffix, ok := strings.CutPrefix(name, ref.Name+"-")
	return ok && !strings.Contains(strings.TrimPrefix(suffix, "raycluster-"), "-")
}

// MadeFor reports whether an object is the run's, or was made by KubeRay for one of its clusters.
func MadeFor(ref wire.Ref, object metav1.Object) bool {
	controller := metav1.GetControllerOfNoCopy(object)
	return Owns(ref, object) || controller != nil && controller.Kind == cluster.RayCluster.Name && isClusterName(ref, controller.Name)
}
