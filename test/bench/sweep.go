//go:build e2e

package main

import (
	"fmt"
	"time"

	"github.com/runtender/runtender/test/rig"
)

// sweep has as many runs open as the other side has clients.
func (b *bench) sweep(n int) time.Duration {
	return timed(func() {
		if started, err := b.StartSweep(b.ctx, "sweep-"+b.newID(), rig.FakeJob("item"), n, clients); b.ok(err) {
			b.ok(started.Get(b.ctx, nil))
		}
	})
}

func sweep(b *bench) {
	n, pairs := b.size(300), b.size(3)
	swept, direct := b.compare(pairs, func() time.Duration { return b.sweep(n) }, func() time.Duration {
		return timed(func() { b.each(n, func(int) { b.run(rig.FakeJob("direct")) }) })
	})
	b.report(fmt.Sprintf("Sweep of %d, %d at a time, beside the same runs started directly, median of %d", n, clients, pairs),
		swept.withMedian(), direct.withMedian(), ratio(swept.median(), direct.median()))
}

func largeSweep(b *bench) {
	few, many := b.size(1000), b.size(10_000)
	small := b.sweep(few) / time.Duration(few)
	large := b.sweep(many) / time.Duration(many)
	b.report(fmt.Sprintf("Time for each item of a sweep of %d, beside one of %d", many, few), duration(large), duration(small), ratio(large, small))
}
