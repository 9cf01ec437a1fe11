//go:build e2e

package harness

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
)

// Outcome is how a run should end.
type Outcome struct {
	// Reason also decides the phase.
	Reason run.Reason
	// Says are the facts that the message must name.
	Says []string
	// Logs, unless empty, must be in the first log tail.
	Logs string
	// ExitCode, unless zero, must be the run's.
	ExitCode int32
	// Teardown is Deleted unless set.
	Teardown run.TeardownState
}

// Succeeds is the outcome of a run that succeeds and is deleted.
var Succeeds = Outcome{Reason: run.ReasonCompleted}

// Ends waits for the run to close, and holds its status, its workflow and the cluster to an outcome.
func (r *Run) Ends(want Outcome) run.Status {
	t := r.env.t
	t.Helper()
	status := r.Wait()
	shown := JSON(status)

	phase, closed := run.Failed, enumspb.WORKFLOW_EXECUTION_STATUS_FAILED
	switch want.Reason {
	case run.ReasonCompleted:
		phase, closed = run.Succeeded, enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED
	case run.ReasonCanceled:
		phase, closed = run.Canceled, enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED
	}
	require.Equal(t, want.Reason, status.Reason, shown)
	t.Logf("%s: %s (%s)", status.Reason, status.Message, status.Hint)
	assert.Equal(t, phase, status.Phase)
	assert.Equal(t, closed, r.Describe().GetStatus())
	assert.Zero(t, status.FailsAt, "failsAt of a run that has ended")
	for _, fact := range want.Says {
		assert.Contains(t, status.Message, fact)
	}
	if want.ExitCode != 0 {
		assert.Equal(t, &want.ExitCode, status.ExitCode, shown)
	}
	if want.Logs != "" && assert.NotEmpty(t, status.LogTail, shown) {
		assert.Contains(t, status.LogTail[0].Text, want.Logs)
	}

	require.Equal(t, cmp.Or(want.Teardown, run.TeardownDeleted), status.Teardown.State, shown)
	switch status.Teardown.State {
	case run.TeardownDeleted:
		assert.NotZero(t, status.Teardown.CompletedAt)
		r.RequireGone()
	case run.TeardownRetained:
		assert.NotZero(t, status.Teardown.RetainUntil)
		r.requireIdle(status)
	}
	return status
}

// requireIdle requires that the last workload is still there, and that nothing of the run computes.
func (r *Run) requireIdle(status run.Status) {
	t := r.env.t
	t.Helper()
	left := r.Left()
	assert.Contains(t, left, strings.ToLower(status.Kind)+"s/"+status.Workload)
	assert.False(t, slices.ContainsFunc(left, func(object string) bool { return strings.HasPrefix(object, "rayclusters/") }), "left: %v", left)
	for _, pod := range r.Pods() {
		assert.Contains(t, []corev1.PodPhase{corev1.PodSucceeded, corev1.PodFailed}, pod.Status.Phase, "pod %s", pod.Name)
	}
}

// Phases returns the phases of a status's timeline.
func Phases(status run.Status) []run.Phase {
	phases := make([]run.Phase, len(status.Timeline))
	for i, transition := range status.Timeline {
		phases[i] = transition.Phase
	}
	return phases
}

// Condition returns "True", "False" or "Unknown" for a condition of a status, or "" if it has none.
func Condition(status run.Status, kind string) string {
	for _, condition := range status.Conditions {
		if condition.Type == kind {
			return condition.Status
		}
	}
	return ""
}
