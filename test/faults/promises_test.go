//go:build e2e

package faults

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtender/runtender/test/rig"
)

// breach reports one way in which a promise was broken.
type breach func(format string, args ...any)

// promises are runtender's six, in the order in which it makes them.
var promises = []struct {
	name  string
	check func(*evidence, breach)
}{
	{"one attempt, one workload", oneWorkload},
	{"every run ends, with the true cause", trueCause},
	{"over means over", overMeansOver},
	{"evidence first", evidenceFirst},
	{"teardown happens once", teardownOnce},
	{"the worker is disposable", disposableWorker},
}

// judge returns a line for each breach, which starts with the promise.
func judge(e *evidence) []string {
	var breaches []string
	for _, promise := range promises {
		promise.check(e, func(format string, args ...any) {
			breaches = append(breaches, promise.name+": "+fmt.Sprintf(format, args...))
		})
	}
	return breaches
}

func oneWorkload(e *evidence, broken breach) {
	allowed := map[string]bool{}
	for i := range e.want.attempts {
		allowed[e.workload(i+1)] = true
	}
	for _, job := range e.jobs {
		if !allowed[job.Name] {
			broken("Job %s (%s) is one too many", job.Name, job.UID)
		}
		delete(allowed, job.Name)
	}
	for target, n := range e.count("create") {
		if n > 1 && strings.HasPrefix(target, "jobs/") {
			broken("%s was created %d times", target, n)
		}
	}
}

func trueCause(e *evidence, broken breach) {
	if e.closed.IsZero() {
		broken("the run never closed")
		return
	}
	truth, got := e.truth(), e.status
	if phase := phaseOf(truth.reason); got.Reason != truth.reason || got.Phase != phase || e.closedAs != phase {
		broken("it closed as %s with %s, %s (%s), and the truth is %s", e.closedAs, got.Phase, got.Reason, got.Message, truth.reason)
	}
	for i, end := range truth.attempts {
		job, created := e.job(i + 1)
		if created && (i >= len(got.Attempts) || got.Attempts[i].UID != job.UID || got.Attempts[i].Reason != end.reason) {
			broken("attempt %d is %s and ended with %s, and the status has %+v", i+1, job.UID, end.reason, got.Attempts)
		}
	}
	if last := truth.last(); last.speaks && last.reason == truth.reason && last.finishes && (got.ExitCode == nil || *got.ExitCode != last.exitCode) {
		broken("the status lacks exit code %d", last.exitCode)
	}
	if e.stored == nil {
		broken("the store has no record")
	}
	if e.stored != nil && e.stored.Reason != got.Reason {
		broken("the stored record says %s, and the history %s", e.stored.Reason, got.Reason)
	}
}

func overMeansOver(e *evidence, broken breach) {
	if e.closed.IsZero() {
		return
	}
	for _, o := range e.left() {
		_, name, _ := strings.Cut(o.target, "/")
		if o.live && !slices.ContainsFunc(e.status.Teardown.Remaining, func(r string) bool { return strings.Contains(r, name) }) {
			broken("%s could still run after the close", o.target)
		}
	}
	for _, r := range e.requests {
		if r.Did("create") && r.Object.Resource != "events" && r.At.After(e.closed) {
			broken("%s was created %s after the close", r.Target(), r.At.Sub(e.closed))
		}
	}
}

func evidenceFirst(e *evidence, broken breach) {
	truth := e.truth()
	if len(truth.attempts) == 0 {
		return
	}
	for _, r := range e.requests {
		if !r.Did("delete") {
			continue
		}
		attempt := min(e.attemptAt(r.At), len(truth.attempts))
		end := truth.attempts[attempt-1]
		if !e.knewCause(end, r.At) {
			broken("%s was deleted before the history had the cause, %s", r.Target(), end.reason)
		}
		if end.speaks && !e.knew(r.At, lastWords(e.workload(attempt))+`\n`) {
			broken("%s was deleted before the history had the log", r.Target())
		}
	}
	words := lastWords(e.workload(len(truth.attempts))) + "\n"
	if truth.last().speaks && (len(e.status.LogTail) == 0 || e.status.LogTail[0].Text != words) {
		broken("the log tail is %q, and the container printed %q; warnings: %q", e.status.LogTail, words, e.status.Warnings)
	}
}

func teardownOnce(e *evidence, broken breach) {
	for target, n := range e.count("delete") {
		// A pod takes time to go, and asking again meanwhile changes nothing.
		if n > 1 && !strings.HasPrefix(target, "pods/") && e.count("create")[target] < n {
			broken("%s was deleted %d times", target, n)
		}
	}
	if e.bystander != "" && (!e.remains(e.bystander) || e.count("delete")[e.bystander]+e.count("patch")[e.bystander] > 0) {
		broken("%s is not the run's, and was changed or deleted", e.bystander)
	}
	if e.closed.IsZero() {
		return
	}
	truth := e.truth()
	left, teardown := e.left(), e.status.Teardown
	if e.knew(time.Now(), keptForLogs) && e.stored != nil { // then the reaper has the last word
		left = filter(left, func(o object) bool { return e.remains(o.target) })
		teardown = e.stored.Teardown
	}
	for _, o := range left {
		if o.attempt < 1 || o.attempt > len(truth.attempts) || !truth.attempts[o.attempt-1].kept() {
			broken("%s was left behind", o.target)
		}
	}
	for i, end := range truth.attempts {
		if end.kept() && !e.remains("jobs/"+e.workload(i+1)) {
			broken("Job %s failed by itself, and was not kept", e.workload(i+1))
		}
	}
	state := "Deleted"
	if truth.last().kept() {
		state = "Retained"
	}
	if len(e.jobs) > 0 && (teardown.State != state || teardown.CompletedAt.IsZero()) {
		broken("teardown is recorded as %+v, and should be complete and %s", teardown, state)
	}
}

// disposableWorker holds that no workload was cut short. That its outcome stands is trueCause's to hold.
func disposableWorker(e *evidence, broken breach) {
	for i, end := range e.truth().attempts {
		if job, created := e.job(i + 1); created && end.finishes && job.Finished.IsZero() {
			broken("Job %s was not left to finish", job.Name)
		}
	}
}

// truth settles a race: a cancel may win unless the Job had been seen to finish before it came.
func (e *evidence) truth() want {
	job, _ := e.job(1)
	tooLate := e.canceled.IsZero() || !job.Finished.IsZero() && job.Finished.Before(e.canceled)
	if e.want.races && e.status.Reason == canceled.reason && !tooLate {
		return once(canceled)
	}
	return e.want
}

func (w want) last() ending {
	if len(w.attempts) == 0 {
		return ending{}
	}
	return w.attempts[len(w.attempts)-1]
}

// kept is true for a failure that Kubernetes finished, which the default cleanup leaves for a day.
func (e ending) kept() bool { return e.finishes && e.reason != "Completed" }

func phaseOf(reason string) string {
	switch reason {
	case "Completed":
		return "Succeeded"
	case "Canceled":
		return "Canceled"
	default:
		return "Failed"
	}
}

func (e *evidence) job(attempt int) (rig.Sighting, bool) {
	if i := slices.IndexFunc(e.jobs, func(s rig.Sighting) bool { return s.Name == e.workload(attempt) }); i >= 0 {
		return e.jobs[i], true
	}
	return rig.Sighting{}, false
}

// count says how often the workers did verb to each object.
func (e *evidence) count(verb string) map[string]int {
	counts := map[string]int{}
	for _, r := range e.requests {
		if r.Did(verb) {
			counts[r.Target()]++
		}
	}
	return counts
}

// left returns what there was of the run at its close or afterwards.
func (e *evidence) left() []object {
	later := filter(e.atEnd, func(o object) bool { return !slices.Contains(e.atClose, o) })
	return filter(slices.Concat(e.atClose, later), func(o object) bool { return o.target != e.bystander })
}

func (e *evidence) remains(target string) bool {
	return slices.ContainsFunc(e.atEnd, func(o object) bool { return o.target == target })
}

// attemptAt returns the latest attempt whose Job had been asked for by then.
func (e *evidence) attemptAt(t time.Time) int {
	return max(1, len(filter(e.requests, func(r rig.Request) bool {
		return r.Did("create") && r.Object.Resource == "jobs" && r.At.Before(t)
	})))
}

func (e *evidence) knewCause(end ending, by time.Time) bool {
	if end.reason == canceled.reason {
		return !e.canceled.IsZero() && e.canceled.Before(by)
	}
	facts := []string{fmt.Sprintf(`"phase":%q`, phaseOf(end.reason)), fmt.Sprintf(`"reason":%q`, end.reason)}
	if end.speaks {
		facts = append(facts, fmt.Sprintf(`"exitCode":%d`, end.exitCode))
	}
	return e.knew(by, facts...)
}

// knew reports whether one entry of the history held all the facts by then.
func (e *evidence) knew(by time.Time, facts ...string) bool {
	return slices.ContainsFunc(e.history, func(entry entry) bool {
		return entry.at.Before(by) && !slices.ContainsFunc(facts, func(fact string) bool { return !strings.Contains(entry.json, fact) })
	})
}
