package wire

import (
	"encoding/json"

	"github.com/runtender/runtender/run"
)

// Ref identifies one attempt's workload, with what later steps must know of its manifest.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID is empty until the workload is known to exist.
	UID     string `json:"uid,omitempty"`
	Logical string `json:"logical"`
	RunID   string `json:"runId"`
	Attempt int    `json:"attempt"`
	Owner   string `json:"owner"`

	// Companions are the renamed objects that go when the workload goes.
	Companions []Companion `json:"companions,omitempty"`
	// Container is a Job's main container, whose output and exit code are the run's.
	Container string `json:"container,omitempty"`
	// Decisive is true when the first exit of Container decides the attempt.
	Decisive bool `json:"decisive,omitempty"`
	// Gang is true when the pods are of use only all together.
	Gang bool `json:"gang,omitempty"`
	// Queued is true when a queue such as Kueue may manage the workload.
	Queued bool `json:"queued,omitempty"`
	// KeepFor is how long auto cleanup keeps a finished failure.
	KeepFor run.Duration `json:"keepFor,omitempty"`
	// Restore is a JSON merge patch that puts back the manifest's own cleanup settings.
	Restore json.RawMessage `json:"restore,omitempty"`
	// Secrets are those that the Secret policy must go on allowing.
	Secrets []string `json:"secrets,omitempty"`
}

// Companion is an object in the workload's namespace.
type Companion struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// RefOf returns what a status tells of one of its attempts, counted from 1.
func RefOf(status run.Status, attempt int) Ref {
	ref := Ref{
		Kind: status.Kind, Namespace: status.Namespace, Name: run.WorkloadName(status.Name, status.ID, attempt),
		Logical: status.Name, RunID: status.ID, Attempt: attempt, Owner: status.Owner,
	}
	if attempt >= 1 && attempt <= len(status.Attempts) {
		ref.UID = status.Attempts[attempt-1].UID
	}
	return ref
}

// Container is one container of a pod.
type Container struct {
	Pod  string `json:"pod"`
	Name string `json:"name"`
}

// Driver is where a Ray job's own log is to be had when no container prints it:
// from the dashboard in the head pod.
type Driver struct {
	Pod   string
	Port  int32
	JobID string
}

// GroupContainer names a container of a pod template, as "<group>/<container>". The group is
// empty for a Job, "headgroup" for a Ray head, and otherwise the name of a Ray worker group.
func GroupContainer(group, container string) string { return group + "/" + container }
