//go:build e2e

package e2e

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
	"github.com/runtender/runtender/workflows"
)

func sweepIn(t *testing.T, result harness.Result) (status run.SweepStatus) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &status), "%s", result)
	return status
}

func startSweep(t *testing.T, e *harness.Env, job *harness.JobBuilder, flags ...string) run.SweepStatus {
	t.Helper()
	return sweepIn(t, e.CLI(append([]string{"sweep", e.File("job.yaml", job.YAML()), "--detach", "-o", "json"}, flags...)...).OK())
}

// untilRunning waits until exactly so many of a sweep's items run.
func untilRunning(t *testing.T, e *harness.Env, sweep run.SweepStatus, count int) (status run.SweepStatus) {
	t.Helper()
	e.Eventually(fmt.Sprintf("%d items to run", count), func() error {
		status = sweepIn(t, e.CLI("status", sweep.WorkflowID, "-o", "json").OK())
		running := 0
		for _, item := range status.Items {
			if item.Phase == run.Running {
				running++
			}
		}
		if running != count {
			return fmt.Errorf("%d do", running)
		}
		return nil
	})
	return status
}

func runOf(e *harness.Env, item run.SweepItem) *harness.Run { return e.Find(item.WorkflowID) }

func TestASweepReportsItsItemsAndRerunsThoseThatFailed(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	store := "file://" + t.TempDir()
	receiver := e.StartReceiver()
	e.StartWorker(append(receiver.WorkerFlags(), "--store", store)...)
	const tricky = `=1+$(HOME)$$ "x"`
	job := e.File("job.yaml", harness.Job("train").Script(
		`echo "item $RUNTENDER_ITEM has $LR"`, `[ "$LR" != 007 ] || [ -n "$FIXED" ] || exit 7`,
		`if [ "$RUNTENDER_ITEM" = 2 ]; then printf %s "$LR"; else echo "{\"loss\": $((10 - RUNTENDER_ITEM))}"; fi > /dev/termination-log`).YAML())
	args := []string{"sweep", job, "--param", "LR=1e-3,007," + tricky + ",4", "--parallel", "2", "--key", "k", "--notify", "ops"}

	shown := e.CLI(append(args, "--sort-by", "loss")...).Exits(1)
	assert.Regexp(t, `(?s)item +LR +phase +reason +duration +loss +output +run\n3 +4 +Succeeded.*\n0 +1e-3 `, shown.Stdout)
	assert.Contains(t, shown.Stdout, "ExitError, code 7: 1 item\n")
	assert.Contains(t, shown.Stderr, "3 of 4 succeeded, 1 failed")

	sweep := sweepIn(t, e.CLI(append(args, "-o", "json")...).Exits(1))
	assert.Len(t, e.Created("jobs"), 4, "the key joined the sweep")
	assert.Equal(t, run.SweepCounts{Total: 4, Succeeded: 3, Failed: 1}, sweep.Counts)
	assert.Equal(t, tricky, sweep.Items[2].Output)
	assert.Contains(t, e.CLI("sweep", job, "--param", "LR=1", "--key", "k").Exits(4).Stderr, "differs in [notify items]")
	assert.Contains(t, receiver.Await(&harness.Run{ID: sweep.ID}, run.EventFinished, 1)[0].Text, "3 of 4 succeeded, 1 failed")
	assert.Empty(t, runOf(e, sweep.Items[0]).Status().Notify)
	assert.Contains(t, e.CLI("logs", sweep.ID, "--item", "1").OK().Stdout, "item 1 has 007")
	assert.Contains(t, e.CLI("pause", sweep.ID).Exits(4).Stderr, "is a sweep")
	rows, err := csv.NewReader(strings.NewReader(e.CLI("status", sweep.WorkflowID, "-o", "csv").OK().Stdout)).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, []string{"2", "'" + tricky, "Succeeded"}, rows[3][:3])

	rerun := e.CLI("rerun", sweep.WorkflowID, "--failed", "--env", "FIXED=1", "--env", "LR=9", "-o", "json").OK()
	assert.Contains(t, rerun.Stderr, "--env LR has no effect")
	again := sweepIn(t, rerun)
	require.Len(t, again.Items, 1)
	assert.Equal(t, [3]any{1, run.Params{"LR": "007"}, "{\"loss\": 9}"}, [3]any{again.Items[0].Index, again.Items[0].Params, strings.TrimSpace(again.Items[0].Output)})
	awaitListed(t, e, 5)
	awaitListed(t, e, 4, "--sweep", sweep.ID)
	e.Eventually("both sweeps to be listed as closed", func() error {
		table := e.CLI("list", "--sweeps").OK().Stdout
		if !regexp.MustCompile(again.WorkflowID + " .* Succeeded .*\n" + sweep.WorkflowID + " .* Failed .* 3 of 4 succeeded").MatchString(table) {
			return errors.New(table)
		}
		return nil
	})
	assert.NotContains(t, e.CLI("list", "--sweeps", "--phase", "Failed").OK().Stdout, again.WorkflowID)
	assert.JSONEq(t, "[]", e.CLI("list", "--sweeps", "--name", "another", "-o", "json").OK().Stdout)

	fromRecord := sweepIn(t, e.CLI("wait", sweep.ID, "--task-queue", "another", "--store", store, "-o", "json").Exits(1))
	assert.Equal(t, sweep, fromRecord)
}

func TestASweepIsScaledAndCanceled(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	sweep := startSweep(t, e, harness.Job("train").Held(harness.Hold), "--param", "SEED=1..9", "--parallel", "0")

	e.CLI("scale", sweep.WorkflowID, "--parallel", "1").OK()
	first := untilRunning(t, e, sweep, 1).Items[0]
	e.TemporalCLI("workflow", "signal", "--workflow-id", sweep.WorkflowID, "--name", "parallel", "--input", "2")
	untilRunning(t, e, sweep, 2)
	require.NoError(t, e.Temporal.TerminateWorkflow(t.Context(), first.WorkflowID, "", "by the test"))
	e.Eventually("a third item, in place of the one that was terminated", func() error {
		if created := len(e.Created("jobs")); created != 3 {
			return fmt.Errorf("there are %d", created)
		}
		return nil
	})
	assert.Contains(t, e.CLI("rerun", sweep.WorkflowID, "--failed").Exits(4).Stderr, "has not ended")

	final := sweepIn(t, e.CLI("cancel", sweep.WorkflowID, "--reason", "wrong data", "-o", "json").OK())

	assert.Equal(t, run.SweepCounts{Total: 9, Pending: 6, Failed: 1, Canceled: 2}, final.Counts)
	assert.Equal(t, run.ReasonTerminated, final.Items[0].Reason)
	runOf(e, final.Items[1]).Ends(harness.Outcome{Reason: run.ReasonCanceled, Says: []string{"wrong data"}})
	e.CLI("wait", sweep.WorkflowID, final.Items[1].WorkflowID).Exits(3)
}

func TestASweepThatIsTerminatedLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	receiver := e.StartReceiver()
	w := e.StartWorker(receiver.WorkerFlags()...)
	sweep := startSweep(t, e, harness.Job("train").Held(harness.Hold), "--param", "SEED=1..5", "--parallel", "2", "--notify", "ops:failed")
	items := untilRunning(t, e, sweep, 2).Items
	w.Stop()

	require.NoError(t, e.Temporal.TerminateWorkflow(t.Context(), sweep.WorkflowID, "", "by the test"))

	assert.Equal(t, run.ReasonTerminated, sweepIn(t, e.CLI("wait", sweep.WorkflowID, "-o", "json").Exits(1)).Reason)
	w.Restart()
	for _, item := range items[:2] {
		runOf(e, item).Ends(harness.Outcome{Reason: run.ReasonCanceled, Says: []string{"its sweep was terminated"}})
	}
	assert.Contains(t, receiver.Await(&harness.Run{ID: sweep.ID}, run.EventFailed, 1)[0].Text, "2 canceled, 3 not started")
	assert.Len(t, e.Created("jobs"), 2)
}

func TestASweepStopsEarly(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	for name, c := range map[string]struct {
		job    *harness.JobBuilder
		flag   string
		reason run.Reason
		failed int
	}{
		"past its failures":         {harness.Job("j").Script("exit 1"), "--max-failures=1", run.ReasonTooManyFailures, 2},
		"at a cause that all share": {harness.Job("j").Image("Not/An:Image!"), "--retries=0", run.ReasonInvalidImage, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := e.For(t)
			sweep := startSweep(t, e, c.job, "--param", "SEED=1..50", "--parallel", "1", c.flag)

			final := sweepIn(t, e.CLI("wait", sweep.WorkflowID, "-o", "json").Exits(1))

			assert.Equal(t, c.reason, final.Reason)
			assert.Equal(t, run.SweepCounts{Total: 50, Failed: c.failed, Pending: 50 - c.failed}, final.Counts)
			assert.Contains(t, final.Message, fmt.Sprintf("%d of 50 items were not started", 50-c.failed))
		})
	}
}

func TestASweepStartsFromTemporalAlone(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	manifest := harness.Job("j").Script(`printf %s "$LR" > /dev/termination-log`).YAML()
	start := func(id, fields string) {
		e.TemporalCLI("workflow", "start", "--type", "runtender.Sweep", "--task-queue", e.Queue, "--workflow-id", id,
			"--input", fmt.Sprintf(`{"run": {"manifest": %s}, %s}`, harness.JSON(manifest), fields))
	}

	start(e.Queue+"-good", `"matrix": {"LR": [1e-3]}, "items": [{"LR": "0.30"}], "parallel": 4, "maxFailures": 5`)
	start(e.Queue+"-bad", `"matrix": {"LR": []}`)

	good := sweepIn(t, e.CLI("wait", e.Queue+"-good", "-o", "json").OK())
	assert.Equal(t, [2]string{"1e-3", "0.30"}, [2]string{good.Items[0].Output, good.Items[1].Output})
	assert.Contains(t, e.CLI("wait", e.Queue+"-bad").Exits(1).Stderr, `matrix: "LR" has no values`)

	parents := worker.New(e.Temporal, e.Queue+"-parent", worker.Options{})
	parents.RegisterWorkflowWithOptions(workflows.ExecuteSweep, workflow.RegisterOptions{Name: "parent"})
	require.NoError(t, parents.Start())
	defer parents.Stop()
	parent, err := e.Temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: e.Queue + "-parent"}, "parent",
		run.Sweep{Run: run.Spec{Manifest: run.Manifest(manifest)}, Items: []run.Params{{"LR": "5"}}}, workflows.Options{TaskQueue: e.Queue})
	require.NoError(t, err)
	var result run.SweepStatus
	require.NoError(t, parent.Get(t.Context(), &result))
	assert.Equal(t, "5", result.Items[0].Output)
}

func rayJobsOfASweepGetTheirParametersAsTyped(t *testing.T) {
	e := harness.New(t)
	e.StartWorker()
	const tricky = "${HOME}$(HOME)$$"
	job := harness.RayJob("train").Entrypoint(`echo "got $LR $ODD $RUNTENDER_ITEM"`).YAML()

	sweep := sweepIn(t, e.CLI("sweep", e.File("job.yaml", job), "--param", "LR=1e-3", "--param", "ODD="+tricky, "-o", "json").OK())

	assert.Contains(t, e.CLI("logs", sweep.WorkflowID, "--item", "0", "--prefix=false").OK().Stdout, "got 1e-3 "+tricky+" 0\n")
}
