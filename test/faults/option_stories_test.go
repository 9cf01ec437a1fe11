//go:build e2e

package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/runtender/runtender/test/rig"
)

var notifies = story{"notifies", want{reason: "Completed", attempts: []ending{completes}, notifies: true}, func(p *play) {
	p.start(rig.FakeJob(p.name), nil)
}}

// optionStories are those of Jobs with several pods, another cleanup, notifications, a limit or a sweep.
var optionStories = []story{
	{"has-four-pods", once(completes), func(p *play) { p.start(withPods(rig.FakeJob(p.name), 4), nil) }},
	{"loses-one-pod", once(exits7), func(p *play) {
		p.start(withPods(rig.RealJob(p.name, `[ "$JOB_COMPLETION_INDEX" = 1 ] || sleep 3600; `+speak+"exit 7"), 2), nil)
	}},
	{"canceled-wide", once(canceled), func(p *play) {
		p.start(withPods(rig.HeldJob(p.name), 4), nil)
		p.reach("Running")
		p.cancel()
	}},
	onFrozenNode,

	{"always-fails", under("always", exits7), func(p *play) { p.start(rig.RealJob(p.name, speak+"exit 7"), nil, companion) }},
	{"always-succeeds", under("always", completes), func(p *play) { p.start(rig.FakeJob(p.name), nil) }},
	{"never-succeeds", under("never", completes), func(p *play) { p.start(rig.FakeJob(p.name), nil, companion) }},
	{"never-canceled", under("never", canceled), func(p *play) {
		p.start(rig.HeldJob(p.name), nil)
		p.reach("Running")
		p.cancel()
	}},

	notifies,
	{"tells-of-cancel", want{reason: "Canceled", attempts: []ending{canceled}, notifies: true}, func(p *play) {
		p.start(rig.HeldJob(p.name), nil)
		p.reach("Running")
		p.cancel()
	}},

	{"limit", want{}, shareALimit},
	{"sweep", want{}, sweepOfFour},
}

func withPods(job *batchv1.Job, pods int32) *batchv1.Job {
	job.Spec.Parallelism, job.Spec.Completions = &pods, &pods
	job.Spec.CompletionMode = new(batchv1.IndexedCompletion)
	return job
}

func under(cleanup string, e ending) want {
	w := once(e)
	w.cleanup = cleanup
	return w
}

// shareALimit starts three runs that may only go one at a time.
func shareALimit(group *play) {
	takesTurn := story{"takes-turn", once(completes), func(p *play) {
		p.start(rig.HeldJob(p.name), rig.Spec{"concurrency": rig.Spec{"name": "db-" + group.id}})
		p.reach("Running")
		p.dawdle(2 * time.Second)
		p.finish(1)
	}}
	for range 3 {
		group.parts = append(group.parts, group.newPlay(takesTurn, group.rand.Uint64()))
	}
	for _, p := range group.parts {
		for _, rival := range filter(group.parts, func(other *play) bool { return other != p }) {
			p.rivals = append(p.rivals, rival.evidence)
		}
	}
	performAll(group.ctx, group.parts)
}

// sweepOfFour plays a sweep to its end, and has each of its items judged as a run.
func sweepOfFour(group *play) {
	const items = 4
	group.until("the start", func() error {
		_, err := group.StartSweep(group.ctx, group.workload(1), rig.FakeJob("item"), items, 2)
		return err
	})
	var result struct {
		Counts rig.Counts
		Items  []struct{ WorkflowID string }
	}
	group.until("the sweep's result", func() error {
		var text json.RawMessage
		if err := group.Temporal.GetWorkflow(group.ctx, group.workload(1), "").Get(group.ctx, &text); err != nil {
			return err
		}
		return json.Unmarshal(text, &result)
	})
	for _, item := range slices.Compact(result.Items) {
		p := group.newPlay(story{"item", once(completes), func(*play) {}}, 0)
		p.id = item.WorkflowID[len(item.WorkflowID)-len(p.id):]
		group.parts = append(group.parts, p)
	}
	performAll(group.ctx, group.parts)
	if result.Counts != (rig.Counts{Total: items, Succeeded: items}) || len(group.parts) != items {
		group.err = errors.Join(group.err, fmt.Errorf("the sweep's result is %+v", result))
	}
}
