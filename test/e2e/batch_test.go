//go:build e2e

package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

// phasesIn reads the list that a command printed as JSON.
func phasesIn(t *testing.T, result harness.Result) map[string]run.Phase {
	t.Helper()
	var statuses []run.Status
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &statuses), "%s", result)
	phases := map[string]run.Phase{}
	for _, status := range statuses {
		phases[status.ID] = status.Phase
	}
	return phases
}

func TestSeveralRunsAreCanceledAwaitedAndDeletedTogether(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	held := harness.Job("train").Held(harness.Hold).YAML()
	first := e.Submit(held, "--label", "team=vision")
	second := e.Submit(held, "--label", "team=vision")
	bystander := e.Submit(held, "--label", "team=speech")
	failing := harness.Job("train").Script("exit 1").YAML()
	kept := e.Submit(failing, "--label", "team=vision")
	alsoKept := e.Submit(failing)
	awaitListed(t, e, 2, "--phase", "Failed")
	awaitListed(t, e, 3, "--phase", "Running")

	rehearsed := e.CLI("cancel", "-l", "team=vision", "--dry-run", "-o", "json").OK()
	assert.Contains(t, rehearsed.Stderr, "would cancel "+first.WorkflowID)
	assert.Equal(t, map[string]run.Phase{first.ID: run.Running, second.ID: run.Running}, phasesIn(t, rehearsed))

	early := e.CLI("wait", first.ID, kept.ID, "--timeout", "3s", "-o", "json").Exits(4)
	assert.Contains(t, early.Stderr, "stopped waiting for "+first.WorkflowID, "the dry run left it running")

	canceled := e.CLI("cancel", "-l", "team=vision", "-o", "json").OK()
	assert.Contains(t, canceled.Stderr, "matched 2 runs")
	assert.Equal(t, map[string]run.Phase{first.ID: run.Canceled, second.ID: run.Canceled}, phasesIn(t, canceled))
	first.RequireGone()
	e.CLI("wait", first.ID, second.ID).Exits(3)
	assert.Equal(t, map[string]run.Phase{first.ID: run.Canceled, kept.ID: run.Failed}, phasesIn(t, e.CLI("wait", first.ID, kept.ID, "-o", "json").Exits(1)))

	alsoKept.Wait()
	assert.Contains(t, e.CLI("delete", "--name", "train", "--all", "--dry-run").OK().Stderr, "would delete what "+kept.WorkflowID)
	assert.NotEmpty(t, kept.Left())
	e.CLI("delete", "--name", "train", "--all").OK()
	kept.RequireGone()
	alsoKept.RequireGone()
	assert.Equal(t, run.Running, bystander.Status().Phase)

	partly := e.CLI("cancel", "nothing", bystander.ID, kept.ID, "-o", "json").Exits(4)
	assert.Contains(t, partly.Stderr, "not done for 2 of 3 runs")
	assert.Equal(t, map[string]run.Phase{bystander.ID: run.Canceled}, phasesIn(t, partly))
}
