package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const (
	maxRemembered = 16
	exitKilled    = 137
	exitStopped   = 143
	hintDisrupted = "run it again, or pass --retries to have that done for you"
)

// failures returns how each pod failed, the earliest first, and the ones to remember because
// their pod may go or start again.
func (s Surroundings) failures(remembered []wire.Failure) (all, remember []wire.Failure) {
	byPod, fleeting := map[string]wire.Failure{}, map[string]bool{}
	for _, failure := range remembered {
		byPod[failure.UID], fleeting[failure.UID] = failure, true
	}
	for i, pod := range slices.Concat(s.Departed, s.Pods) {
		gone, uid := i < len(s.Departed), string(pod.UID)
		failure, ok := podFailure(pod, gone)
		// What happens to a pod once it is being deleted says less than what was seen before.
		if known, seen := byPod[uid]; ok && (!seen || !failure.Deleted && (!known.Deleted || failure.Reason == run.ReasonDisrupted)) {
			byPod[uid] = failure
		}
		fleeting[uid] = fleeting[uid] || gone || pod.DeletionTimestamp != nil || Active(pod) && failure.Deaths > 1 ||
			pod.Spec.RestartPolicy != corev1.RestartPolicyNever
	}
	for _, failure := range byPod {
		all = append(all, failure)
	}
	slices.SortFunc(all, func(a, b wire.Failure) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.UID, b.UID)) })
	remember = slices.DeleteFunc(slices.Clone(all), func(f wire.Failure) bool { return !fleeting[f.UID] })
	// One failure may have a controller delete a thousand pods; those go first.
	for len(remember) > maxRemembered {
		drop := max(0, slices.IndexFunc(remember, func(f wire.Failure) bool { return f.Deleted }))
		remember = slices.Delete(remember, drop, drop+1)
	}
	return all, remember
}

func podFailure(pod *corev1.Pod, gone bool) (wire.Failure, bool) {
	if pod.Status.Phase == corev1.PodSucceeded && pod.DeletionTimestamp == nil {
		return wire.Failure{}, false
	}
	deletedAt := deletionTime(pod)
	failure, crashed := containerFailure(pod, deletedAt)
	failure.Pod, failure.UID = pod.Name, string(pod.UID)
	failure.Group = cmp.Or(group(pod), pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	disruption := condition(pod, corev1.DisruptionTarget)
	verdict := wire.Cause{Reason: run.ReasonDisrupted, Hint: hintDisrupted}
	switch ending := !wanted(pod) || gone; {
	case disruption.Status == corev1.ConditionTrue && ending &&
		(!crashed || pod.Spec.RestartPolicy != corev1.RestartPolicyNever || !failure.At.Before(disruption.LastTransitionTime.Time)):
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
		failure.At, failure.Deleted = deletedAt, true
	default:
		return wire.Failure{}, false
	}
	verdict.Container = wire.Container{Pod: pod.Name}
	failure.Cause, failure.At = verdict, cmp.Or(failure.At, pod.CreationTimestamp.Time)
	return failure, true
}

func succeededBy(pod *corev1.Pod, deletedAt time.Time) bool {
	return pod.Status.Phase == corev1.PodSucceeded && exitedAt([]*corev1.Pod{pod}).Before(deletedAt)
}

// deletionTime returns when a pod's deletion was asked for, not when its grace period ends.
func deletionTime(pod *corev1.Pod) time.Time {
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
func containerFailure(pod *corev1.Pod, deletedAt time.Time) (first wire.Failure, found bool) {
	inits := initStatuses(pod)
	for i, status := range slices.Concat(inits, pod.Status.ContainerStatuses) {
		ended, deaths := status.State.Terminated, status.RestartCount+1
		if ended != nil && ended.ExitCode == 0 {
			continue
		}
		if ended == nil || killedByDeletion(ended, deletedAt) {
			ended = status.LastTerminationState.Terminated
			if status.State.Waiting == nil {
				deaths--
			}
		}
		if ended == nil || ended.ExitCode == 0 || killedByDeletion(ended, deletedAt) {
			continue
		}
		if !found || ended.FinishedAt.Time.Before(first.At) {
			first = wire.Failure{Cause: exited(pod, status.Name, ended, i < len(inits)), At: ended.FinishedAt.Time, Deaths: deaths}
			found = true
		}
	}
	return first, found
}

func killedByDeletion(ended *corev1.ContainerStateTerminated, deletedAt time.Time) bool {
	if ended.Reason == "ContainerStatusUnknown" {
		return true
	}
	signaled := (ended.ExitCode == exitKilled || ended.ExitCode == exitStopped) && ended.Reason != "OOMKilled"
	return !deletedAt.IsZero() && (ended.FinishedAt.After(deletedAt) || signaled && ended.FinishedAt.Time.Equal(deletedAt))
}

func couldNotRun(ended *corev1.ContainerStateTerminated) bool {
	return ended.Reason == "StartError" || ended.Reason == "ContainerCannotRun"
}

// exited explains a container's failing exit.
func exited(pod *corev1.Pod, container string, ended *corev1.ContainerStateTerminated, init bool) wire.Cause {
	who := fmt.Sprintf("container %s of pod %s", container, pod.Name)
	if init {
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
		cause.Killed = wire.Killed{Template: wire.GroupContainer(group(pod), container), Bytes: memory.Value()}
		return cause
	case couldNotRun(ended):
		// The runtime's layers each add a prefix; the last one is the cause.
		_, answer, found := strings.Cut(ended.Message, "unable to start container process: ")
		if !found {
			answer = ended.Message
		}
		cause.Reason, cause.Hint = run.ReasonStartError, "check that the command exists in the image and may be run"
		cause.Message = fmt.Sprintf("%s could not run its command: %s", who, wire.Clip(strings.TrimSuffix(answer, ": unknown")))
	case ended.ExitCode == exitKilled:
		cause.Hint = "137 is SIGKILL: look for a failed liveness probe, or a process that ran out of memory"
	}
	if init {
		cause.Reason = run.ReasonInitFailed
	}
	return cause
}
