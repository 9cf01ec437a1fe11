package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Job reads a Job, which is nil if it has gone.
func Job(job *batchv1.Job, s Surroundings, ref wire.Ref, memory wire.Memory) Reading {
	r := Reading{Subject: ref.Kind + " " + ref.Name, Pods: summarize(s.Pods)}
	failures, remember := s.failures(memory.Failures)
	r.Failures = remember
	if len(s.Pods) > 0 {
		r.Main = wire.Container{Pod: s.Pods[0].Name, Name: ref.Container}
	}
	if job == nil {
		r.Outcome = deleted(ref, time.Time{})
		return r
	}
	j := jobReader{Surroundings: s, job: job, ref: ref, failures: failures}
	r.Generation = job.Generation
	if job.Status.StartTime != nil {
		r.ResumedAt = job.Status.StartTime.Time
	}
	r.RunningSince = j.runningSince(r.ResumedAt)
	if r.Outcome = j.outcome(); r.Outcome != nil {
		if r.Main.Name = cmp.Or(r.Outcome.Container.Name, ref.Container); r.Outcome.Container.Pod != "" {
			r.Main.Pod = r.Outcome.Container.Pod
		}
		r.Outcome.Container = r.Main
		return r
	}
	switch {
	case job.Spec.Suspend != nil && *job.Spec.Suspend:
		since := job.CreationTimestamp.Time
		if suspended, ok := jobCondition(job, batchv1.JobSuspended); ok {
			since = suspended.LastTransitionTime.Time
		}
		r.readSuspension(run.KindJob, job, since, s.Admission)
	case !j.decidedAt().IsZero():
		r.Note.Message = fmt.Sprintf("Job %s is ending, and waits for its pods to stop", job.Name)
	default:
		j.readPods(&r)
	}
	return r
}

type jobReader struct {
	Surroundings
	job      *batchv1.Job
	ref      wire.Ref
	failures []wire.Failure
}

func jobCondition(job *batchv1.Job, kind batchv1.JobConditionType) (batchv1.JobCondition, bool) {
	for _, c := range job.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return c, true
		}
	}
	return batchv1.JobCondition{}, false
}

// decidedAt returns when the controller settled the Job's fate, which is before its pods have stopped.
func (j jobReader) decidedAt() (first time.Time) {
	for _, kind := range []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet, batchv1.JobFailed, batchv1.JobComplete} {
		c, _ := jobCondition(j.job, kind)
		first = earliest(first, c.LastTransitionTime.Time)
	}
	return first
}

// runningSince leaves out the pods of before the last suspension, which may still be stopping.
func (j jobReader) runningSince(resumedAt time.Time) (first time.Time) {
	for _, pod := range slices.Concat(j.Departed, j.Pods) {
		if deletedAt := deletionTime(pod); deletedAt.IsZero() || deletedAt.After(resumedAt) {
			if started := startedAt(pod); !started.Before(resumedAt.Add(-resolution)) || wanted(pod) {
				first = earliest(first, started)
			}
		}
	}
	return first
}

func (j jobReader) readPods(r *Reading) {
	active := filter(j.Pods, wanted)
	running := filter(active, func(pod *corev1.Pod) bool { return !startedAt(pod).IsZero() })
	needed := len(running) == 0 || j.ref.Gang
	r.readPods(j.Surroundings, active, needed)
	// A pod that has a node is about to run, so the others are not what the Job waits for.
	if !j.ref.Gang && slices.ContainsFunc(active, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }) {
		r.Waiting = nil
		r.Problems = slices.DeleteFunc(r.Problems, func(p Finding) bool { return p.Reason == run.ReasonUnschedulable })
	}
	if found, ok := j.podsRefused(j.job, j.Pods); ok && (found.Grace > 0 && needed || len(active) == 0 || j.ref.Gang) {
		r.add(found)
	}
	if len(running) == 0 {
		r.readProgress(active)
	}
	if len(j.Pods) == 0 {
		r.Note.Message = fmt.Sprintf("Job %s has no pod yet", j.job.Name)
	}
	if len(running) > 0 && !j.ref.Decisive {
		r.Note = lingering(running[0])
	}
}

// podsRefused finds a refusal that still holds: the Job lacks pods, and has made none since.
func (s Surroundings) podsRefused(job *batchv1.Job, pods []*corev1.Pod) (Finding, bool) {
	want := int32(1)
	if job.Spec.Parallelism != nil {
		want = *job.Spec.Parallelism
	}
	if job.Spec.Completions != nil {
		want = min(want, *job.Spec.Completions-job.Status.Succeeded)
	}
	var newest time.Time
	if job.Status.StartTime != nil {
		newest = job.Status.StartTime.Time
	}
	for _, pod := range pods {
		newest = latest(newest, pod.CreationTimestamp.Time)
	}
	event, ok := s.said(job, "", "FailedCreate")
	if !ok || len(filter(pods, wanted)) >= int(want) || event.last.Before(newest) {
		return Finding{}, false
	}
	// Only the latest refusal is known to have been of this kind; a wait for quota may have come before.
	found := refused("Job "+job.Name, event)
	if _, waited := s.said(job, "quota", "FailedCreate"); waited && found.Grace > 0 {
		found.Since = event.last
	}
	found.Since = latest(found.Since, newest)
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

func (j jobReader) outcome() *Outcome {
	complete, succeeded := jobCondition(j.job, batchv1.JobComplete)
	failure, failedByItself := jobCondition(j.job, batchv1.JobFailed)
	ended := j.mainExit()
	switch {
	case ended != nil:
	case succeeded:
		ended = j.success(complete)
	case failedByItself:
		ended = failed(j.cause(failure), failure.LastTransitionTime.Time)
		ended.ExitedAt = earliest(exitedAt(j.Pods), j.decidedAt())
		if at := slices.IndexFunc(j.Pods, func(pod *corev1.Pod) bool { return pod.Name == ended.Container.Pod }); at >= 0 {
			ended.Output = output(statusOf(j.Pods[at], j.ref.Container).State.Terminated)
		}
	case j.job.DeletionTimestamp != nil:
		return deleted(j.ref, j.job.DeletionTimestamp.Time)
	default:
		return nil
	}
	ended.Finished = (succeeded || failedByItself) && j.job.DeletionTimestamp == nil
	ended.Prompt = ended.Finished && !slices.ContainsFunc(j.Pods, Active)
	return ended
}

func (j jobReader) success(complete batchv1.JobCondition) *Outcome {
	ended := &Outcome{Phase: run.Succeeded, At: complete.LastTransitionTime.Time}
	ended.Cause = wire.Cause{Reason: run.ReasonCompleted, Message: fmt.Sprintf("Job %s completed", j.job.Name)}
	done := filter(j.Pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
	ended.Unsure, ended.ExitedAt = len(done) < int(j.job.Status.Succeeded), exitedAt(done)
	if len(done) > 0 {
		leader := slices.MinFunc(done, func(a, b *corev1.Pod) int { return cmp.Compare(index(a), index(b)) })
		ended.Container, ended.ExitCode = wire.Container{Pod: leader.Name}, new(int32(0))
		ended.Output = output(statusOf(leader, j.ref.Container).State.Terminated)
	}
	return ended
}

func index(pod *corev1.Pod) int {
	number, _ := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	return number
}

func output(ended *corev1.ContainerStateTerminated) string {
	if ended == nil || couldNotRun(ended) {
		return ""
	}
	return ended.Message
}

// mainExit returns the first exit of a container that was chosen to decide the attempt.
func (j jobReader) mainExit() *Outcome {
	if !j.ref.Decisive {
		return nil
	}
	for _, pod := range slices.Concat(j.Departed, j.Pods) {
		status := statusOf(pod, j.ref.Container)
		exit := cmp.Or(status.LastTerminationState.Terminated, status.State.Terminated)
		interrupted := slices.ContainsFunc(j.failures, func(f wire.Failure) bool {
			return f.Pod == pod.Name && f.ExitCode == nil && exit != nil && !exit.FinishedAt.Time.Before(f.At)
		})
		if exit == nil || interrupted || killedByDeletion(exit, deletionTime(pod)) {
			continue
		}
		ended := failed(exited(pod, status.Name, exit, false), exit.FinishedAt.Time)
		if exit.ExitCode == 0 {
			ended.Phase, ended.Reason, ended.Hint, ended.Killed = run.Succeeded, run.ReasonCompleted, "", wire.Killed{}
			ended.Message = fmt.Sprintf("container %s of pod %s completed", status.Name, pod.Name)
		}
		ended.ExitedAt, ended.Output = ended.At, output(exit)
		return ended
	}
	return nil
}

// cause finds the failure that decided the Job.
func (j jobReader) cause(verdict batchv1.JobCondition) wire.Cause {
	if verdict.Reason == batchv1.JobReasonDeadlineExceeded && j.job.Spec.ActiveDeadlineSeconds != nil {
		return wire.Cause{
			Reason: run.ReasonDeadlineExceeded, Hint: "raise activeDeadlineSeconds; it counts the time before the pods start too",
			Message: fmt.Sprintf("Job %s had not finished at its activeDeadlineSeconds of %d", j.job.Name, *j.job.Spec.ActiveDeadlineSeconds),
		}
	}
	decidedAt := j.decidedAt()
	candidates := slices.DeleteFunc(slices.Clone(j.failures), func(f wire.Failure) bool {
		suspension := f.Deleted && j.job.Status.StartTime != nil && f.At.Before(j.job.Status.StartTime.Time)
		return suspension || f.Deleted && f.At.After(decidedAt) || !j.counts(f, verdict)
	})
	// The controller deletes the other pods as it decides, so a bare deletion is the cause only if nothing else is.
	own := slices.DeleteFunc(slices.Clone(candidates), func(f wire.Failure) bool { return f.Deleted })
	limit := 0
	if j.job.Spec.BackoffLimit != nil {
		limit = int(*j.job.Spec.BackoffLimit)
	}
	restarts := j.job.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	byLimit := verdict.Reason == batchv1.JobReasonBackoffLimitExceeded && !restarts && j.job.Spec.PodFailurePolicy == nil
	earlier := slices.ContainsFunc(candidates, func(f wire.Failure) bool { return f.Deleted && f.At.Before(decidedAt.Add(-resolution)) })
	switch {
	case byLimit && len(own) > limit && !earlier:
		return own[limit].Cause
	case byLimit && len(own) > 0 && !own[len(own)-1].At.Before(decidedAt.Add(-2*resolution)), !byLimit && len(own) > 0:
		return own[len(own)-1].Cause
	case len(candidates) > 0:
		return candidates[len(candidates)-1].Cause
	}
	return wire.Cause{
		Reason: run.ReasonUnknown, Hint: "no pod is left to explain it; the namespace's events may",
		Message: fmt.Sprintf("Job %s failed (%s): %s", j.job.Name, verdict.Reason, verdict.Message),
	}
}

// counts reports whether a pod's failure can be the one that the Job's verdict is about.
func (j jobReader) counts(failure wire.Failure, verdict batchv1.JobCondition) bool {
	switch verdict.Reason {
	case batchv1.JobReasonPodFailurePolicy:
		return strings.Contains(verdict.Message, "/"+failure.Pod+" ")
	case batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded:
		return j.job.Status.FailedIndexes == nil || hasIndex(*j.job.Status.FailedIndexes, failure.Group)
	default:
		return true
	}
}

// hasIndex looks for an index in a list such as "1,3-5".
func hasIndex(list, index string) bool {
	want, err := strconv.Atoi(index)
	return err == nil && slices.ContainsFunc(strings.Split(list, ","), func(span string) bool {
		from, to, _ := strings.Cut(span, "-")
		low, _ := strconv.Atoi(from)
		high, _ := strconv.Atoi(cmp.Or(to, from))
		return span != "" && low <= want && want <= high
	})
}
