package workload

import (
	"time"

	"github.com/runtender/runtender/internal/kind"
	"github.com/runtender/runtender/internal/object"
	"github.com/runtender/runtender/internal/usage"
	"github.com/runtender/runtender/internal/wire"
)

// Meter advances an attempt's meter to an observation. It makes no request.
func Meter(r object.Reader, ref wire.Ref, last wire.Meter, seen kind.Observation, now time.Time) wire.Meter {
	return usage.Advance(last, usage.Look{Pods: seen.Pods, Departed: r.Departed(kind.Pods, ref.Namespace, ref.RunID), Outcome: seen.Reading.Outcome, Now: now})
}
