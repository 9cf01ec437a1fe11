package run

import (
	"encoding/json"
	"strings"

	strictjson "sigs.k8s.io/json"
)

// Notify asks for notifications to one target. JSON input may also have it as text, such as "slack:failed,stalled".
type Notify struct {
	// Name is that of a target that the worker was given.
	Name string `json:"name"`
	// Events are those to tell of. Default: [EventFinished].
	Events []Event `json:"events,omitempty"`
}

// Event is something that a notification tells of.
type Event string

// The events.
const (
	// EventStarted comes once, when the user's code first starts.
	EventStarted Event = "started"
	// EventStalled comes for each attempt that ends as Stalled.
	EventStalled Event = "stalled"
	// EventRetrying comes for each failed attempt that another follows.
	EventRetrying Event = "retrying"
	// EventFinished comes when the run has ended in any way, and EventFailed only if it has failed.
	EventFinished Event = "finished"
	EventFailed   Event = "failed"
)

var events = []Event{EventFinished, EventFailed, EventRetrying, EventStalled, EventStarted}

// UnmarshalText reads NAME[:EVENTS]. It leaves all checks to [Spec.Validate].
func (n *Notify) UnmarshalText(text []byte) error {
	name, list, hasEvents := strings.Cut(string(text), ":")
	*n = Notify{Name: strings.TrimSpace(name)}
	if hasEvents {
		for event := range strings.SplitSeq(list, ",") {
			n.Events = append(n.Events, Event(strings.TrimSpace(event)))
		}
	}
	return nil
}

// UnmarshalJSON accepts an object or text.
func (n *Notify) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		return n.UnmarshalText([]byte(text))
	}
	type fields Notify
	if unknown, err := strictjson.UnmarshalStrict(data, (*fields)(n)); err != nil || len(unknown) > 0 {
		return mistyped[Notify]([]byte("something else")) // it may hold a URL, which is not to be repeated
	}
	return nil
}
