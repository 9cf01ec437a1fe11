package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// publish writes the status where it can be read with no worker: the memo, and the search
// attributes where they are registered. It writes only what has changed.
func (r *execution) publish(ctx workflow.Context) {
	s := r.Status
	workflow.SetCurrentDetails(ctx, details(s))
	// Every list of workflows carries the memo, and Temporal warns of one over 2 KiB.
	s.LogTail, s.Output, s.Attempts = nil, "", slices.Clone(s.Attempts)
	for i := range s.Attempts {
		s.Attempts[i].Message = ""
	}
	if brief, err := json.Marshal(s); err == nil && string(brief) != r.published { //workflowcheck:ignore maps are written in key order
		r.published = string(brief)
		if err := workflow.UpsertMemo(ctx, map[string]any{wire.MemoStatus: s}); err != nil {
			workflow.GetLogger(ctx).Warn("the memo is out of date", "run", s.ID, "error", err)
		}
	}
	values := []string{s.ID, s.Name, s.Namespace, s.Kind, string(s.Phase), string(s.Reason)} // in the order of their names
	if !r.Searchable || slices.Equal(values, r.indexed) {
		return
	}
	r.indexed = values
	var updates []temporal.SearchAttributeUpdate
	for i, name := range wire.SearchAttributes() {
		if key := temporal.NewSearchAttributeKeyKeyword(name); values[i] == "" {
			updates = append(updates, key.ValueUnset())
		} else {
			updates = append(updates, key.ValueSet(values[i]))
		}
	}
	if err := workflow.UpsertTypedSearchAttributes(ctx, updates...); err != nil {
		workflow.GetLogger(ctx).Warn("the search attributes are out of date", "run", s.ID, "error", err)
	}
}

// details is the status as Markdown, for Temporal's UI.
func details(s run.Status) string {
	headline := "**" + string(s.Phase) + "**"
	if s.Reason != "" {
		headline += " · " + string(s.Reason)
	}
	if s.Workload != "" {
		headline += fmt.Sprintf(" · %s %s in %s", s.Kind, code(s.Workload), code(s.Namespace))
	}
	lines := []string{headline}
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, label+": "+code(text))
		}
	}
	add("Cause", s.Message)
	add("Hint", s.Hint)
	if !s.FailsAt.IsZero() {
		add("Fails at", s.FailsAt.Format(time.RFC3339))
	}
	for _, warning := range s.Warnings {
		add("Warning", warning)
	}
	if s.Phase.Final() {
		add("Teardown", string(s.Teardown.State))
	}
	return strings.Join(lines, "\n\n")
}

// code makes text a code span, in which Markdown and HTML mean nothing.
func code(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	fence := "``"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + " " + text + " " + fence
}

// failureMessage is enough by itself, for someone who sees nothing else of the run.
func failureMessage(s run.Status) string {
	message := fmt.Sprintf("%s failed with %s: %s", cmp.Or(s.Workload, s.WorkflowID), s.Reason, s.Message)
	if s.Hint != "" {
		message += " (" + s.Hint + ")"
	}
	return message
}

// rootCause drops the SDK's wrapping from an activity's error.
func rootCause(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	return err.Error()
}
