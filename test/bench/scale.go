//go:build e2e

package main

import (
	"fmt"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/runtender/runtender/test/rig"
)

// waiting measures a worker that has many runs and nothing to do, and then their takeover.
func waiting(b *bench) {
	n, start := b.size(10_000), b.footprint()
	names := b.hold(n)

	window, began, before := time.Duration(b.size(60))*time.Second, time.Now(), b.scrape(b.worker)
	rig.Sleep(b.ctx, window)
	after := b.scrape(b.worker)
	load := (after[cpuSeconds] - before[cpuSeconds]) / window.Seconds()
	calls := after[temporalCalls] + after[temporalPolls] - before[temporalCalls] - before[temporalPolls]
	b.report(fmt.Sprintf("Calls to Temporal for %d waiting runs together, in %s", n, duration(window)),
		fmt.Sprintf("%.0f, which is %.2f an hour for each run", calls, calls/window.Hours()/float64(n)), "", "")
	asked, kinds := b.requests(b.ours, began)
	b.report(fmt.Sprintf("API requests for %d waiting runs together, in %s", n, duration(window)), fmt.Sprintf("%d (%s)", asked, shares(kinds, 1)), "", "")
	b.report(fmt.Sprintf("Worker CPU for %d waiting runs", n), fmt.Sprintf("%.1f%% of a core", 100*load), "", "")
	full := b.footprint()
	b.report(fmt.Sprintf("Worker memory for each of %d waiting runs", n), fmt.Sprintf("%s resident; %s live",
		size((full.resident-start.resident)/float64(n)), size((full.live-start.live)/float64(n))), "", "")

	pairs := min(n, 9)
	ours, bare := b.compare(pairs, func() time.Duration {
		name := names[0]
		names = names[1:]
		defer b.canceled(name)
		return b.untilPodGone(name, func() { b.ok(b.Temporal.CancelWorkflow(b.ctx, name, "")) })
	}, func() time.Duration {
		name := b.create(rig.HeldJob("bare"))
		b.see(name, ready(1))
		return b.untilPodGone(name, func() { b.remove(name) })
	})
	b.report(fmt.Sprintf("Cancel with %d waiting until the pod is gone, median of %d", n, pairs), ours.withMedian(), bare.withMedian(), ratio(ours.median(), bare.median()))
	b.takeovers(len(names))
}

// leaks measures what is left when runs have gone. A second wave tells what leaks from what is only kept for the next time.
func leaks(b *bench) {
	n, start := b.size(2000), b.footprint()
	names := b.hold(n)
	full := b.footprint()
	after := b.dismiss(names)
	again := b.dismiss(b.hold(n))
	when := fmt.Sprintf("before, with and after %d runs, and after as many again", n)
	b.report("Goroutines "+when, fmt.Sprintf("%.0f; %.0f; %.0f; %.0f", start.goroutines, full.goroutines, after.goroutines, again.goroutines), "", "")
	b.report("Live memory "+when, fmt.Sprintf("%s; %s; %s; %s", size(start.live), size(full.live), size(after.live), size(again.live)), "", "")
}

// dismiss cancels runs, and returns the worker's footprint once it has had time to forget their pods.
func (b *bench) dismiss(names []string) footprint {
	b.each(len(names), func(i int) { b.ok(b.Temporal.CancelWorkflow(b.ctx, names[i], "")) })
	b.each(len(names), func(i int) { b.canceled(names[i]) })
	rig.Sleep(b.ctx, 2*time.Minute+5*time.Second)
	return b.footprint()
}

func takeover(b *bench) { b.takeovers(len(b.hold(b.size(1000)))) }

var endings = []struct {
	name   string
	signal syscall.Signal
}{{"SIGTERM", syscall.SIGTERM}, {"SIGKILL", syscall.SIGKILL}}

// takeovers times from the signal that ends the only busy worker until an idle one tends all of its n runs.
func (b *bench) takeovers(n int) {
	for _, end := range endings {
		heir := b.startWorker()
		if b.failed() {
			return
		}
		took := timed(func() { b.worker.Signal(end.signal); b.tend(n, heir) })
		b.report(fmt.Sprintf("Takeover of %d runs after %s", n, end.name), duration(took), "", "")
		b.worker = heir
	}
}

// replicas measures a burst with three workers, how they share runs, and the takeover from one of them.
func replicas(b *bench) {
	b.others = []*rig.Worker{b.startWorker(), b.startWorker()}
	n := b.size(300)
	ours, bare := b.bursts(1, n)
	b.report(fmt.Sprintf("Burst of %d with three workers", n), duration(ours.mean()), duration(bare.mean()), ratio(ours.mean(), bare.mean()))

	n = len(b.hold(b.size(1000)))
	b.report(fmt.Sprintf("Shares of %d runs among three workers", n), fmt.Sprintf("%d; %d; %d", b.active(b.worker), b.active(b.others[0]), b.active(b.others[1])), "", "")
	for _, end := range endings {
		share := b.active(b.worker)
		took := timed(func() { b.worker.Signal(end.signal); b.tend(n, b.others...) })
		b.report(fmt.Sprintf("Takeover from one of three workers after %s", end.name), fmt.Sprintf("%s for %d runs", duration(took), share), "", "")
		b.worker, b.others = b.others[0], []*rig.Worker{b.others[1], b.startWorker()}
	}
}

// crowd measures small runs alone, then beside one very wide run, then among pods that are no run's.
func crowd(b *bench) {
	probe := func(where string) {
		n := b.size(100)
		ours, bare := b.bursts(1, n)
		b.report(fmt.Sprintf("Burst of %d %s", n, where), duration(ours.mean()), duration(bare.mean()), ratio(ours.mean(), bare.mean()))
		b.report("Job finished, to the workflow knowing, "+where, b.notices(b.size(7)).withMedian(), "", "")
		b.report("Worker's live memory "+where, size(b.footprint().live), "", "")
	}
	probe("in an empty namespace")

	width, job := b.size(2000), rig.HeldJob("wide")
	job.Spec.Parallelism, job.Spec.Completions = new(int32(width)), new(int32(width))
	wide := b.start(job)
	b.see(wide, ready(width))
	probe(fmt.Sprintf("beside a run of %d pods", width))
	b.cancel(wide)

	strangers, spec := b.size(5000), rig.FakeJob("").Spec.Template.Spec
	spec.SchedulerName = "nobody"
	b.each(strangers, func(int) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "stranger-" + b.newID()}, Spec: spec}
		_, err := b.Admin.CoreV1().Pods(b.Namespace).Create(b.ctx, pod, metav1.CreateOptions{})
		b.ok(err)
	})
	probe(fmt.Sprintf("among %d unrelated pods", strangers))
}
