package run_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
)

// FuzzParseSweep holds that any input, with the spec in it, is refused or means the same when it is written and read again.
func FuzzParseSweep(f *testing.F) {
	f.Add(`{"run": {"manifest": "kind: Job"}, "matrix": {"LR": [1e-3, "007", true]}, "parallel": 4, "maxFailures": 0}`)
	f.Add(`{"run": {"manifest": {"kind": "Job"}, "notify": ["team:failed,stalled", {"name": "ops"}], "concurrency": {"name": "db", "limit": 2},
		"retry": {"max": 1, "exitCodes": [42, "128-143"], "backoff": "1s"}, "timeouts": {"stall": "30m"}, "progressPattern": "^step",
		"literalEnv": {"A": "$$"}}, "items": [{"LR": 0.3}]}`)
	f.Fuzz(func(t *testing.T, input string) {
		sweep, err := run.ParseSweep([]byte(input))
		if err != nil {
			return
		}
		written, err := json.Marshal(sweep)
		require.NoError(t, err)
		again, err := run.ParseSweep(written)
		require.NoError(t, err)
		rewritten, err := json.Marshal(again)
		require.NoError(t, err)
		require.Equal(t, string(written), string(rewritten))
	})
}
