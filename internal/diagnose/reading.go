// Package diagnose turns what the cluster shows into a verdict. It does no I/O and reads no clock.
//
// A function for each kind, [Job] and [RayJob], says what the objects show as a [Reading].
// [Judge] then applies time to it: graces, timeouts, and what earlier looks remembered.
package diagnose

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Surroundings is what a workload of any kind is read with.
type Surroundings struct {
	// Pods are the attempt's own, the oldest first.
	Pods []*corev1.Pod
	// Departed are its pods that were lately deleted, as last seen.
	Departed []*corev1.Pod
	// Events are by the UID of their subject: the warnings, and each start of an image pull.
	Events map[types.UID][]*corev1.Event
	// Nodes is empty where they cannot be read, or no pod is unschedulable.
	Nodes []*corev1.Node
	// Admission is Kueue's Workload, if the workload is suspended and has one.
	Admission *Admission
}

// Reading is what one look at a workload shows, before time is applied to it.
// Its times are the cluster's, and zero where the cluster gives none.
type Reading struct {
	// Subject is the workload's kind and name.
	Subject string
	// Outcome is set once the workload has ended.
	Outcome *Outcome
	// Waiting is set while it is queued.
	Waiting *Finding
	// Problems would end it if they lasted, the most telling first.
	Problems []Finding
	// Note says what is going on when nothing above does.
	Note wire.Cause

	// ResumedAt is when the workload as a whole last left the queue, or began again.
	ResumedAt time.Time
	// PlacedAt is when a pod last got a node.
	PlacedAt time.Time
	// RunningSince is when the user's code started, since ResumedAt.
	RunningSince time.Time
	// IdleSince is when a pod began to start, if none runs.
	IdleSince time.Time
	// Initializing is true while an init container runs; InitializedAt is when the last one ended.
	Initializing  bool
	InitializedAt time.Time

	Generation int64
	Pods       []run.Pod
	Warnings   []string
	// Main is the container whose log is the run's.
	Main wire.Container
	// Failures are to be remembered.
	Failures []wire.Failure
}

// Outcome is how a workload ended.
type Outcome struct {
	Phase run.Phase
	wire.Cause
	At time.Time
	// ExitedAt is when the user's code ended, where that is known.
	ExitedAt time.Time
	Output   string
	// Finished and Prompt are as in [wire.Report].
	Finished, Prompt bool
	// Unsure is true when the pods do not show the outcome yet, as in a watch that lags.
	Unsure bool
	// Patience is how long after At to wait for the workload's controller to agree.
	Patience time.Duration
}

// Finding is a cause that has lasted since some time.
type Finding struct {
	wire.Cause
	Since time.Time
	// Grace is how long a problem may last unless the spec says otherwise. Zero is none, whatever it says.
	Grace time.Duration
}

// The default graces. docs/reasons.md gives them too, and a test keeps it true.
const (
	graceImageMissing    = 90 * time.Second
	graceImagePull       = 10 * time.Minute
	graceConfig          = time.Minute
	graceMountMissing    = time.Minute
	graceMount           = 5 * time.Minute
	graceSandbox         = 5 * time.Minute
	graceUnschedulable   = 15 * time.Minute
	gracePodCreateDenied = 30 * time.Second
	graceQueueMissing    = 5 * time.Minute
	graceClusterNotFound = time.Minute
	graceCrashLoop       = 2 * time.Minute
)

func failed(cause wire.Cause, at time.Time) *Outcome {
	return &Outcome{Phase: run.Failed, Cause: cause, At: at}
}

func deleted(ref wire.Ref, at time.Time) *Outcome {
	return failed(wire.Cause{
		Reason:  run.ReasonDeleted,
		Message: ref.Kind + " " + ref.Name + " was deleted by someone else before it finished",
		Hint:    "the API server's audit log says who; to end a run on purpose, use runtender cancel",
	}, at)
}

func latest(times ...time.Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t
		}
	}
	return last
}

// earliest ignores zero times.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
