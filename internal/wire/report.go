package wire

import (
	"slices"
	"time"

	"github.com/runtender/runtender/run"
)

// Cause says why an attempt is in its phase.
type Cause struct {
	Reason   run.Reason `json:"reason,omitempty"`
	Message  string     `json:"message,omitempty"`
	Hint     string     `json:"hint,omitempty"`
	ExitCode *int32     `json:"exitCode,omitempty"`
	// Container is the one whose log best explains the cause.
	Container Container `json:"container,omitzero"`
	// Killed is the container that ran out of memory.
	Killed Killed `json:"killed,omitzero"`
}

// Killed is a container that ran out of memory.
type Killed struct {
	// Template is its [GroupContainer].
	Template string `json:"template"`
	// Bytes is its limit, or its request where it has no limit.
	Bytes int64 `json:"bytes"`
}

// Report is how an attempt stands. With a final phase it is the verdict.
type Report struct {
	Phase run.Phase `json:"phase"`
	Cause
	// Since is when the phase began, by the cluster's timestamps.
	Since   time.Time `json:"since,omitzero"`
	FailsAt time.Time `json:"failsAt,omitzero"`
	// Finished is true when Kubernetes itself has ended the workload, so that nothing of it can start again.
	Finished bool `json:"finished,omitempty"`
	// Prompt is true when, besides, it has no pod to stop, so that its teardown takes but a moment.
	Prompt bool `json:"prompt,omitempty"`

	Generation int64     `json:"generation,omitempty"`
	Output     string    `json:"output,omitempty"`
	Warnings   []string  `json:"warnings,omitempty"`
	Pods       []run.Pod `json:"pods,omitempty"`
	Revocation string    `json:"revocation,omitempty"`

	Memory Memory `json:"memory,omitzero"`
}

// Memory is what one look at an attempt leaves for the next. It travels through the workflow's
// history, so that it outlives the worker.
type Memory struct {
	Phase run.Phase `json:"phase,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Queued and Ran total the earlier stretches in those phases.
	Queued run.Duration `json:"queued,omitempty"`
	Ran    run.Duration `json:"ran,omitempty"`
	// StartedAt is when the user's code first started.
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Problems are those whose grace is running.
	Problems map[run.Reason]Spell `json:"problems,omitempty"`
	// Failures are those of pods that may be gone by the verdict.
	Failures []Failure `json:"failures,omitempty"`
}

// Spell is how long a problem has lasted.
type Spell struct {
	Since time.Time `json:"since"`
	// GoneAt is when the problem went out of sight, as it does while a pod is replaced.
	GoneAt time.Time `json:"goneAt,omitzero"`
}

// Failure is how one pod failed.
type Failure struct {
	Cause
	Pod string `json:"pod"`
	// UID tells apart pods of one name, as the heads of KubeRay 1.4 are.
	UID string    `json:"uid"`
	At  time.Time `json:"at"`
	// Group is a Ray pod's group, or an Indexed Job's index.
	Group string `json:"group,omitempty"`
	// Deaths counts the container's earlier runs too.
	Deaths int32 `json:"deaths,omitempty"`
	// Deleted is true when all that is known is that somebody, or some controller, deleted the pod.
	Deleted bool `json:"deleted,omitempty"`
}

// Limits are the timeouts and graces of an attempt. A zero timeout is off.
type Limits struct {
	Queue run.Duration `json:"queue,omitempty"`
	Start run.Duration `json:"start,omitempty"`
	Run   run.Duration `json:"run,omitempty"`
	// SpareInit keeps running init containers from counting towards Start.
	SpareInit bool                        `json:"spareInit,omitempty"`
	Grace     map[run.Reason]run.Duration `json:"grace,omitempty"`
}

// QueueTimeout is the cause of a run that was still waiting at its queue timeout.
func QueueTimeout(limit run.Duration, waiting string) Cause {
	return Cause{
		Reason:  run.ReasonQueueTimeout,
		Message: "still queued after " + limit.String() + ": " + waiting,
		Hint:    "free what it waits for, or raise --queue-timeout",
	}
}

// StartTimeout is the cause of a run that had not started by its start timeout.
func StartTimeout(limit run.Duration, waiting string) Cause {
	return Cause{
		Reason:  run.ReasonStartTimeout,
		Message: "not running after " + limit.String() + ": " + waiting,
		Hint:    "mend what holds it up, or raise --start-timeout",
	}
}

// Terminated completes the last known status of a run whose workflow was terminated or timed out.
// A final phase stands.
func Terminated(status run.Status, at time.Time) run.Status {
	if status.Phase.Final() {
		return status
	}
	status.Phase, status.Reason, status.FailsAt = run.Failed, run.ReasonTerminated, time.Time{}
	status.Message = "the run's workflow was terminated or timed out, so its teardown fell to the reaper"
	status.Hint = "to end a run and keep its evidence, use runtender cancel"
	status.Timeline = append(slices.Clone(status.Timeline), run.Transition{Phase: run.Failed, At: at.UTC()})
	return status
}
