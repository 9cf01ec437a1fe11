package diagnose

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/wire"
)

// ReadSetbacks tells of failures that have not ended the workload. counted is its controller's own count of failed pods.
func (r *Reading) ReadSetbacks(s Surroundings, pods []*corev1.Pod, failures []wire.Failure, counted int) {
	if casualty, found := s.Casualty(pods); found {
		r.Note = casualty
	} else if len(failures) > 0 && !r.Initializing {
		r.Note = failedSoFar(failures, counted)
	}
}

// Casualty finds a container that has failed for good while another of its pod runs on, so that the pod's phase shows nothing.
func (s Surroundings) Casualty(pods []*corev1.Pod) (wire.Cause, bool) {
	for _, pod := range Filter(pods, Wanted) {
		survivor, runs := Survivor(pod)
		if !runs || pod.Spec.RestartPolicy != corev1.RestartPolicyNever {
			continue
		}
		for _, status := range pod.Status.ContainerStatuses {
			if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
				exit := s.Exited(pod, status.Name, ended)
				return wire.Cause{
					Reason:  exit.Reason,
					Message: fmt.Sprintf("%s, but the pod cannot end while container %s still runs", exit.Message, survivor),
					Hint:    fmt.Sprintf("cancel the run if %s is of no use alone; in a one-pod Job, --main-container %s does that for you", survivor, status.Name),
				}, true
			}
		}
	}
	return wire.Cause{}, false
}

// Survivor names a container of a pod that is running.
func Survivor(pod *corev1.Pod) (string, bool) {
	for _, status := range pod.Status.ContainerStatuses {
		if status.State.Running != nil {
			return status.Name, true
		}
	}
	return "", false
}

func failedSoFar(failures []wire.Failure, counted int) wire.Cause {
	last := slices.MaxFunc(failures, func(a, b wire.Failure) int { return a.At.Compare(b.At) })
	pods := max(len(failures), counted)
	deaths := pods
	for _, failure := range failures {
		deaths += max(int(failure.Deaths)-1, 0)
	}
	count := fmt.Sprintf("%d pods have failed", pods)
	if pods == 1 {
		count = "1 pod has failed"
	}
	if deaths > pods {
		count += fmt.Sprintf(", %d times in all", deaths)
	}
	return wire.Cause{
		Message: fmt.Sprintf("%s; most recently, %s", count, last.Message),
		Hint:    "the workload tries again as far as its own limit allows",
	}
}
