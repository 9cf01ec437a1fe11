//go:build e2e

package main

import (
	"fmt"

	"go.temporal.io/api/enums/v1"

	"github.com/runtender/runtender/test/rig"
)

// billed names the events of a run that Temporal Cloud counts as actions. The local activities of one workflow task count as one.
var billed = map[enums.EventType]string{
	enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:        "start",
	enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:           "activity",
	enums.EVENT_TYPE_MARKER_RECORDED:                   "local activity",
	enums.EVENT_TYPE_TIMER_STARTED:                     "timer",
	enums.EVENT_TYPE_UPSERT_WORKFLOW_SEARCH_ATTRIBUTES: "search attributes",
}

// history counts what a run costs Temporal.
func history(b *bench) {
	b.reportHistory("ends at once", b.run(rig.FakeJob("brief")))
	b.reportHistory("is seen running, and succeeds", b.run(rig.RealJob("typical", "sleep 5")))
}

func (b *bench) reportHistory(story, name string) {
	events, err := b.History(b.ctx, name)
	b.ok(err)
	actions, total := map[string]int{}, 0
	tasks := map[int64]bool{}
	for _, event := range events {
		task := event.GetMarkerRecordedEventAttributes().GetWorkflowTaskCompletedEventId()
		if action := billed[event.GetEventType()]; action != "" && !tasks[task] {
			actions[action]++
			total++
		}
		tasks[task] = task != 0
	}
	b.report("History of a run that "+story, fmt.Sprintf("%d events; %d billable actions (%s)", len(events), total, shares(actions, 1)), "", "")
}
