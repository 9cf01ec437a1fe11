package runstatus

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtender/runtender/run"
)

// RecordPatience is how long a record waits for the store.
const RecordPatience = 7 * 24 * time.Hour

// The parts by which the warnings of a store that is down are known, so that they can go when it is back.
const (
	logsDelayed   = "the store lacks the logs, so the finished pods are kept until it has them, or until "
	recordDelayed = "; the workers go on trying for 7 days"
)

// LogsDelayed is the warning of a workload that is kept for its logs.
func LogsDelayed(workload string, until time.Time) string {
	return logsDelayed + until.UTC().Format(time.RFC3339) + " (" + workload + ")"
}

func isLogsDelayed(warning string) bool { return strings.HasPrefix(warning, logsDelayed) }

// HasLogsDelayed reports whether a status has that warning.
func HasLogsDelayed(status run.Status) bool {
	return slices.ContainsFunc(status.Warnings, isLogsDelayed)
}

// RecordDelayed adds to the warning of a record that could not be stored that it will be.
func RecordDelayed(warning string) string { return fmt.Sprintf("%.1000s", warning) + recordDelayed }

// WithoutLogsDelayed takes back [LogsDelayed] for one workload.
func WithoutLogsDelayed(status run.Status, workload string) run.Status {
	status.Warnings = slices.DeleteFunc(warnings(status.Warnings), func(warning string) bool {
		return isLogsDelayed(warning) && strings.HasSuffix(warning, " ("+workload+")")
	})
	return status
}

// WithoutRecordDelayed takes back [RecordDelayed], which is never true of a status that is stored.
func WithoutRecordDelayed(status run.Status) run.Status {
	status.Warnings = slices.DeleteFunc(warnings(status.Warnings), func(warning string) bool { return strings.HasSuffix(warning, recordDelayed) })
	return status
}
