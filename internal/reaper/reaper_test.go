package reaper

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func traceOf(id string, annotations ...string) workload.Trace {
	trace := workload.Trace{Ref: wire.Ref{Name: id}, Annotations: map[string]string{wire.AnnotationWorkflowID: id}, CreatedAt: now}
	for i := 0; i < len(annotations); i += 2 {
		trace.Annotations[annotations[i]] = annotations[i+1]
	}
	return trace
}

func healthy(count int) (traces []workload.Trace) {
	for i := range count {
		trace := traceOf(strconv.Itoa(i))
		trace.CreatedAt = now.Add(-time.Hour)
		traces = append(traces, trace)
	}
	return traces
}

func TestChooseAmongThousandsOfHealthyRuns(t *testing.T) {
	orphan, deleting := traceOf("x"), traceOf("x", wire.AnnotationRetainUntil, wire.Forever)
	orphan.Orphaned, deleting.Deleting = true, true
	for name, c := range map[string]struct {
		trace     workload.Trace
		cut, want bool
	}{
		"a healthy run waits its turn":          {traceOf("x"), false, false},
		"a terminated run is due":               {traceOf("x"), true, true},
		"an expired retention is due":           {traceOf("x", wire.AnnotationRetainUntil, "2025-12-31T23:59:59Z"), false, true},
		"an orphan is due":                      {orphan, false, true},
		"a workload that will not go is due":    {deleting, false, true},
		"a retention that holds is left":        {traceOf("x", wire.AnnotationRetainUntil, "2026-01-01T00:00:01Z"), true, false},
		"an archived workload is left":          {traceOf("x", wire.AnnotationRetainUntil, wire.Forever), true, false},
		"a mark that cannot be read is obeyed":  {traceOf("x", wire.AnnotationRetainUntil, "next week"), true, false},
		"a workload never to be cleaned is too": {traceOf("x", wire.AnnotationCleanup, "never"), false, false},
	} {
		t.Run(name, func(t *testing.T) {
			due := choose(append(healthy(2000), c.trace), map[string]bool{"x": c.cut}, nil, nil, now)
			assert.Equal(t, c.want, due[0].Ref.Name == "x")
			assert.LessOrEqual(t, len(due), audits+1)
		})
	}
}

func TestChooseComesToEveryRunInTurn(t *testing.T) {
	traces, asked := healthy(3*audits), map[attemptKey]time.Time{}
	for sweep := range 3 {
		for _, trace := range choose(traces, nil, nil, asked, now) {
			asked[keyOf(trace)] = now.Add(time.Duration(sweep) * time.Minute)
		}
	}
	assert.Len(t, asked, len(traces))
}
