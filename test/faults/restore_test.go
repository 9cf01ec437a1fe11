//go:build e2e

package faults

import (
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/runtender/runtender/test/rig"
)

// A restore reaches back into every open run, so it has stories of its own, which know when it comes.
func TestPromisesHoldThroughARestoreOfTemporal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, binary)
	var beforeBackup, beforeRestore sync.WaitGroup
	backedUp, restored := make(chan struct{}), make(chan struct{})
	untilBackup := func() {
		beforeBackup.Done()
		<-backedUp
	}
	untilRestore := func() {
		beforeRestore.Done()
		<-restored
	}
	runs := func(p *play) {
		p.start(rig.HeldJob(p.name), nil, companion)
		p.reach("Running")
	}
	onlyInTheStore := want{reason: "Completed", attempts: []ending{completes}, reaped: true}
	stories := []story{
		{"outlives-restore", once(completes), func(p *play) {
			runs(p)
			untilBackup()
			untilRestore()
			p.finish(1)
		}},
		{"is-reopened", onlyInTheStore, func(p *play) {
			runs(p)
			untilBackup()
			p.finish(1)
			p.close()
			untilRestore()
			p.close()
		}},
		{"is-forgotten", onlyInTheStore, func(p *play) {
			untilBackup()
			runs(p)
			untilRestore()
			p.hearOfUnknownRun()
			p.finish(1)
		}},
	}
	each := 2
	if *full {
		each = 30
	}
	var plays []*play
	for i := range each * len(stories) {
		plays = append(plays, w.newPlay(stories[i%len(stories)], *seed<<32+uint64(i)))
	}
	beforeBackup.Add(len(plays))
	beforeRestore.Add(len(plays))

	var restoring sync.WaitGroup
	restoring.Go(func() {
		beforeBackup.Wait()
		assert.NoError(t, w.BackUpTemporal(t.Context()))
		close(backedUp)
		beforeRestore.Wait()
		assert.NoError(t, w.RestoreTemporal(t.Context()))
		close(restored)
	})
	performAll(t.Context(), plays)
	restoring.Wait()

	t.Logf("%d runs; %d broke a promise", len(plays), w.judgeAll(t, plays))
}

// hearOfUnknownRun waits until the reaper has found that Temporal does not know the run.
func (p *play) hearOfUnknownRun() {
	p.until("the Event RunUnknown", func() error {
		events, err := p.Admin.CoreV1().Events(p.Namespace).List(p.ctx, metav1.ListOptions{FieldSelector: "reason=RunUnknown,involvedObject.name=" + p.workload(1)})
		if err == nil && len(events.Items) == 0 {
			return errors.New("there is none")
		}
		return err
	})
}
