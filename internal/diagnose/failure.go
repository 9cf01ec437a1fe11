package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/runtender/runtender/internal/clip"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const (
	maxRemembered = 16
	exitKilled    = 137
	exitStopped   = 143
)

// HintDisrupted is the way out of any disruption.
const HintDisrupted = "run it again, or pass --retries to have that done for you"

// PodFailures returns how each pod failed, the earliest first, and the ones to remember because
// their pod may go or start again.
func (s Surroundings) PodFailures(remembered []wire.Failure) (all, remember []wire.Failure) {
	byPod := map[string]wire.Failure{}
	fleeting := map[string]bool{}
	for _, failure := range remembered {
		byPod[failure.UID] = failure
		fleeting[failure.UID] = true
	}
	for i, pod := range slices.Concat(s.Departed, s.Pods) {
		uid := string(pod.UID)
		gone := i < len(s.Departed)
		failure, failed := s.podFailure(pod, gone)
		if known, seen := byPod[uid]; failed && (!seen || saysMore(failure, known)) {
			byPod[uid] = failure
		}
		going := gone || pod.DeletionTimestamp != nil
		restarts := pod.Spec.RestartPolicy != corev1.RestartPolicyNever || Active(pod) && failure.Deaths > 1
		if going || restarts {
			fleeting[uid] = true
		}
	}
	all = slices.SortedFunc(maps.Values(byPod), func(a, b wire.Failure) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.UID, b.UID)) })
	remember = slices.DeleteFunc(slices.Clone(all), func(f wire.Failure) bool { return !fleeting[f.UID] })
	// One failure may have a controller delete a thousand pods; those go first.
	for len(remember) > maxRemembered {
		drop := max(0, slices.IndexFunc(remember, func(f wire.Failure) bool { return f.Deleted }))
		remember = slices.Delete(remember, drop, drop+1)
	}
	return all, remember
}

// saysMore reports whether a pod's newer failure should replace its known one.
// What happens to a pod once it is being deleted says less than what was seen before.
func saysMore(newer, known wire.Failure) bool {
	return !newer.Deleted && (!known.Deleted || newer.Reason == run.ReasonDisrupted)
}

func (s Surroundings) podFailure(pod *corev1.Pod, gone bool) (wire.Failure, bool) {
	if pod.Status.Phase == corev1.PodSucceeded && pod.DeletionTimestamp == nil {
		return wire.Failure{}, false
	}
	deletedAt := DeletionTime(pod)
	failure, crashed := s.containerFailure(pod, deletedAt)
	failure.Pod = pod.Name
	failure.UID = string(pod.UID)
	failure.Group = cmp.Or(pod.Annotations[batchv1.JobCompletionIndexAnnotation], s.group(pod))
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		failure.Controller = string(controller.UID)
	}

	disruption := condition(pod, corev1.DisruptionTarget)
	ending := gone || !Wanted(pod)
	crashedFirst := crashed && pod.Spec.RestartPolicy == corev1.RestartPolicyNever && failure.At.Before(disruption.LastTransitionTime.Time)
	verdict := wire.Cause{Reason: run.ReasonDisrupted, Hint: HintDisrupted}
	switch {
	case disruption.Status == corev1.ConditionTrue && ending && !crashedFirst:
		verdict.Message = fmt.Sprintf("pod %s %s: %s", pod.Name, disrupted(disruption.Reason), cmp.Or(disruption.Message, disruption.Reason))
		failure.At = disruption.LastTransitionTime.Time
	case pod.Status.Reason == "DeadlineExceeded":
		verdict = wire.Cause{
			Reason: run.ReasonDeadlineExceeded, Hint: "raise the pod template's activeDeadlineSeconds",
			Message: fmt.Sprintf("pod %s was still running at its own activeDeadlineSeconds", pod.Name),
		}
	case pod.Status.Reason != "" && ending:
		verdict.Message = fmt.Sprintf("node %s ended pod %s (%s): %s", pod.Spec.NodeName, pod.Name, pod.Status.Reason, pod.Status.Message)
	case crashed:
		return failure, true
	case (gone || !deletedAt.IsZero()) && !succeededBy(pod, deletedAt):
		verdict.Message = fmt.Sprintf("pod %s was deleted before it finished", pod.Name)
		failure.At = deletedAt
		failure.Deleted = true
	default:
		return wire.Failure{}, false
	}
	verdict.Container = wire.Container{Pod: pod.Name}
	failure.Cause = verdict
	failure.At = cmp.Or(failure.At, pod.CreationTimestamp.Time)
	return failure, true
}

func succeededBy(pod *corev1.Pod, deletedAt time.Time) bool {
	return pod.Status.Phase == corev1.PodSucceeded && ExitedAt([]*corev1.Pod{pod}).Before(deletedAt)
}

// DeletionTime returns when a pod's deletion was asked for, not when its grace period ends.
func DeletionTime(pod *corev1.Pod) time.Time {
	if pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	at := pod.DeletionTimestamp.Time
	if grace := pod.DeletionGracePeriodSeconds; grace != nil {
		at = at.Add(-time.Duration(*grace) * time.Second)
	}
	return at
}

func disrupted(reason string) string {
	switch reason {
	case "EvictionByEvictionAPI", corev1.PodReasonTerminationByKubelet:
		return "was evicted"
	case corev1.PodReasonPreemptionByScheduler:
		return "was preempted"
	case "DeletionByTaintManager", "DeletionByPodGC":
		return "lost its node"
	default:
		return "was disrupted"
	}
}

// containerFailure finds the first container to have failed by itself, not for being deleted.
func (s Surroundings) containerFailure(pod *corev1.Pod, deletedAt time.Time) (first wire.Failure, found bool) {
	for _, status := range slices.Concat(initStatuses(pod), pod.Status.ContainerStatuses) {
		ended, deaths := status.State.Terminated, status.RestartCount+1
		if ended != nil && ended.ExitCode == 0 {
			continue
		}
		if ended == nil || KilledByDeletion(ended, deletedAt) {
			ended = status.LastTerminationState.Terminated
			if status.State.Waiting == nil {
				deaths--
			}
		}
		if ended == nil || ended.ExitCode == 0 || KilledByDeletion(ended, deletedAt) {
			continue
		}
		if !found || ended.FinishedAt.Time.Before(first.At) {
			first = wire.Failure{Cause: s.Exited(pod, status.Name, ended), At: ended.FinishedAt.Time, Deaths: deaths}
			found = true
		}
	}
	return first, found
}

// KilledByDeletion reports whether a container ended only because its pod was deleted.
func KilledByDeletion(ended *corev1.ContainerStateTerminated, deletedAt time.Time) bool {
	if ended.Reason == "ContainerStatusUnknown" {
		return true
	}
	signaled := (ended.ExitCode == exitKilled || ended.ExitCode == exitStopped) && ended.Reason != "OOMKilled"
	return !deletedAt.IsZero() && (ended.FinishedAt.After(deletedAt) || signaled && ended.FinishedAt.Time.Equal(deletedAt))
}

func couldNotRun(ended *corev1.ContainerStateTerminated) bool {
	return ended.Reason == "StartError" || ended.Reason == "ContainerCannotRun"
}

// Output returns a container's termination message, unless that is the runtime's own error.
func Output(ended *corev1.ContainerStateTerminated) string {
	if ended == nil || couldNotRun(ended) {
		return ""
	}
	return ended.Message
}

// Exited explains a container's failing exit.
func (s Surroundings) Exited(pod *corev1.Pod, container string, ended *corev1.ContainerStateTerminated) wire.Cause {
	isInit := slices.ContainsFunc(pod.Status.InitContainerStatuses, func(status corev1.ContainerStatus) bool { return status.Name == container })
	who := fmt.Sprintf("container %s of pod %s", container, pod.Name)
	if isInit {
		who = "init " + who
	}
	cause := wire.Cause{
		Reason: run.ReasonExitError, ExitCode: new(ended.ExitCode), Container: wire.Container{Pod: pod.Name, Name: container},
		Message: fmt.Sprintf("%s exited with code %d", who, ended.ExitCode), Hint: "its log says why",
	}
	switch {
	case ended.Reason == "OOMKilled":
		resources := specOf(pod, container).Resources
		memory := resources.Limits.Memory()
		cause.Reason, cause.Message = run.ReasonOOMKilled, fmt.Sprintf("%s was killed at its %s memory limit", who, memory)
		cause.Hint = "raise the limit, or pass --retries 2 --retry-on OOMKilled --memory-factor 2"
		if memory.IsZero() {
			memory = resources.Requests.Memory()
			cause.Message, cause.Hint = who+" was killed when its node or pod ran out of memory", "request the memory that it needs"
		}
		cause.Killed = wire.Killed{Template: wire.GroupContainer(s.group(pod), container), Bytes: memory.Value()}
		return cause
	case couldNotRun(ended):
		// The runtime's layers each add a prefix; the last one is the cause.
		_, answer, found := strings.Cut(ended.Message, "unable to start container process: ")
		if !found {
			answer = ended.Message
		}
		cause.Reason, cause.Hint = run.ReasonStartError, "check that the command exists in the image and may be run"
		cause.Message = fmt.Sprintf("%s could not run its command: %s", who, clip.Text(strings.TrimSuffix(answer, ": unknown")))
	case ended.ExitCode == exitKilled:
		cause.Hint = "137 is SIGKILL: look for a failed liveness probe, or a process that ran out of memory"
	}
	if isInit {
		cause.Reason = run.ReasonInitFailed
	}
	return cause
}
