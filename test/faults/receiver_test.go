//go:build e2e

package faults

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
)

// receiver is the target of notifications.
type receiver struct {
	*gate

	mu sync.Mutex
	// reasons has what each notification said, by run ID and then by the notification's own ID.
	reasons map[string]map[string]string
}

func newReceiver(t *testing.T) *receiver {
	t.Helper()
	r := &receiver{reasons: map[string]map[string]string{}}
	r.gate = newGate(t, r)
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var body struct{ Status status }
	if err := json.NewDecoder(request.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reasons[body.Status.ID] == nil {
		r.reasons[body.Status.ID] = map[string]string{}
	}
	r.reasons[body.Status.ID][request.Header.Get("Webhook-Id")] = body.Status.Reason
}

// told returns the reason in each notification of a run. One that came twice counts once.
func (r *receiver) told(id string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.reasons[id]))
}
