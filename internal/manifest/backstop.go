package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/runtender/runtender/run"
)

const (
	ttlField       = "ttlSecondsAfterFinished"
	defaultKeepFor = 24 * time.Hour
	// backstopSeconds is how long a finished workload outlasts its retention if no worker ever comes back.
	backstopSeconds = 30 * 24 * 60 * 60
)

func (m *Manifest) keepFor() run.Duration {
	// A RayJob's TTL is about its cluster, and says nothing of how long to keep the evidence.
	switch ttl := m.workload.at("spec", ttlField); {
	case m.spec.KeepFor != nil:
		return *m.spec.KeepFor
	case m.Kind() == run.KindJob && ttl.exists():
		return run.Duration(time.Duration(ttl.number()) * time.Second)
	}
	return run.Duration(defaultKeepFor)
}

func (r *rendering) cleanup() run.Cleanup { return cmp.Or(r.spec.Cleanup, run.CleanupAuto) }

// backstop is a TTL that cannot erase an outcome while the worker is down.
func (r *rendering) backstop() int64 {
	return min(int64(time.Duration(r.ref.KeepFor)/time.Second)+backstopSeconds, math.MaxInt32)
}

// replaceTimers sets fields of the workload's spec, removing those given as nil, and notes in the
// Ref how to undo that.
func (r *rendering) replaceTimers(timers map[string]any) error {
	spec, original := r.workload.at("spec"), map[string]any{}
	for key, value := range timers {
		if value != nil || spec.at(key).exists() {
			original[key] = spec.at(key).value()
		}
		spec.remove(key)
		if value != nil {
			spec.at(key).set(value)
		}
	}
	if len(original) == 0 {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"spec": original})
	if err != nil {
		return fmt.Errorf("noting its cleanup settings: %w", err)
	}
	r.ref.Restore = patch
	return nil
}
