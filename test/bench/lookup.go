//go:build e2e

package main

import (
	"fmt"
	"strings"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/runtender/runtender/test/rig"
)

// lookup times the commands that find runs, among many. Each run is refused for its namespace,
// which is the quickest way to a closed one with a whole status.
func lookup(b *bench) {
	n := b.size(10_000)
	ids := make([]string, n)
	b.each(n, func(i int) {
		ids[i] = b.newID()
		name := fmt.Sprint("job-", i%100)
		b.ok(b.Start(b.ctx, name+"-"+ids[i], rig.Spec{"id": ids[i], "manifest": rig.FakeJob(name), "namespace": "elsewhere"}))
		_, err := b.Closed(b.ctx, name+"-"+ids[i])
		b.ok(err)
	})
	b.ok(rig.Until(b.ctx, "Temporal to list every run as closed", func() error {
		counted, err := b.Temporal.CountWorkflow(b.ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Failed'"})
		if err == nil && int(counted.GetCount()) < n {
			return fmt.Errorf("it lists %d", counted.GetCount())
		}
		return err
	}))

	oldest := strings.NewReplacer("WORKFLOW_ID", "job-0-"+ids[0], "RUN_ID", ids[0], "NAME", "job-0")
	for _, command := range []string{"status WORKFLOW_ID", "status RUN_ID", "status NAME --latest", "list", "list --name NAME", "list --limit 0"} {
		var times samples
		for range 3 {
			times = append(times, timed(func() { b.execute(b.Command(b.ctx, b.ours.kubeconfig, strings.Fields(oldest.Replace(command))...)) }))
		}
		b.report(fmt.Sprintf("`runtender %s` among %d runs, median of 3", command, n), times.withMedian(), "", "")
	}
}
