//go:build e2e

package main

import (
	"fmt"
	"os"

	"github.com/prometheus/procfs"
)

// cpu is processor time in seconds, by who used it. The rest of the machine's is Kubernetes'.
type cpu struct{ machine, temporal, worker, clients float64 }

// charge adds to spent the processor time that is used while do runs.
func (b *bench) charge(spent *cpu, do func()) {
	before := b.readCPU()
	do()
	after := b.readCPU()
	spent.machine += after.machine - before.machine
	spent.temporal += after.temporal - before.temporal
	spent.worker += after.worker - before.worker
	spent.clients += after.clients - before.clients
}

func (b *bench) readCPU() cpu {
	proc, err := procfs.NewDefaultFS()
	if !b.ok(err) {
		return cpu{}
	}
	of := func(pid int) float64 {
		process, err := proc.Proc(pid)
		if !b.ok(err) {
			return 0
		}
		stat, err := process.Stat()
		b.ok(err)
		return stat.CPUTime()
	}
	stat, err := proc.Stat()
	b.ok(err)
	all := stat.CPUTotal
	return cpu{all.User + all.Nice + all.System + all.IRQ + all.SoftIRQ, of(b.TemporalPID()), of(b.worker.PID()), of(os.Getpid())}
}

// each gives the share of one of n runs.
func (c cpu) each(n int) string {
	ms := func(seconds float64) float64 { return 1000 * seconds / float64(n) }
	return fmt.Sprintf("%.0f ms (Kubernetes %.0f, Temporal %.0f, worker %.0f, clients %.0f)",
		ms(c.machine), ms(c.machine-c.temporal-c.worker-c.clients), ms(c.temporal), ms(c.worker), ms(c.clients))
}
