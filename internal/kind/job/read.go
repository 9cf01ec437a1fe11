package job

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Read says what a Job shows. The Job is nil if it has gone.
func Read(job *batchv1.Job, s diagnose.Surroundings, ref wire.Ref, memory wire.Memory) diagnose.Reading {
	r := diagnose.Reading{Subject: ref.Kind + " " + ref.Name, Pods: diagnose.Summarize(s.Pods)}
	j := Reader{Surroundings: s, Job: job}
	j.Failures, r.Failures = s.PodFailures(memory.Failures)
	if len(s.Pods) > 0 {
		r.Main = wire.Container{Pod: s.Pods[0].Name, Name: ref.Container}
	}
	if job == nil {
		r.Outcome = diagnose.Deleted(ref, time.Time{})
		return r
	}
	r.Generation = job.Generation
	r.ResumedAt = j.startTime()
	r.RunningSince = s.RunningSince(r.ResumedAt)
	r.Outcome = j.outcome(ref)
	switch {
	case r.Outcome != nil:
		r.BlameMain(ref.Container)
	case suspended(job):
		since := job.CreationTimestamp.Time
		if condition, ok := j.Condition(batchv1.JobSuspended); ok {
			since = condition.LastTransitionTime.Time
		}
		r.ReadSuspension(ref.Kind, job, since, s.Admission)
	case !j.DecidedAt().IsZero():
		r.Note.Message = fmt.Sprintf("Job %s is ending, and waits for its pods to stop", job.Name)
	default:
		ReadPods(&r, s, []Reader{j}, ref.Gang)
		if len(s.Pods) == 0 {
			r.Note.Message = fmt.Sprintf("Job %s has no pod yet", job.Name)
		}
		if running := diagnose.Filter(s.Pods, diagnose.Running); len(running) > 0 && !ref.Decisive {
			r.Note = lingering(running[0])
		}
	}
	return r
}

// Reader reads one Job. Its pods and failures are that Job's alone.
type Reader struct {
	diagnose.Surroundings
	Job      *batchv1.Job
	Failures []wire.Failure
}

func suspended(job *batchv1.Job) bool { return job.Spec.Suspend != nil && *job.Spec.Suspend }

// Condition returns a condition of the Job, if it is true.
func (j Reader) Condition(which batchv1.JobConditionType) (batchv1.JobCondition, bool) {
	for _, c := range j.Job.Status.Conditions {
		if c.Type == which && c.Status == corev1.ConditionTrue {
			return c, true
		}
	}
	return batchv1.JobCondition{}, false
}

// Finished reports whether the Job has completed or failed, and so can start no pod.
func (j Reader) Finished() bool {
	_, completed := j.Condition(batchv1.JobComplete)
	_, failed := j.Condition(batchv1.JobFailed)
	return completed || failed
}

// DecidedAt returns when the controller settled the Job's fate, which is before its pods have stopped.
func (j Reader) DecidedAt() (first time.Time) {
	for _, which := range []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet, batchv1.JobFailed, batchv1.JobComplete} {
		c, _ := j.Condition(which)
		first = diagnose.Earliest(first, c.LastTransitionTime.Time)
	}
	return first
}

// startTime is when the Job was last resumed, or zero.
func (j Reader) startTime() time.Time {
	if j.Job.Status.StartTime == nil {
		return time.Time{}
	}
	return j.Job.Status.StartTime.Time
}

// ReadPods adds what holds up the pods of Jobs that have yet to end. In a gang, every pod is needed.
func ReadPods(r *diagnose.Reading, s diagnose.Surroundings, jobs []Reader, gang bool) {
	var active []*corev1.Pod
	for _, j := range jobs {
		active = append(active, diagnose.Filter(j.Pods, diagnose.Wanted)...)
	}
	anyRunning := slices.ContainsFunc(active, diagnose.Running)
	allNeeded := gang || !anyRunning
	r.ReadPods(s, active, allNeeded)

	// A pod that has a node is about to run, so the others are not what the workload waits for.
	anyPlaced := slices.ContainsFunc(active, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
	if anyPlaced && !gang {
		r.Waiting = nil
		r.Problems = slices.DeleteFunc(r.Problems, func(p diagnose.Finding) bool { return p.Reason == run.ReasonUnschedulable })
	}
	for _, j := range jobs {
		refusal, refused := j.PodsRefused()
		denied := refusal.Grace > 0 // as opposed to waiting for quota
		if refused && (gang || len(active) == 0 || denied && allNeeded) {
			r.Add(refusal)
		}
	}
	if !anyRunning {
		r.ReadProgress(s, active)
	}
}

// PodsRefused finds a refusal that still holds: the Job lacks pods, and has made none since.
func (j Reader) PodsRefused() (diagnose.Finding, bool) {
	want := int32(1)
	if j.Job.Spec.Parallelism != nil {
		want = *j.Job.Spec.Parallelism
	}
	if j.Job.Spec.Completions != nil {
		want = min(want, *j.Job.Spec.Completions-j.Job.Status.Succeeded)
	}
	newest := j.startTime()
	for _, pod := range j.Pods {
		newest = diagnose.Latest(newest, pod.CreationTimestamp.Time)
	}
	event, ok := j.Said(j.Job, "", "FailedCreate")
	if !ok || len(diagnose.Filter(j.Pods, diagnose.Wanted)) >= int(want) || event.Last.Before(newest) {
		return diagnose.Finding{}, false
	}
	// Only the latest refusal is known to have been of this kind; a wait for quota may have come before.
	found := diagnose.Refused("Job "+j.Job.Name, event)
	if _, waited := j.Said(j.Job, "quota", "FailedCreate"); waited && found.Grace > 0 {
		found.Since = event.Last
	}
	found.Since = diagnose.Latest(found.Since, newest)
	return found, true
}

// lingering explains a pod in which one container has ended and another keeps the Job from doing so.
func lingering(pod *corev1.Pod) wire.Cause {
	statuses := pod.Status.ContainerStatuses
	done := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.State.Terminated != nil })
	busy := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil })
	if done < 0 || busy < 0 {
		return wire.Cause{}
	}
	return wire.Cause{
		Message: fmt.Sprintf("container %s of pod %s exited with code %d, but the Job cannot end while container %s still runs",
			statuses[done].Name, pod.Name, statuses[done].State.Terminated.ExitCode, statuses[busy].Name),
		Hint: fmt.Sprintf("if %s is a sidecar, pass --main-container %s, or make it an init container with restartPolicy: Always",
			statuses[busy].Name, statuses[done].Name),
	}
}
