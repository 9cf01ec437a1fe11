package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// limitRangerAnnotation lists the requests and limits that a pod got from a LimitRange.
const limitRangerAnnotation = "kubernetes.io/limit-ranger"

// ranOutOfMemory completes the cause of an exit with the limit that was hit, which is what a retry must raise.
func (s Surroundings) ranOutOfMemory(pod *corev1.Pod, who string, cause wire.Cause) wire.Cause {
	container := cause.Container.Name
	resources := specOf(pod, container).Resources
	victim := who
	if *cause.ExitCode != exitKilled {
		victim = "a process in " + who
	}
	cause.Reason = run.ReasonOOMKilled
	cause.Hint = "raise the limit, or pass --retries 2 --retry-on OOMKilled --memory-factor 2"
	cause.Killed.Template = wire.GroupContainer(s.group(pod), container)
	switch limit := resources.Limits.Memory(); {
	case !limit.IsZero():
		cause.Message = fmt.Sprintf("%s was killed at its %s memory limit", victim, limit)
		cause.Killed.Bytes = limit.Value()
		if limitIsDefault(pod, container) {
			cause.Killed.Template = wire.DefaultedLimit(s.group(pod), container)
		}
	case pod.Spec.Resources != nil && !pod.Spec.Resources.Limits.Memory().IsZero():
		limit = pod.Spec.Resources.Limits.Memory()
		cause.Message = fmt.Sprintf("%s was killed at the pod's %s memory limit", victim, limit)
		cause.Killed = wire.Killed{Template: wire.PodLimit(s.group(pod)), Bytes: limit.Value()}
	default:
		cause.Message = victim + " was killed when its node ran out of memory"
		cause.Hint = "request the memory that it needs"
		cause.Killed.Bytes = resources.Requests.Memory().Value()
	}
	return cause
}

// limitIsDefault reads an annotation such as "LimitRanger plugin set: cpu request for container a; cpu, memory limit for container a".
func limitIsDefault(pod *corev1.Pod, container string) bool {
	return slices.ContainsFunc(strings.Split(pod.Annotations[limitRangerAnnotation], ";"), func(part string) bool {
		resources, whose, _ := strings.Cut(part, " limit for ")
		return strings.Contains(resources, "memory") && strings.HasSuffix(whose, "container "+container)
	})
}

// WithMemoryCeiling adds to the cause of an OOM kill how far the namespace's LimitRanges let that memory grow.
func WithMemoryCeiling(cause wire.Cause, pod *corev1.Pod, ranges []*corev1.LimitRange) wire.Cause {
	killed := &cause.Killed
	ownLimit := specOf(pod, cause.Container.Name).Resources.Limits[corev1.ResourceMemory]
	podLimit := resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})[corev1.ResourceMemory]
	for _, limitRange := range ranges {
		for _, item := range limitRange.Spec.Limits {
			most := item.Max.Memory().Value()
			switch {
			case most == 0:
				continue
			case item.Type == corev1.LimitTypePod:
				most -= podLimit.Value() - killed.Bytes // which the other containers have
			case item.Type != corev1.LimitTypeContainer || ownLimit.IsZero():
				continue
			}
			most = max(most, killed.Bytes)
			killed.Max = min(cmp.Or(killed.Max, most), most)
			if most == killed.Bytes {
				cause.Hint = fmt.Sprintf("LimitRange %s allows no more; use less memory, or have it raised", limitRange.Name)
			}
		}
	}
	return cause
}
