package rayjob

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/kind/job"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const graceClusterNotFound = time.Minute

// Read says what a RayJob shows.
func Read(p Parts, s diagnose.Surroundings, ref wire.Ref, memory wire.Memory) diagnose.Reading {
	r := diagnose.Reading{Subject: ref.Kind + " " + ref.Name, Pods: diagnose.Summarize(s.Pods)}
	if p.Job == nil {
		r.Outcome = diagnose.Deleted(ref, time.Time{})
		return r
	}
	s.GroupOf = groupOf
	s.Waiters = []string{waitForHead}
	j := reader{Parts: p, Surroundings: s, ref: ref, status: p.Job.Status}
	j.failures, r.Failures = s.PodFailures(memory.Failures)
	r.Generation = p.Job.Generation
	r.Main = j.main()
	r.RunningSince = j.startedAt()
	if j.status.StartTime != nil {
		r.ResumedAt = j.status.StartTime.Time
	}
	r.Outcome = j.outcome(&r)
	switch state := j.status.JobDeploymentStatus; {
	case r.Outcome != nil:
		r.Outcome.Container = cmp.Or(r.Outcome.Container, r.Main)
	case p.Job.Spec.Suspend:
		r.ReadSuspension(ref.Kind, p.Job, time.Time{}, s.Admission)
	case state == rayv1.JobDeploymentStatusRetrying, state == rayv1.JobDeploymentStatusSuspending, state == rayv1.JobDeploymentStatusSuspended:
		r.RunningSince = time.Time{}
		r.Note.Message = fmt.Sprintf("KubeRay is starting RayJob %s again, on a new cluster", p.Job.Name)
	case !r.RunningSince.IsZero():
		j.readRunning(&r)
	default:
		j.readStarting(&r)
	}
	return r
}

type reader struct {
	Parts
	diagnose.Surroundings
	ref      wire.Ref
	status   rayv1.RayJobStatus
	failures []wire.Failure
}

// startedAt returns when the entrypoint started. The deployment status "Running" says only that
// the cluster is up.
func (j reader) startedAt() time.Time {
	if j.status.JobStatus == rayv1.JobStatusNew || j.status.JobStatus == rayv1.JobStatusPending || j.setupFailed() {
		return time.Time{}
	}
	if began := cmp.Or(j.status.RayJobStatusInfo.StartTime, j.status.StartTime); began != nil {
		return began.Time
	}
	return j.Job.CreationTimestamp.Time
}

func (j reader) submitters() []*corev1.Pod {
	return diagnose.Filter(j.Pods, func(pod *corev1.Pod) bool { return groupOf(pod) == "" })
}

func (j reader) workers() []*corev1.Pod {
	return diagnose.Filter(j.Pods, func(pod *corev1.Pod) bool {
		return !isHead(pod) && pod.Labels[clusterLabel] == j.status.RayClusterName && groupOf(pod) != ""
	})
}

// main returns the container that prints the driver's output.
func (j reader) main() wire.Container {
	if pods := j.submitters(); len(pods) > 0 {
		newest := pods[len(pods)-1]
		return wire.Container{Pod: newest.Name, Name: newest.Spec.Containers[0].Name}
	}
	if j.Job.Spec.SubmissionMode == rayv1.SidecarMode && j.Head != nil {
		return wire.Container{Pod: j.Head.Name, Name: sidecarSubmitter}
	}
	return wire.Container{}
}

// readRunning only warns: a job that runs may not need the workers that it lacks.
func (j reader) readRunning(r *diagnose.Reading) {
	var workers diagnose.Reading
	j.readWorkers(&workers)
	if len(workers.Problems) > 0 {
		r.Warnings = append(r.Warnings, "a Ray worker cannot start: "+workers.Problems[0].Message)
	}
	if event, ok := j.invalidCluster(); ok {
		r.Warnings = append(r.Warnings, "KubeRay no longer looks after the job's cluster: "+event.Text)
	}
}

// readStarting follows the order in which things start, since each waits for the one before:
// the cluster, its head, its workers, the submitter.
func (j reader) readStarting(r *diagnose.Reading) {
	name := j.status.RayClusterName
	switch {
	case j.status.JobDeploymentStatus == rayv1.JobDeploymentStatusNew:
		r.Note = wire.Cause{
			Message: fmt.Sprintf("KubeRay has not taken up RayJob %s yet", j.Job.Name),
			Hint:    "check that the KubeRay operator runs and watches namespace " + j.Job.Namespace,
		}
	case j.Cluster == nil && j.borrowed():
		found := diagnose.NewFinding(run.ReasonClusterNotFound, "create the cluster, or correct clusterSelector",
			"RayJob %s selects RayCluster %q in namespace %s, which does not exist", j.Job.Name, name, j.Job.Namespace)
		found.Since, found.Grace = r.ResumedAt, graceClusterNotFound
		r.Add(found)
	case j.Cluster == nil:
		r.Note.Message = fmt.Sprintf("KubeRay is creating RayCluster %s", name)
		if event, ok := j.Said(j.Job, name, "FailedToCreateRayCluster"); ok {
			r.Add(diagnose.Refused("RayJob "+j.Job.Name, event))
		}
	case j.Head == nil || !diagnose.Ready(j.Head):
		j.readHead(r)
	case j.status.JobDeploymentStatus == rayv1.JobDeploymentStatusInitializing && !j.borrowed():
		j.readWorkers(r)
		r.ReadProgress(j.Surroundings, j.workers())
		r.Note.Message = cmp.Or(r.Note.Message, fmt.Sprintf("RayCluster %s is not ready yet", name))
		if event, ok := j.Said(j.Job, "", "FailedToCreateRayJobSubmitter"); ok {
			r.Add(diagnose.Refused("RayJob "+j.Job.Name, event))
		}
	default:
		j.readSubmission(r)
	}
}

func (j reader) readHead(r *diagnose.Reading) {
	if event, invalid := j.invalidCluster(); invalid && j.Head == nil {
		r.Problems = append(r.Problems, diagnose.NewFinding(run.ReasonInvalidSpec, "correct the RayCluster's spec", "%s", event.Text))
		return
	}
	if j.Head == nil {
		if event, ok := j.Said(j.Cluster, "", "FailedToCreateHeadPod"); ok && !j.borrowed() {
			r.Add(diagnose.Refused("RayCluster "+j.Cluster.Name, event))
		}
	} else if !j.borrowed() {
		r.ReadPods(j.Surroundings, []*corev1.Pod{j.Head}, true)
		r.ReadProgress(j.Surroundings, []*corev1.Pod{j.Head})
	}
	j.readCrashLoop(r, headGroup)
	r.Note.Message = cmp.Or(r.Note.Message, fmt.Sprintf("the head of RayCluster %s is not ready yet", j.Cluster.Name))
}

func (j reader) readWorkers(r *diagnose.Reading) {
	if j.Cluster == nil || j.borrowed() {
		return
	}
	workers := j.workers()
	r.ReadPods(j.Surroundings, workers, true)
	for _, spec := range j.Cluster.Spec.WorkerGroupSpecs {
		members := diagnose.Filter(workers, func(pod *corev1.Pod) bool { return groupOf(pod) == spec.GroupName })
		if len(members) == 0 || slices.ContainsFunc(members, func(pod *corev1.Pod) bool { return !diagnose.Ready(pod) }) {
			j.readCrashLoop(r, spec.GroupName)
		}
	}
	if event, ok := j.Said(j.Cluster, "", "FailedToCreateWorkerPod"); ok && j.replicaFailure() {
		r.Add(diagnose.Refused("RayCluster "+j.Cluster.Name, event))
	}
}

func (j reader) replicaFailure() bool {
	for _, c := range j.Cluster.Status.Conditions {
		if c.Type == string(rayv1.RayClusterReplicaFailure) {
			return c.Status == "True"
		}
	}
	return false
}

func (j reader) readSubmission(r *diagnose.Reading) {
	pods := j.submitters()
	r.ReadPods(j.Surroundings, pods, true)
	r.ReadProgress(j.Surroundings, pods)
	if j.Submitter != nil {
		submitter := job.Reader{Surroundings: j.Surroundings, Job: j.Submitter}
		submitter.Pods = pods
		if found, ok := submitter.PodsRefused(); ok {
			r.Add(found)
		}
	}
	switch {
	case j.status.JobDeploymentStatus == rayv1.JobDeploymentStatusWaiting:
		r.Note = wire.Cause{
			Message: fmt.Sprintf("RayCluster %s is ready, and waits for you to submit a job", j.Cluster.Name),
			Hint:    "run ray job submit, then set spec.jobId of RayJob " + j.Job.Name,
		}
	case j.status.JobStatus == rayv1.JobStatusPending:
		r.Note.Message = "Ray has the job, and has not started it: " + j.status.Message
	case r.Note.Message == "":
		r.Note.Message = fmt.Sprintf("the job is being submitted to RayCluster %s", j.Cluster.Name)
	}
}

// readCrashLoop counts a group's deaths on this cluster, whether a pod restarts in place or is replaced.
func (j reader) readCrashLoop(r *diagnose.Reading, name string) {
	var deaths int32
	var first, last wire.Failure
	for _, failure := range j.failures {
		if failure.Group == name && failure.ExitCode != nil && !failure.At.Before(j.Cluster.CreationTimestamp.Time) {
			if deaths == 0 {
				first = failure
			}
			deaths += max(failure.Deaths, 1)
			last = failure
		}
	}
	if deaths < 2 {
		return
	}
	who := "the Ray head"
	if name != headGroup {
		who = "Ray worker group " + name
	}
	found := diagnose.Finding{Cause: last.Cause, Since: first.At, Grace: diagnose.GraceCrashLoop}
	found.Reason, found.Message = run.ReasonCrashLoop, who+" keeps dying: "+last.Message
	if last.Reason != run.ReasonOOMKilled {
		found.Hint = "its log says why; check that the image has Ray, and the rayStartParams"
	}
	r.Add(found)
}

// invalidCluster finds KubeRay's only word on an invalid cluster. It writes no status for one, so
// a status that has caught up with the spec means that the event is out of date.
func (j reader) invalidCluster() (diagnose.Statement, bool) {
	if j.Cluster == nil || j.Cluster.Status.ObservedGeneration >= j.Cluster.Generation {
		return diagnose.Statement{}, false
	}
	return j.Said(j.Cluster, " is invalid ", "InvalidRayClusterSpec", "InvalidRayClusterMetadata")
}
