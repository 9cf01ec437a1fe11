package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/runtender/runtender/run"
)

// tailLines is how much of a log the description of a failed run shows.
const tailLines = 10

// printStatus writes a status to standard output.
func (a *app) printStatus(s run.Status, f format) error {
	if f == formatJSON {
		return writeJSON(a.out, s)
	}
	a.describe(a.out, s, time.Now())
	return nil
}

// describe writes a status for a person: the cause first, then how it came about.
func (a *app) describe(w io.Writer, s run.Status, now time.Time) {
	a.headline(w, s, now)
	if s.Stale {
		a.mark(w, yellow, "!", "no worker answered, so this is what the run last wrote down")
	}
	for _, warning := range s.Warnings {
		a.mark(w, yellow, "!", "%s", warning)
	}
	fmt.Fprintln(w)
	writeTable(w, "", facts(s, now))
	section(w, "Timeline", timeline(s, now))
	if len(s.Attempts) > 1 {
		section(w, "Attempts", attempts(s, now))
	}
	section(w, "Pods", pods(s))
	if s.Phase == run.Failed && len(s.LogTail) > 0 && s.LogTail[0].Text != "" {
		tail := s.LogTail[0]
		lines := strings.Split(strings.TrimRight(tail.Text, "\n"), "\n")
		text := strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
		fmt.Fprintf(w, "\n%s\n", hang(escape("End of the log of "+tail.Pod+"/"+tail.Container+"\n"+text)))
	}
}

// headline names the run, its phase, the cause and the way out.
func (a *app) headline(w io.Writer, s run.Status, now time.Time) {
	name := escapeLine(s.WorkflowID)
	c, mark, title := cyan, "►", name+" is "+strings.ToLower(string(s.Phase))
	switch {
	case s.Phase == run.Succeeded:
		c, mark, title = green, "✓", name+" succeeded"
	case s.Phase == run.Failed:
		c, mark, title = red, "✗", name+" failed"
	case s.Phase == run.Canceled:
		c, mark, title = yellow, "!", name+" was canceled"
	case !s.FailsAt.IsZero(), s.Reason == run.ReasonClusterUnreachable:
		c, mark = yellow, "!"
	}
	if last := len(s.Timeline) - 1; s.Phase == run.Succeeded && last > 0 {
		title += " in " + span(s.Timeline[0].At, s.Timeline[last].At)
	}
	if s.Reason != "" && s.Reason != run.ReasonCompleted && s.Reason != run.ReasonCanceled {
		title += ": " + string(s.Reason)
	}
	lines := []string{title}
	if s.Phase != run.Succeeded {
		lines = append(lines, s.Message, s.Hint)
	}
	if !s.FailsAt.IsZero() {
		lines = append(lines, "the run fails in "+span(now, s.FailsAt)+" unless this clears")
	}
	a.mark(w, c, mark, "%s", strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"))
}

func facts(s run.Status, now time.Time) [][]string {
	var rows [][]string
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []string{name, value})
		}
	}
	add("Name", s.Name)
	add("Run ID", s.ID)
	add("Workload", strings.TrimSpace(s.Kind+" "+s.Workload))
	add("Namespace", s.Namespace)
	if !s.CreatedAt.IsZero() {
		add("Created", fmt.Sprintf("%s (%s ago)", clock(s.CreatedAt, now), age(s.CreatedAt, now)))
	}
	add("Submitted by", s.SubmittedBy)
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		labels = append(labels, key+"="+s.Labels[key])
	}
	add("Labels", strings.Join(labels, ", "))
	if s.ExitCode != nil {
		add("Exit code", fmt.Sprint(*s.ExitCode))
	}
	add("Output", strings.TrimSpace(s.Output))
	add("Logs", s.Logs)
	if s.Results.PVC != "" {
		add("Results", s.Results.PVC+":"+s.Results.Path)
	}
	if s.Phase.Final() {
		add("Teardown", teardownText(s.Teardown, now))
	}
	return rows
}

func teardownText(t run.Teardown, now time.Time) string {
	text := string(t.State)
	if !t.RetainUntil.IsZero() && t.State == run.TeardownRetained {
		text += " until " + clock(t.RetainUntil, now)
	}
	if len(t.Remaining) > 0 {
		text += "; remaining: " + strings.Join(t.Remaining, ", ")
	}
	return text
}

func timeline(s run.Status, now time.Time) [][]string {
	rows := make([][]string, len(s.Timeline))
	for i, step := range s.Timeline {
		rows[i] = []string{clock(step.At, now), string(step.Phase)}
		if i+1 < len(s.Timeline) {
			rows[i] = append(rows[i], span(step.At, s.Timeline[i+1].At))
		} else if !step.Phase.Final() {
			rows[i] = append(rows[i], span(step.At, now)+" so far")
		}
	}
	return rows
}

func attempts(s run.Status, now time.Time) [][]string {
	rows := make([][]string, len(s.Attempts))
	for i, attempt := range s.Attempts {
		took := "-"
		if !attempt.SubmittedAt.IsZero() && (!attempt.FinishedAt.IsZero() || !s.Phase.Final()) {
			took = span(attempt.SubmittedAt, cmp.Or(attempt.FinishedAt, now))
		}
		rows[i] = []string{attempt.Workload, cmp.Or(string(attempt.Reason), string(attempt.Phase)), took, attempt.Message}
	}
	return rows
}

func pods(s run.Status) [][]string {
	rows := make([][]string, len(s.Pods))
	for i, pod := range s.Pods {
		rows[i] = []string{pod.Name, pod.State}
		if pod.Node != "" {
			rows[i] = append(rows[i], "on "+pod.Node)
		}
	}
	return rows
}

// writeRuns writes one line for each run.
func writeRuns(w io.Writer, runs []run.Status, now time.Time) {
	rows := [][]string{{"RUN", "NAMESPACE", "KIND", "PHASE", "REASON", "DURATION", "AGE"}}
	for _, s := range runs {
		end := now
		if last := len(s.Timeline) - 1; s.Phase.Final() && last >= 0 {
			end = s.Timeline[last].At
		}
		rows = append(rows, []string{
			s.WorkflowID, cmp.Or(s.Namespace, "-"), cmp.Or(s.Kind, "-"), string(s.Phase), cmp.Or(string(s.Reason), "-"),
			span(s.CreatedAt, end), age(s.CreatedAt, now),
		})
	}
	writeTable(w, "", rows)
}

func section(w io.Writer, title string, rows [][]string) {
	if len(rows) > 0 {
		fmt.Fprintf(w, "\n%s\n", title)
		writeTable(w, "  ", rows)
	}
}

// writeTable aligns columns, and escapes every cell.
func writeTable(w io.Writer, indent string, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = escapeLine(cell)
		}
		fmt.Fprintln(table, indent+strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	_ = table.Flush()
}

// span is the time between two moments, to a tenth of a second while that matters.
func span(from, to time.Time) string {
	d := max(0, to.Sub(from))
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return run.Duration(d.Round(time.Second)).String()
}

func age(t, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(t))) }

// clock writes a time in the zone of now.
func clock(t, now time.Time) string { return t.In(now.Location()).Format(time.DateTime) }
