//go:build e2e

package e2e

import (
	"testing"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestReaperDeletesPodsThatOutlivedTheirJobAndItsWorkflow(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker(quickReaper...)
	r := e.Submit(harness.Job("orphaned").Script(harness.Forever).YAML())
	r.UntilPhase(run.Running)
	w.Stop().OK()
	e.Kubectl("delete", "job", r.WorkflowID, "--cascade=orphan")
	e.TemporalCLI("workflow", "terminate", "-w", r.WorkflowID)

	w.Restart()

	r.AwaitGone()
}
