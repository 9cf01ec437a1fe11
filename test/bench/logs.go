//go:build e2e

package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/test/rig"
)

const (
	containersPerRun = 10
	// printer numbers its lines, and says at SIGTERM how many there were. At 4 KB each, they fill a spare node's 1 MiB in under five minutes.
	printer = `pad=$(printf %04000d 0); n=0; trap 'stop=1' TERM
until [ "$stop" ]; do n=$((n+1)); echo "$pad $NAME $n"; sleep 1; done; echo "last $NAME $n"`
	linesPerRotation = 1 << 20 / 4000
)

// logs has real containers print until every log has been rotated, and then counts the lines in the store.
func logs(b *bench) {
	store := "--store=file://" + filepath.Join(b.Dir, "store")
	b.worker.Kill()
	b.worker = b.startWorker(store)
	start := b.footprint()

	names := make([]string, b.size(1000/containersPerRun))
	for i := range names {
		names[i] = b.start(printingJob())
		b.see(names[max(i-3, 0)], ready(1)) // a runtime on two cores times out if it is given them all at once
	}
	b.each(len(names), func(i int) { b.see(names[i], ready(1)) })
	containers, window := len(names)*containersPerRun, (linesPerRotation+30)*time.Second
	before := b.scrape(b.worker)
	rig.Sleep(b.ctx, window)
	after := b.scrape(b.worker)
	b.report(fmt.Sprintf("Worker CPU and memory while %d containers print into a store", containers), fmt.Sprintf("%.0f%% of a core; %s resident for each",
		100*(after[cpuSeconds]-before[cpuSeconds])/window.Seconds(), size((after[resident]-start.resident)/float64(containers))), "", "")

	b.each(len(names), func(i int) { b.cancel(names[i]) })
	var all tally
	for _, name := range names {
		b.countLines(&all, name, store)
	}
	b.report(fmt.Sprintf("Lines lost of %d containers", containers),
		fmt.Sprintf("%d of %d, in %d gaps; %d logs lack their end; %d were rotated; %d runs warn of a loss",
			all.printed-all.stored, all.printed, all.gaps, containers-all.ended, all.rotated, all.warned), "", "")
}

func printingJob() *batchv1.Job {
	job := rig.RealJob("printing", printer)
	pod := &job.Spec.Template.Spec
	pod.NodeSelector = map[string]string{"sandbox/spare": "true"}
	pod.Tolerations = []corev1.Toleration{{Key: "sandbox/spare", Operator: corev1.TolerationOpExists}}
	pod.TerminationGracePeriodSeconds = new(int64(60))
	container := pod.Containers[0]
	pod.Containers = nil
	for i := range containersPerRun {
		container.Name = fmt.Sprint("c", i)
		container.Env = []corev1.EnvVar{{Name: "NAME", Value: container.Name}}
		pod.Containers = append(pod.Containers, container)
	}
	return job
}

// tally counts lines, the gaps between them, the logs that have their last line or outgrew a file, and the runs that warn.
type tally struct{ printed, stored, gaps, ended, rotated, warned int }

// countLines reads a run's logs, which by now only the store has. A line that is repeated or out of order fails the measure.
func (b *bench) countLines(all *tally, name, store string) {
	cmd := b.Command(b.ctx, b.ours.kubeconfig, "logs", name, store)
	var warnings strings.Builder
	cmd.Stderr = &warnings
	out, err := cmd.StdoutPipe()
	if !b.ok(err) || !b.ok(cmd.Start()) {
		return
	}
	latest := map[string]int{}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		fields = append([]string{"", "", ""}, fields...)[len(fields):] // less the prefix
		container := fields[1]
		number, err := strconv.Atoi(fields[2])
		switch {
		case !b.ok(err):
		case fields[0] == "last":
			all.ended++
		case number <= latest[container]:
			b.fail(fmt.Errorf("line %d of %s/%s follows line %d", number, name, container, latest[container]))
		default:
			all.stored++
			if number > latest[container]+1 {
				all.gaps++
				fmt.Fprintf(os.Stderr, "  %s/%s lacks lines %d to %d\n", name, container, latest[container]+1, number-1)
			}
		}
		latest[container] = number
	}
	b.ok(cmd.Wait())
	if strings.Contains(warnings.String(), "may lack") {
		all.warned++
	}
	for _, printed := range latest {
		all.printed += printed
		if printed > linesPerRotation {
			all.rotated++
		}
	}
}
