package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// KubeRay's names.
const (
	RayClusterLabel  = "ray.io/cluster"
	rayGroupLabel    = "ray.io/group"
	rayHeadGroup     = "headgroup"
	raySidecar       = "ray-job-submitter"
	rayDashboardPort = 8265
)

// Ray is a RayJob and what KubeRay made for it. Each part is nil where it does not exist.
type Ray struct {
	Job     *rayv1.RayJob
	Cluster *rayv1.RayCluster
	// Head is the cluster's newest head pod. That of a borrowed cluster is not among the run's pods.
	Head      *corev1.Pod
	Submitter *batchv1.Job
}

// Borrowed reports whether the job runs on a cluster that is not its own.
func (ray Ray) Borrowed() bool { return len(ray.Job.Spec.ClusterSelector) > 0 }

// IsHead reports whether a pod is the head of a Ray cluster.
func IsHead(pod *corev1.Pod) bool { return pod.Labels["ray.io/node-type"] == "head" }

// group returns a Ray pod's group, and nothing for any other pod.
func group(pod *corev1.Pod) string {
	if IsHead(pod) {
		return rayHeadGroup
	}
	if pod.Labels[RayClusterLabel] == "" {
		return ""
	}
	return pod.Labels[rayGroupLabel]
}

// Driver says where the job's log is to be had, if no submitter prints it.
func (ray Ray) Driver() *wire.Driver {
	if ray.Job == nil || ray.Head == nil || ray.Job.Status.JobStatus == rayv1.JobStatusNew {
		return nil
	}
	if mode := ray.Job.Spec.SubmissionMode; mode != rayv1.HTTPMode && mode != rayv1.InteractiveMode {
		return nil
	}
	driver := &wire.Driver{Pod: ray.Head.Name, Port: rayDashboardPort, JobID: ray.Job.Status.JobId}
	for _, port := range ray.Head.Spec.Containers[0].Ports {
		if port.Name == "dashboard" {
			driver.Port = port.ContainerPort
		}
	}
	return driver
}

// RayJob reads a RayJob.
func RayJob(ray Ray, s Surroundings, ref wire.Ref, memory wire.Memory) Reading {
	r := Reading{Subject: ref.Kind + " " + ref.Name, Pods: summarize(s.Pods)}
	if ray.Job == nil {
		r.Outcome = deleted(ref, time.Time{})
		return r
	}
	j := rayReader{Ray: ray, Surroundings: s, ref: ref, status: ray.Job.Status}
	j.failures, r.Failures = s.failures(memory.Failures)
	r.Generation, r.Main, r.RunningSince = ray.Job.Generation, j.main(), j.startedAt()
	if j.status.StartTime != nil {
		r.ResumedAt = j.status.StartTime.Time
	}
	r.Outcome = j.outcome(&r)
	switch state := j.status.JobDeploymentStatus; {
	case r.Outcome != nil:
		r.Outcome.Container = cmp.Or(r.Outcome.Container, r.Main)
	case ray.Job.Spec.Suspend:
		r.readSuspension(run.KindRayJob, ray.Job, time.Time{}, s.Admission)
	case state == rayv1.JobDeploymentStatusRetrying, state == rayv1.JobDeploymentStatusSuspending, state == rayv1.JobDeploymentStatusSuspended:
		r.RunningSince = time.Time{}
		r.Note.Message = fmt.Sprintf("KubeRay is starting RayJob %s again, on a new cluster", ray.Job.Name)
	case !r.RunningSince.IsZero():
		j.readRunning(&r)
	default:
		j.readStarting(&r)
	}
	return r
}

type rayReader struct {
	Ray
	Surroundings
	ref      wire.Ref
	status   rayv1.RayJobStatus
	failures []wire.Failure
}

// startedAt returns when the entrypoint started. The deployment status "Running" says only that
// the cluster is up.
func (j rayReader) startedAt() time.Time {
	if j.status.JobStatus == rayv1.JobStatusNew || j.status.JobStatus == rayv1.JobStatusPending || j.setupFailed() {
		return time.Time{}
	}
	if began := cmp.Or(j.status.RayJobStatusInfo.StartTime, j.status.StartTime); began != nil {
		return began.Time
	}
	return j.Job.CreationTimestamp.Time
}

func (j rayReader) submitters() []*corev1.Pod {
	return filter(j.Pods, func(pod *corev1.Pod) bool { return group(pod) == "" })
}

func (j rayReader) workers() []*corev1.Pod {
	return filter(j.Pods, func(pod *corev1.Pod) bool {
		return !IsHead(pod) && pod.Labels[RayClusterLabel] == j.status.RayClusterName && group(pod) != ""
	})
}

// main returns the container that prints the driver's output.
func (j rayReader) main() wire.Container {
	if pods := j.submitters(); len(pods) > 0 {
		newest := pods[len(pods)-1]
		return wire.Container{Pod: newest.Name, Name: newest.Spec.Containers[0].Name}
	}
	if j.Job.Spec.SubmissionMode == rayv1.SidecarMode && j.Head != nil {
		return wire.Container{Pod: j.Head.Name, Name: raySidecar}
	}
	return wire.Container{}
}

// readRunning only warns: a job that runs may not need the workers that it lacks.
func (j rayReader) readRunning(r *Reading) {
	var workers Reading
	j.readWorkers(&workers)
	if len(workers.Problems) > 0 {
		r.Warnings = append(r.Warnings, "a Ray worker cannot start: "+workers.Problems[0].Message)
	}
	if event, ok := j.invalidCluster(); ok {
		r.Warnings = append(r.Warnings, "KubeRay no longer looks after the job's cluster: "+event.text)
	}
}

// readStarting follows the order in which things start, since each waits for the one before:
// the cluster, its head, its workers, the submitter.
func (j rayReader) readStarting(r *Reading) {
	name := j.status.RayClusterName
	switch {
	case j.status.JobDeploymentStatus == rayv1.JobDeploymentStatusNew:
		r.Note = wire.Cause{
			Message: fmt.Sprintf("KubeRay has not taken up RayJob %s yet", j.Job.Name),
			Hint:    "check that the KubeRay operator runs and watches namespace " + j.Job.Namespace,
		}
	case j.Cluster == nil && j.Borrowed():
		found := problem(run.ReasonClusterNotFound, "create the cluster, or correct clusterSelector",
			"RayJob %s selects RayCluster %q in namespace %s, which does not exist", j.Job.Name, name, j.Job.Namespace)
		found.Since, found.Grace = r.ResumedAt, graceClusterNotFound
		r.add(found)
	case j.Cluster == nil:
		r.Note.Message = fmt.Sprintf("KubeRay is creating RayCluster %s", name)
		if event, ok := j.said(j.Job, name, "FailedToCreateRayCluster"); ok {
			r.add(refused("RayJob "+j.Job.Name, event))
		}
	case j.Head == nil || !ready(j.Head):
		j.readHead(r)
	case j.status.JobDeploymentStatus == rayv1.JobDeploymentStatusInitializing && !j.Borrowed():
		j.readWorkers(r)
		r.readProgress(j.workers())
		r.Note.Message = cmp.Or(r.Note.Message, fmt.Sprintf("RayCluster %s is not ready yet", name))
		if event, ok := j.said(j.Job, "", "FailedToCreateRayJobSubmitter"); ok {
			r.add(refused("RayJob "+j.Job.Name, event))
		}
	default:
		j.readSubmission(r)
	}
}

func (j rayReader) readHead(r *Reading) {
	if event, invalid := j.invalidCluster(); invalid && j.Head == nil {
		r.Problems = append(r.Problems, problem(run.ReasonInvalidSpec, "correct the RayCluster's spec", "%s", event.text))
		return
	}
	if j.Head == nil {
		if event, ok := j.said(j.Cluster, "", "FailedToCreateHeadPod"); ok && !j.Borrowed() {
			r.add(refused("RayCluster "+j.Cluster.Name, event))
		}
	} else if !j.Borrowed() {
		r.readPods(j.Surroundings, []*corev1.Pod{j.Head}, true)
		r.readProgress([]*corev1.Pod{j.Head})
	}
	j.readCrashLoop(r, rayHeadGroup)
	r.Note.Message = cmp.Or(r.Note.Message, fmt.Sprintf("the head of RayCluster %s is not ready yet", j.Cluster.Name))
}

func (j rayReader) readWorkers(r *Reading) {
	if j.Cluster == nil || j.Borrowed() {
		return
	}
	workers := j.workers()
	r.readPods(j.Surroundings, workers, true)
	for _, spec := range j.Cluster.Spec.WorkerGroupSpecs {
		members := filter(workers, func(pod *corev1.Pod) bool { return group(pod) == spec.GroupName })
		if len(members) == 0 || slices.ContainsFunc(members, func(pod *corev1.Pod) bool { return !ready(pod) }) {
			j.readCrashLoop(r, spec.GroupName)
		}
	}
	if event, ok := j.said(j.Cluster, "", "FailedToCreateWorkerPod"); ok && j.replicaFailure() {
		r.add(refused("RayCluster "+j.Cluster.Name, event))
	}
}

func (j rayReader) replicaFailure() bool {
	for _, c := range j.Cluster.Status.Conditions {
		if c.Type == string(rayv1.RayClusterReplicaFailure) {
			return c.Status == "True"
		}
	}
	return false
}

func (j rayReader) readSubmission(r *Reading) {
	pods := j.submitters()
	r.readPods(j.Surroundings, pods, true)
	r.readProgress(pods)
	if j.Submitter != nil {
		if found, ok := j.podsRefused(j.Submitter, pods); ok {
			r.add(found)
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
func (j rayReader) readCrashLoop(r *Reading, name string) {
	var deaths int32
	var first, last wire.Failure
	for _, failure := range j.failures {
		if failure.Group == name && failure.ExitCode != nil && !failure.At.Before(j.Cluster.CreationTimestamp.Time) {
			if deaths == 0 {
				first = failure
			}
			deaths, last = deaths+max(failure.Deaths, 1), failure
		}
	}
	if deaths < 2 {
		return
	}
	who := "the Ray head"
	if name != rayHeadGroup {
		who = "Ray worker group " + name
	}
	found := Finding{Cause: last.Cause, Since: first.At, Grace: graceCrashLoop}
	found.Reason, found.Message = run.ReasonCrashLoop, who+" keeps dying: "+last.Message
	if last.Reason != run.ReasonOOMKilled {
		found.Hint = "its log says why; check that the image has Ray, and the rayStartParams"
	}
	r.add(found)
}

// invalidCluster finds KubeRay's only word on an invalid cluster. It writes no status for one, so
// a status that has caught up with the spec means that the event is out of date.
func (j rayReader) invalidCluster() (said, bool) {
	if j.Cluster == nil || j.Cluster.Status.ObservedGeneration >= j.Cluster.Generation {
		return said{}, false
	}
	return j.said(j.Cluster, " is invalid ", "InvalidRayClusterSpec", "InvalidRayClusterMetadata")
}
