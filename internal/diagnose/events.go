package diagnose

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Statement is what a series of like events says: the latest text, and the span of them all.
type Statement struct {
	Text        string
	First, Last time.Time
}

// Said gathers the events about subject that have one of the reasons and contain the text.
// Events outlive their cause, so the caller must check that the subject still shows the symptom.
func (s Surroundings) Said(subject metav1.Object, text string, reasons ...string) (Statement, bool) {
	return s.saidIf(subject, func(event *corev1.Event) bool { return says(event, text, reasons) })
}

// saidOf is [Surroundings.Said] without the events about a pod's other containers.
func (s Surroundings) saidOf(pod *corev1.Pod, container, text string, reasons ...string) (Statement, bool) {
	return s.saidIf(pod, func(event *corev1.Event) bool {
		about := event.InvolvedObject.FieldPath
		return says(event, text, reasons) && (about == "" || strings.HasSuffix(about, "{"+container+"}"))
	})
}

func says(event *corev1.Event, text string, reasons []string) bool {
	return slices.Contains(reasons, event.Reason) && strings.Contains(event.Message, text)
}

func (s Surroundings) saidIf(subject metav1.Object, wanted func(*corev1.Event) bool) (all Statement, found bool) {
	for _, event := range s.Events[subject.GetUID()] {
		if !wanted(event) {
			continue
		}
		first := Earliest(event.FirstTimestamp.Time, event.EventTime.Time)
		last := Latest(first, event.LastTimestamp.Time, seriesEnd(event))
		message, combined := strings.CutPrefix(event.Message, "(combined from similar events): ")
		if combined {
			first = last // before that it said other things
		}
		// The text breaks ties, so that the order in which events are listed never shows.
		if !found || last.After(all.Last) || last.Equal(all.Last) && message > all.Text {
			all.Text = message
			all.Last = last
		}
		all.First = Earliest(all.First, first)
		found = true
	}
	return all, found
}

func seriesEnd(event *corev1.Event) time.Time {
	if event.Series == nil {
		return time.Time{}
	}
	return event.Series.LastObservedTime.Time
}

// ContainsAny looks for lower-case parts in a text of any case.
func ContainsAny(text string, parts ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
