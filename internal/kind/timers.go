package kind

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/runtender/runtender/internal/document"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// TTLField is the field of a spec with which a controller deletes a finished workload.
const TTLField = "ttlSecondsAfterFinished"

// backstopSeconds is how long a finished workload outlasts its retention if no worker ever comes back.
const backstopSeconds = 30 * 24 * 60 * 60

// Backstop returns a TTL that cannot erase an outcome while the worker is down.
func (a *Attempt) Backstop() int64 {
	return min(int64(time.Duration(a.Ref.KeepFor)/time.Second)+backstopSeconds, math.MaxInt32)
}

// ForgetBackstop removes the TTL that an earlier run gave a workload.
func ForgetBackstop(workload *document.Document) {
	fromARun := workload.At("metadata", "annotations", wire.AnnotationWorkload).Exists()
	if spec := workload.At("spec"); fromARun && spec.At(TTLField).Number() >= backstopSeconds {
		spec.Remove(TTLField)
	}
}

// CheckTTL reports a negative TTL, which the server cannot, as it sees only the backstop.
func CheckTTL(workload *document.Document, r *document.Report) {
	ttl := workload.At("spec", TTLField)
	r.Refuse(ttl.Number() < 0, ttl, "must be 0 or more")
}

// PushBackTTL is for a workload whose TTL deletes it with all its evidence. The TTL that the user
// wrote becomes the default retention, and the backstop takes its place.
func (a *Attempt) PushBackTTL() error {
	ttl := a.Workload.At("spec", TTLField)
	if a.Spec.KeepFor == nil && ttl.Exists() {
		a.Ref.KeepFor = run.Duration(time.Duration(ttl.Number()) * time.Second)
	}
	if a.Cleanup() == run.CleanupNever && !ttl.Exists() {
		return nil
	}
	return a.ReplaceTimers(map[string]any{TTLField: a.Backstop()})
}

// ExpireByTTL is the [Inventory.Expiry] of such a workload.
func ExpireByTTL(keepFor time.Duration) any {
	var ttl *int32
	if keepFor > 0 {
		ttl = new(int32(min(math.Ceil(keepFor.Seconds()), math.MaxInt32)))
	}
	return map[string]any{TTLField: ttl}
}

// ReplaceTimers sets fields of the workload's spec, removing those given as nil, and notes in the
// Ref how to undo that.
func (a *Attempt) ReplaceTimers(timers map[string]any) error {
	spec := a.Workload.At("spec")
	original := map[string]any{}
	for key, value := range timers {
		if value != nil || spec.At(key).Exists() {
			original[key] = spec.At(key).Value()
		}
		spec.Remove(key)
		if value != nil {
			spec.At(key).Set(value)
		}
	}
	if len(original) == 0 {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"spec": original})
	if err != nil {
		return fmt.Errorf("noting its cleanup settings: %w", err)
	}
	a.Ref.Restore = patch
	return nil
}
