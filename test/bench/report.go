//go:build e2e

package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

type row struct{ measure, ours, bare, ratio string }

func (b *bench) report(measure, ours, bare, ratio string) {
	if !b.failed() {
		b.rows = append(b.rows, row{measure, ours, bare, ratio})
		fmt.Fprintln(os.Stderr, " ", b.rows[len(b.rows)-1]) // a measure can take half an hour
	}
}

func printTable(machine string, rows []row) {
	fmt.Printf("%s\n\n| Measure | runtender | Bare | Times bare |\n| --- | --- | --- | --- |\n", machine)
	for _, r := range rows {
		fmt.Printf("| %s | %s | %s | %s |\n", r.measure, r.ours, r.bare, r.ratio)
	}
}

// describeMachine names the hardware, the versions, and the load that is there before the benchmark's own.
func describeMachine(ctx context.Context) string {
	// What cannot be read shows as unknown.
	find := func(pattern string, text []byte) string {
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return "unknown"
	}
	file := func(path string) []byte { text, _ := os.ReadFile(path); return text }
	output := func(name string, args ...string) []byte {
		text, _ := exec.CommandContext(ctx, name, args...).Output()
		return text
	}
	memory, _ := strconv.ParseFloat(find(`MemTotal:\s*(\d+)`, file("/proc/meminfo")), 64)
	return fmt.Sprintf("%d cores of %s and %.0f GiB, with a load of %s at the start. Kubernetes %s, Temporal %s, %s.",
		runtime.NumCPU(), find(`model name\s*: (.*)`, file("/proc/cpuinfo")), memory/(1<<20), find(`^(\S+)`, file("/proc/loadavg")),
		find(`Server Version: v(\S+)`, output("kubectl", "version", "--kubeconfig", os.Getenv("RUNTENDER_TEST_KUBECONFIG"))),
		find(`Server ([\d.]+)`, output("temporal", "--version")), runtime.Version())
}

type samples []time.Duration

func (s samples) mean() time.Duration {
	var sum time.Duration
	for _, d := range s {
		sum += d
	}
	return sum / time.Duration(max(len(s), 1))
}

func (s samples) median() time.Duration {
	if len(s) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) withMean() string   { return duration(s.mean()) + s.spread() }
func (s samples) withMedian() string { return duration(s.median()) + s.spread() }

func (s samples) spread() string {
	if len(s) < 2 {
		return ""
	}
	return fmt.Sprintf(" (%s to %s)", duration(slices.Min(s)), duration(slices.Max(s)))
}

func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%.1f ms", 1000*d.Seconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	default:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
}

func size(bytes float64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%.0f KB", bytes/1e3)
	}
	return fmt.Sprintf("%.1f MB", bytes/1e6)
}

func ratio(ours, bare time.Duration) string {
	return fmt.Sprintf("%.2f", ours.Seconds()/bare.Seconds())
}

func per(count, n int) float64 { return float64(count) / float64(n) }

// shares lists counts, each divided by n.
func shares(counts map[string]int, n int) string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%.3g %s", per(counts[kind], n), kind))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
