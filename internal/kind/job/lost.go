package job

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/kind"
	"github.com/runtender/runtender/run"
)

// ReadLostNodes adds what the pods on nodes that do not answer mean for a workload that is made of Jobs.
// decided is how the workload would end but for those pods, or nil if that is still open.
func ReadLostNodes(r *diagnose.Reading, s diagnose.Surroundings, jobs []Reader, gang bool, decided *diagnose.Outcome) {
	lost := s.Lost(s.Pods)
	// Kubernetes ends no Job, and deletes none in the foreground, while it has a pod that may run.
	awaited := diagnose.Filter(lost, func(pod *corev1.Pod) bool {
		return decided != nil || !slices.ContainsFunc(jobs, func(j Reader) bool { return j.goesOnWithout(pod) })
	})
	if len(awaited) == 0 {
		r.WarnOfLost(s, lost)
		return
	}
	found := s.NodeLost(awaited)
	othersWork := slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool { return diagnose.Running(pod) && !slices.Contains(lost, pod) })
	switch {
	case decided == nil && othersWork && !gang:
		r.Note = found.Cause
		r.Note.Hint = "the other pods go on; if the node has not returned when they are done, the run is Disrupted"
		return
	case decided != nil && decided.Phase == run.Succeeded:
		found.Then = decided
		found.Hint = "the work is done, so the run succeeds when the node returns or the grace ends"
	case decided != nil && decided.Reason != run.ReasonDisrupted && decided.Reason != run.ReasonUnknown:
		found.Then = decided
	}
	r.Add(found)
}

// goesOnWithout reports whether a pod is this Job's, and the Job has no more need of it.
func (j Reader) goesOnWithout(pod *corev1.Pod) bool {
	if kind.ControllerOf(pod) != string(j.Job.UID) {
		return false
	}
	policy := j.Job.Spec.PodReplacementPolicy
	waitsForItsEnd := j.Job.Spec.PodFailurePolicy != nil || policy != nil && *policy == batchv1.Failed
	replaced := pod.DeletionTimestamp != nil && !waitsForItsEnd && j.DecidedAt().IsZero()
	return replaced || j.WorkIsDone()
}

// WorkIsDone reports whether the Job has completed, or will as soon as its last pods have stopped.
func (j Reader) WorkIsDone() bool {
	_, met := j.Condition(batchv1.JobSuccessCriteriaMet)
	_, completed := j.Condition(batchv1.JobComplete)
	return met || completed
}

// decision returns the outcome that the Job's controller has settled on, or nil.
func (j Reader) decision(mainContainer string) *diagnose.Outcome {
	switch {
	case j.WorkIsDone():
		ended := j.Success(mainContainer)
		ended.Container.Name = mainContainer
		return ended
	case j.DecidedAt().IsZero():
		return nil
	default:
		return j.Failure(mainContainer)
	}
}
