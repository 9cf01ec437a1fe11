package pytorchjob

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/kind/replicas"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// workersPatience is how long the workers get to finish once the master has. They may be writing their part of a checkpoint.
const workersPatience = 30 * time.Second

type reader struct {
	replicas.Job
	job *pyTorchJob
	ref wire.Ref
}

func read(job *pyTorchJob, s diagnose.Surroundings, ref wire.Ref, memory wire.Memory) diagnose.Reading {
	s.GroupOf = func(pod *corev1.Pod) string { return pod.Labels[groupLabel] }
	s.Waiters = []string{waitForMaster}
	r, failures := s.NewReading(ref, memory)
	j := reader{job: job, ref: ref, Job: replicas.Job{
		Surroundings: s, Meta: job, Groups: job.Spec.Groups, Policy: job.Spec.RunPolicy, Status: job.Status, Failures: failures,
	}}
	r.Generation = job.Generation
	r.ResumedAt = j.ResumedAt()
	r.RunningSince = s.RunningSince(r.ResumedAt)
	r.Progress = diagnose.Count(s.Pods, j.size())
	r.Main = wire.Container{Pod: j.leader(), Name: mainContainer}
	r.ListPeers(s, failures, func(*corev1.Pod) string { return mainContainer })

	switch verdict, ended := job.verdict(); {
	case ended:
		j.readEnd(&r, verdict)
	case job.DeletionTimestamp != nil:
		r.Outcome = diagnose.Deleted(ref, job.DeletionTimestamp.Time)
	case !j.ReadHeld(&r, ref, "kubeflow.org/training-operator"):
		j.readOpen(&r)
	}
	return r
}

func (j reader) size() int { return j.Size(master) + j.Size(worker) }

// leader names the pod that has rank 0.
func (j reader) leader() string {
	if j.Size(master) > 0 {
		return j.job.Name + "-master-0"
	}
	return j.job.Name + "-worker-0"
}

func (j reader) readEnd(r *diagnose.Reading, verdict metav1.Condition) {
	if verdict.Type == "Succeeded" {
		r.Outcome = j.success(r)
	} else {
		r.Outcome = diagnose.Failed(j.cause(r.Subject, verdict), time.Time{})
	}
	r.Outcome.At = verdict.LastTransitionTime.Time
	r.Outcome.ExitedAt = diagnose.Earliest(diagnose.ExitedAt(j.Pods), r.Outcome.At)
	r.Outcome.Finished = j.job.DeletionTimestamp == nil
	r.Outcome.Idle = r.Outcome.Finished && !slices.ContainsFunc(j.Pods, diagnose.Active)
	r.BlameMain(mainContainer)
}

func (j reader) success(r *diagnose.Reading) *diagnose.Outcome {
	ended := &diagnose.Outcome{Phase: run.Succeeded, Cause: wire.Cause{Reason: run.ReasonCompleted, Message: r.Subject + " completed"}, Unsure: true}
	for _, pod := range j.Pods {
		if pod.Status.Phase == corev1.PodSucceeded && (pod.Name == j.leader() || ended.Unsure && j.Size(master) == 0) {
			ended.Unsure = false
			ended.ExitCode = new(int32(0))
			ended.Container = wire.Container{Pod: pod.Name, Name: mainContainer}
			ended.Output = diagnose.Output(diagnose.StatusOf(pod, mainContainer).State.Terminated)
		}
	}
	for _, failure := range j.Failures {
		if ended.Unsure && failure.Pod == j.leader() && failure.Reason == run.ReasonDisrupted {
			ended.CutShort = failure.Message
		}
	}
	if running := diagnose.Filter(j.Pods, diagnose.Running); len(running) > 0 {
		ended.Patience = workersPatience
		r.Note.Message = fmt.Sprintf("%s has succeeded, and pod %s has yet to finish", r.Subject, running[0].Name)
	}
	if failed := diagnose.Filter(j.Pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed }); len(failed) > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("pod %s failed, which the operator does not count against a job that has succeeded", failed[0].Name))
	}
	return ended
}

// cause goes by the pods, as the operator's message gives none.
func (j reader) cause(subject string, verdict metav1.Condition) wire.Cause {
	if strings.Contains(verdict.Message, "deadline") {
		return diagnose.PastDeadline(subject)
	}
	// What fails after the verdict did not cause it, and a worker that gave up on the master only tells of the master.
	decidedAt := verdict.LastTransitionTime.Add(diagnose.Resolution)
	failures := slices.DeleteFunc(j.OwnFailures(), func(f wire.Failure) bool { return f.At.After(decidedAt) })
	if len(failures) == 0 {
		failures = j.Failures
	}
	if len(failures) == 0 {
		return replicas.Unexplained(subject, verdict)
	}
	last := failures[len(failures)-1]
	if last.Container.Name != waitForMaster {
		return last.Cause
	}
	var ofMaster diagnose.Reading
	ofMaster.ReadPods(j.Surroundings, j.PodsOf(master), true)
	switch {
	case len(ofMaster.Problems) > 0:
		return ofMaster.Problems[0].Cause
	case ofMaster.Waiting != nil:
		last.Message = "the workers gave up waiting for the master: " + ofMaster.Waiting.Message
	}
	last.Hint = "give the workers restartPolicy: OnFailure, so that they go on waiting for the master"
	return last.Cause
}

// readOpen says what holds up a job that has neither ended nor been suspended.
func (j reader) readOpen(r *diagnose.Reading) {
	wanted := diagnose.Filter(j.Pods, diagnose.Wanted)
	anyRunning := slices.ContainsFunc(wanted, diagnose.Running)
	needed := j.ref.Gang || !anyRunning
	r.ReadPods(j.Surroundings, wanted, needed)
	if !anyRunning {
		r.ReadProgress(j.Surroundings, wanted)
	}
	if len(j.Pods) == 0 {
		r.Note = wire.Cause{Message: r.Subject + " has no pod yet", Hint: "if this lasts, check that the training operator runs"}
	}
	// The operator writes no status until it has made every pod and Service.
	incomplete := len(j.Pods) < j.size() || j.Status.StartTime == nil
	if event, refused := j.Refusal("", "FailedCreatePod", "FailedCreateService"); refused && incomplete && needed {
		var gang diagnose.Gang
		if j.ref.Gang {
			gang = diagnose.Gang{Admitted: wanted, Missing: 1}
		}
		r.ReadRefusal(event, gang)
	}
	crashes := slices.DeleteFunc(j.OwnFailures(), func(f wire.Failure) bool { return f.Container.Name == waitForMaster })
	r.ReadSetbacks(j.Surroundings, wanted, crashes, 0)
	j.readRestarts(r, crashes)

	if lost := j.Lost(j.Pods); len(lost) > 0 && (j.ref.Gang || len(lost) == len(diagnose.Filter(j.Pods, diagnose.Active))) {
		r.Add(j.NodeLost(lost))
	} else {
		r.WarnOfLost(j.Surroundings, lost)
	}
}

// readRestarts keeps the bounds that the operator does not. It notices its deadline only when something
// else wakes it, and counts no restart of a pod that it replaces or that has yet to start.
func (j reader) readRestarts(r *diagnose.Reading, crashes []wire.Failure) {
	if seconds := j.Policy.ActiveDeadlineSeconds; seconds != nil && j.Status.StartTime != nil {
		r.Deadline = j.Status.StartTime.Add(time.Duration(min(*seconds, math.MaxInt32)) * time.Second)
		return
	}
	limit := j.Policy.BackoffLimit
	if limit == nil {
		r.ReadEndlessRestarts(j.Surroundings, crashes, "its log says why; to allow more restarts, set runPolicy.backoffLimit")
		return
	}
	if len(crashes) == 0 {
		return
	}
	// One more than the operator allows, so that it has the first word where it does count.
	if last := crashes[len(crashes)-1]; last.Streak.Rounds > *limit+1 {
		r.Outcome = diagnose.Failed(last.Cause, last.At)
		r.Outcome.Message += fmt.Sprintf("; that is past the backoffLimit of %d", *limit)
	}
}
